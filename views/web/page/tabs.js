const FLAME_HINT = "Double-click or Enter: zoom · 0: show all · arrows: move · n, Shift-N: next, previous";
const TIMELINE_HINT =
  "Wheel or w, s: zoom · drag or a, d: pan · 0: show all · arrows: move · n, Shift-N: next, previous";

/** @typedef {{id: string, label: string, hint: string, make: (section: HTMLElement) => Chart<any> | void}} View */

/** The upper views, of which one shows. Each is made when it is first shown. */
class Tabs {
  /** @param {Focus} focus @param {Timeline} timeline @param {boolean} hasTimes */
  constructor(focus, timeline, hasTimes) {
    const { data } = focus;
    this.paths = readPaths(data.graph);
    /** @type {(id: string, label: string, kind: FlameKind) => View} */
    const flames = (id, label, kind) => ({
      id,
      label,
      hint: FLAME_HINT,
      make: (section) => new FlameGraph(section, focus, this.rootFor(kind), kind),
    });
    /** @type {View[]} */
    this.views = [
      { id: "timeline", label: "Timeline", hint: TIMELINE_HINT, make: () => timeline },
      flames("flame", "Flame graph", "top-down"),
      flames("bottom-up", "Bottom up", "bottom-up"),
      ...(data.traces.length > 1 ? [flames("difference", "Difference", "difference")] : []),
      { id: "info", label: "Info", hint: "", make: () => {} },
    ];
    this.focus = focus;
    this.timeline = timeline;
    this.first = data.traces.length > 1 ? "difference" : hasTimes ? "timeline" : "flame";
    this.current = "";
    /** @type {Map<string, Chart<any> | void>} Of the views that have been shown. */
    this.charts = new Map();
    for (const { id, label } of this.views) {
      const button = element("button", "", label);
      part("#tabs").append(
        Object.assign(button, { id: `${id}-tab`, role: "tab", onclick: () => this.show(id) }),
      );
    }
    focus.listeners.push(() => this.showCount());
  }

  /** @param {FlameKind} kind */
  rootFor(kind) {
    return kind === "bottom-up" ? invertPaths(this.paths, this.focus.data.functions) : this.paths[0];
  }

  /** Once the server has counted the calls again. @param {FunctionData[]} earlier The functions until then. */
  replacePaths(earlier) {
    const indexes = indexByIdentity(this.focus.data.functions);
    const renumber = (/** @type {number} */ func) =>
      (earlier[func] && indexes.get(identityOf(earlier[func]))) ?? NO_FUNCTION;
    this.paths = readPaths(this.focus.data.graph);
    for (const chart of this.charts.values())
      if (chart instanceof FlameGraph) chart.replaceRoot(this.rootFor(chart.kind), renumber);
  }

  get chart() {
    return this.charts.get(this.current) ?? undefined;
  }

  /** @param {string} id */
  show(id) {
    this.current = id;
    part("#tooltip").hidden = true;
    for (const view of this.views) {
      part(`#${view.id}-tab`).ariaSelected = String(view.id === id);
      part(`#${view.id}`).hidden = view.id !== id;
      if (view.id !== id) continue;
      part("#hint").textContent = view.hint;
      if (!this.charts.has(id)) this.charts.set(id, view.make(part(`#${id}`)));
    }
    this.focus.announce(); // A hidden view isn't drawn, so this one's picture may be out of date.
    (this.chart?.scroller ?? part(`#${id}`)).focus();
  }

  /** Also drops the pick. @param {string} query */
  searchFor(query) {
    /** @type {HTMLInputElement} */ (part("#search")).value = query;
    for (const chart of [this.timeline, ...this.charts.values()]) if (chart) chart.selected = undefined;
    this.focus.searchFor(query);
  }

  showCount() {
    const { query } = this.focus.search;
    part("#hint").hidden = query !== "";
    part("#found").hidden = query === "";
    if (query) part("#count").textContent = (this.chart ?? this.timeline).countMatches();
  }

  /** @param {1 | -1} direction */
  findNext(direction) {
    this.show(this.chart ? this.current : "timeline");
    this.chart?.findNext(direction);
  }

  /** @param {Span | undefined} call */
  showCall(call) {
    this.show("timeline");
    this.timeline.goTo(call);
    this.timeline.zoomTo(call && durationOf(call) > 0 ? call : undefined);
  }
}
