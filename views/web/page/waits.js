// Leads from a wait to the thread that was behind it.

/**
 * Undefined unless the span is a wait whose other thread is on the page.
 * @param {Span | undefined} span @param {Track[]} tracks
 */
function causeOf(span, tracks) {
  const other = span?.lane instanceof CallLane ? span.lane.waits[span.index]?.other : undefined;
  const track = other && tracks.find(({ id }) => id === other.thread);
  return track && { ...other, track };
}

/** A button for the caption, if the selection is such a wait. @param {Timeline} timeline */
function offerCause(timeline) {
  const cause = causeOf(timeline.current, timeline.tracks);
  if (!cause) return [];
  const { functions } = timeline.focus.data;
  const middle = (cause.start + cause.end) / 2;
  const call = cause.track.calls
    .map((lane) => lane.near(middle, 0))
    .findLast(
      (span) => span && startOf(span) <= cause.callStart && !isEvent(functions[span.lane.func(span.index)]),
    );
  const button = element("button", "action", cause.isHolder ? "Show the holder" : "Show the waker");
  button.onclick = () => timeline.goTo(call ?? cause.track.heading.span(0), true);
  return [" ", button];
}

/** A call that is in a deadlock. @param {Focus} focus */
function blockedCall({ data, tracks }) {
  return tracks.flatMap((track) =>
    track.findSpans((lane, index) => {
      const wait = lane instanceof CallLane ? lane.waits[index] : undefined;
      const isListed = (/** @type {string} */ text) => text.includes(` waits on ${wait?.object}`);
      return Boolean(wait?.text.includes("waiting on") && data.timeline.deadlocks.some(isListed));
    }),
  )[0];
}

/** @param {Focus} focus @param {Tabs} tabs */
function showDeadlocks(focus, tabs) {
  for (const text of focus.data.timeline.deadlocks) {
    const [title, ...threads] = text.split("\n  ");
    const line = element("p", "", `${title[0].toUpperCase()}${title.slice(1)} ${threads.join("; ")}. `);
    line.append(...offerCall(() => blockedCall(focus), tabs));
    part("#crashes").append(line);
  }
}
