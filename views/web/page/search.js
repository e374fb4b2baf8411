/** The states that "unfinished" stands for. */
const UNFINISHED = ["still running", "exit unknown"];

/**
 * What a query finds: a part of a name, a value, a mark or a thread's title, or all of a state such as "unwound".
 * Case matters only if it has a capital.
 */
class Search {
  /** @param {string} query @param {PageData} data @param {Track[]} tracks */
  constructor(query, data, tracks) {
    this.query = query;
    this.data = data;
    this.ignoresCase = query === query.toLowerCase();
    this.states = query === "unfinished" ? UNFINISHED : [query];
    this.isNamed = data.functions.map(({ name }) => this.isIn(name));
    const searched = query ? tracks : [];
    const calls = searched.flatMap((track) => track.findSpans((lane, index) => this.finds(lane, index)));
    const threads = searched.filter(({ title, calls }) => calls.length > 0 && this.isIn(title));
    /** In the order in which they are visited. */
    this.spans = [...calls.sort(byStart), ...threads.map(({ heading }) => heading.span(0))];
    this.found = new Set(this.spans);
    /** By function, whether its name or one of its calls matches. */
    this.functions = [...this.isNamed];
    for (const { lane, index } of calls)
      if (lane.func(index) !== NO_FUNCTION) this.functions[lane.func(index)] = true;
    this.findsOnlyThreads = threads.length > 0 && !this.functions.includes(true);
    this.mergedMatches = query ? this.countMergedMatches(calls) : 0;
  }

  /** @param {string} text */
  isIn(text) {
    return (this.ignoresCase ? text.toLowerCase() : text).includes(this.query);
  }

  /** @param {CallLane | Plot} lane @param {number} index */
  finds(lane, index) {
    if (this.isNamed[lane.func(index)]) return true;
    if (lane instanceof Plot) return this.isIn(`${lane.name}(${lane.step(index).value})`);
    if (!lane.remarks[index] && !lane.waits[index]) return false;
    const { opening, ending } = lane.remark(index);
    if (this.states.includes(opening) || this.states.includes(ending)) return true;
    if (ending && ending === lane.track.death && (this.states === UNFINISHED || this.isIn(ending)))
      return true;
    const { name } = this.data.functions[lane.func(index)];
    return this.isIn(name.slice(-this.query.length) + lane.valueText(index));
  }

  /** Those that match by name or state, but aren't in the timeline one by one. @param {Span[]} found */
  countMergedMatches(found) {
    const { functions, timeline } = this.data;
    const missing = functions.map((func, index) =>
      this.isNamed[index] ? (metricOf(func, "calls") ?? 0) : 0,
    );
    for (const { lane, index } of found) {
      const isNew =
        lane instanceof CallLane
          ? !["resumed", "inherited"].includes(lane.remark(index).opening)
          : lane.end(index) >= timeline.start;
      if (isNew && this.isNamed[lane.func(index)]) missing[lane.func(index)]--;
    }
    const endings = Object.entries(timeline.lostEndings).filter(([state]) => this.states.includes(state));
    return [...missing, ...endings.map(([, count]) => count)].reduce((a, b) => a + Math.max(0, b), 0);
  }

  /** What the count of matches leaves out. */
  caveat() {
    const { lostValues } = this.data.timeline;
    if (this.mergedMatches > 0) return `, and ${formatCount(this.mergedMatches)} merged`;
    return lostValues > 0 ? ` (the page lacks the values of ${formatCount(lostValues, "call")})` : "";
  }
}
