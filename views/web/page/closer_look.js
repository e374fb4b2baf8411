// The command for another page, which has the calls that this one has merged.

/** @typedef {[from: number, to: number]} Period */

/** Of the merged calls in a stretch, the start or end that is nearest to `time`.
 * @param {BurstLane[]} lanes @param {Period} stretch @param {number} time
 */
function nearestMergedCall(lanes, [from, to], time) {
  let nearest = Infinity;
  for (const lane of lanes) {
    const next = lane.firstFrom(time);
    for (const index of [next - 1, next]) {
      if (index < 0 || index >= lane.length || lane.end(index) < from || lane.start(index) > to) continue;
      for (const edge of [lane.start(index), lane.end(index)])
        if (Math.abs(edge - time) < Math.abs(nearest - time)) nearest = edge;
    }
  }
  return nearest === Infinity ? undefined : nearest;
}

/** Chooses a stretch of the view that has merged calls, and is as long as a page can hold whole. */
class CloserLook {
  /** @param {Timeline} timeline @param {number} time What the user is looking at. */
  constructor({ focus, tracks, from, to, first, last }, time) {
    const isInView = (/** @type {Lane} */ lane) =>
      lane.length > 0 && lane.start(0) <= to && lane.end(lane.length - 1) >= from;
    const { capacity, droppedCalls } = focus.data.timeline;
    this.data = focus.data;
    this.calls = tracks.flatMap((track) => track.calls).filter((lane) => lane.length > 0);
    this.bursts = tracks.flatMap((track) => track.bursts).filter((lane) => lane.length > 0);
    const merged = nearestMergedCall(this.bursts.filter(isInView), [from, to], time);
    this.isNeeded = merged !== undefined || droppedCalls > 0;
    const centre = merged ?? time;

    /** @type {Period[]} Each is half as long as the one before, and has round numbers at its ends. */
    const stretches = [];
    const whole = [Math.min(from, centre), Math.max(to, centre)];
    for (let reach = whole[1] - whole[0]; reach >= 1; reach /= 2) {
      const step = 10 ** Math.max(0, Math.floor(Math.log10(reach / 50)));
      stretches.push([
        Math.max(first, step * Math.floor(Math.max(whole[0], centre - reach) / step)),
        Math.min(last, step * Math.ceil(Math.min(whole[1], centre + reach) / step)),
      ]);
    }
    const sure =
      droppedCalls > 0 ? undefined : stretches.find((stretch) => this.mostCalls(stretch) <= capacity);
    this.isWhole = sure !== undefined;
    this.isAllOfView = sure === stretches[0];
    // Even one burst may be more than a page holds.
    this.stretch =
      sure ??
      stretches.slice(2).find((stretch) => this.estimateCalls(stretch) <= capacity / 2) ??
      stretches[stretches.length - 1];
  }

  /** @param {Period} stretch */
  keptCalls([from, to]) {
    return this.calls.reduce((count, lane) => count + lane.firstAfter(to) - lane.firstFrom(from), 0);
  }

  /** Counts all of each burst that it touches. @param {Period} stretch */
  mostCalls([from, to]) {
    return this.bursts.reduce(
      (count, lane) =>
        count + lane.runningCalls[lane.firstAfter(to)] - lane.runningCalls[lane.firstFrom(from)],
      this.keptCalls([from, to]),
    );
  }

  /** @param {Period} stretch */
  estimateCalls([from, to]) {
    return this.bursts.reduce(
      (count, lane) => count + lane.estimateCallsBefore(to) - lane.estimateCallsBefore(from),
      this.keptCalls([from, to]),
    );
  }

  /** Sentences for the caption. @returns {(string | Node)[]} */
  offer() {
    const { command, pageName, timeline } = this.data;
    if (!this.isNeeded) return [`Every ${kindOfCall(this.data)} in view is here.`];
    const [from, to] = this.stretch.map((time) =>
      formatInstant(time, 1, this.stretch[1])
        .replace(/(\.\d*?)0* /, "$1")
        .replace(/[. ](?=\D)/, ""),
    );
    const losses = [
      timeline.mergedCalls > 0 ? `${formatCount(timeline.mergedCalls, "short call")} merged` : "",
      timeline.droppedCalls > 0 ? `${formatCount(timeline.droppedCalls, "short call")} left out` : "",
    ];
    const purpose = !this.isWhole
      ? "For a closer look"
      : this.isAllOfView
        ? "To see those in view"
        : `To see those from ${from} to ${to}`;
    return [
      `${losses.filter(Boolean).join(", ")}. ${purpose}: `,
      element("code", "", `${command} -r ${from}~${to} -o ${pageName}.${from}-${to}.html`),
    ];
  }
}
