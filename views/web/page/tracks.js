const MOST_UNFOLDED_PLOTS = 8;

/** A heading and the lanes that fold into it: a thread's calls by depth, or the plots of the counters. */
class Track {
  /** @param {PageData} data @param {ThreadData} [thread] Without one, it is the track of the counters. */
  constructor(data, thread) {
    const [rows, counters] = thread ? [thread.rows, []] : [[], data.timeline.counters];
    this.data = data;
    this.title = thread ? `${thread.name || "thread"} ${thread.tid}` : "Counters";
    this.id = thread?.id;
    this.death = thread?.death ?? "";
    this.hasCrashed = this.death.includes("crashed");
    const hasProcesses = counters.some(({ pid }) => pid !== counters[0].pid);
    /** @type {Plot[]} */
    this.plots = counters.map(
      (counter, index) =>
        new Plot(this, HEADING_HEIGHT + index * PLOT_HEIGHT, counter, hasProcesses ? `${counter.pid}` : ""),
    );
    const offsetOf = (/** @type {number} */ depth) =>
      HEADING_HEIGHT + counters.length * PLOT_HEIGHT + 2 + depth * ROW_HEIGHT;
    /** @type {CallLane[]} */
    this.calls = rows.map((row, depth) => new CallLane(this, offsetOf(depth), row));
    /** @type {BurstLane[]} */
    this.bursts = rows.map((row, depth) => new BurstLane(this, offsetOf(depth), row));
    /** @type {Lane[]} */
    this.lanes = [...this.plots, ...this.calls, ...this.bursts];
    /** @type {Heading} */
    this.heading = new Heading(this, this.lanes);
    this.lanes.unshift(this.heading);
    this.height = offsetOf(rows.length) + 6;
    this.startsFolded = counters.length > MOST_UNFOLDED_PLOTS;
    this.isFolded = this.startsFolded;
    this.y = 0;
    /** @type {Span[]} They are drawn in the heading too. */
    this.marks = this.findSpans((lane, index) => lane instanceof CallLane && lane.isMark(index)).sort(
      byStart,
    );
  }

  /**
   * Among the calls that aren't merged, and the steps of the plots.
   * @param {(lane: CallLane | Plot, index: number) => boolean} isWanted
   */
  findSpans(isWanted) {
    const found = [];
    for (const lane of [...this.plots, ...this.calls])
      for (let index = 0; index < lane.length; index++)
        if (isWanted(lane, index)) found.push(lane.span(index));
    return found;
  }

  get bottom() {
    return this.y + (this.isFolded ? HEADING_HEIGHT : this.height);
  }

  /** @param {number} time @param {number} y @param {number} slack In time. @returns {Span | undefined} */
  spanAt(time, y, slack) {
    if (y < this.y + HEADING_HEIGHT)
      return this.marks.find((mark) => Math.abs(startOf(mark) - time) <= 2 * slack);
    const plot = this.plots.find((plot) => y < plot.y + PLOT_HEIGHT);
    if (plot) return time < plot.start(0) ? plot.near(time, slack) : plot.span(plot.firstAfter(time) - 1);
    const depth = this.calls.findIndex((lane) => y < lane.y + ROW_HEIGHT);
    const [calls, bursts] = [this.calls[depth], this.bursts[depth]];
    return (
      calls &&
      (calls.near(time, 0) ?? bursts.near(time, 0) ?? calls.near(time, slack) ?? bursts.near(time, slack))
    );
  }
}

/**
 * Where a span is, in terms that hold when more calls have been loaded: its thread, its lane, its start, and how
 * many others start then before it.
 * @param {Span} span
 */
function placeOf({ lane, index }) {
  const start = lane.start(index);
  return [lane.track.id ?? -1, lane.track.lanes.indexOf(lane), start, index - lane.firstStarting(start)];
}

/** @param {number[]} place @param {Track[]} tracks */
function spanAtPlace([thread, laneAt, start, earlier], tracks) {
  const lane = tracks.find(({ id }) => (id ?? -1) === thread)?.lanes[laneAt];
  if (!lane || lane instanceof Heading) return lane?.span(0);
  const index = lane.firstStarting(start) + earlier;
  return lane.start(index) === start ? lane.span(index) : undefined;
}

/** @param {Span} a @param {Span} b */
function byStart(a, b) {
  return startOf(a) - startOf(b);
}

/** The counters, if there are any, and then the threads. @param {PageData} data */
function makeTracks(data) {
  const { counters, threads } = data.timeline;
  const tracks = threads.map((thread) => new Track(data, thread));
  return counters.length > 0 ? [new Track(data), ...tracks] : tracks;
}
