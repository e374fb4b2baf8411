const FLAME_HINT = "Double-click or Enter: zoom · 0: show all · arrows: move";
const TIMELINE_HINT = "Wheel or W S: zoom · drag or A D: pan · 0: show all · arrows: move · N: next match";

/** The upper views, of which one shows. Each is made when it is first shown. */
class Tabs {
  /** @param {Focus} focus @param {Frame[]} paths */
  constructor(focus, paths) {
    const { data } = focus;
    const warnings = data.warnings.length > 0 ? ` (${formatCount(data.warnings.length, "warning")})` : "";
    /** @type {{id: string, label: string, hint: string, make?: (section: HTMLElement) => unknown}[]} */
    const views = [
      { id: "timeline", label: "Timeline", hint: TIMELINE_HINT },
      {
        id: "flame",
        label: "Flame graph",
        hint: FLAME_HINT,
        make: (section) => new FlameGraph(section, focus, paths[0], "top-down"),
      },
      {
        id: "bottom-up",
        label: "Bottom up",
        hint: FLAME_HINT,
        make: (section) => new FlameGraph(section, focus, invertPaths(paths, data.functions), "bottom-up"),
      },
      {
        id: "difference",
        label: "Difference",
        hint: FLAME_HINT,
        make: (section) => new FlameGraph(section, focus, paths[0], "difference"),
      },
      { id: "info", label: `Info${warnings}`, hint: "", make: (section) => showInfo(section, data) },
    ];
    this.views = views
      .filter(({ id }) => id !== "difference" || data.traces.length > 1)
      .map((view) => ({
        ...view,
        button: element("button", view.id === "info" && warnings ? "caution" : "", view.label),
      }));
    this.focus = focus;
    this.current = "";
    for (const { id, button } of this.views) {
      Object.assign(button, { id: `${id}-tab`, role: "tab", onclick: () => this.show(id) });
      part("#tabs").append(button);
    }
  }

  /** @param {string} id */
  show(id) {
    this.current = id;
    part("#tooltip").hidden = true;
    for (const view of this.views) {
      view.button.ariaSelected = String(view.id === id);
      part(`#${view.id}`).hidden = view.id !== id;
      if (view.id !== id) continue;
      part("#hint").textContent = view.hint;
      view.make?.(part(`#${id}`));
      view.make = undefined;
    }
    this.focus.announce(); // A hidden view isn't drawn, so this one's picture may be out of date.
    part(id === "info" ? "#info" : `#${id} .chart`).focus();
  }
}

/** @param {PageData} data @param {Frame} root @param {Timeline} timeline */
function showSummary({ traces, functions }, root, timeline) {
  const program = traces[0].program;
  const called = functions.filter(({ kind }) => !["schedule", "mark", "counter"].includes(kind));
  const calls = (/** @type {number} */ trace) =>
    formatCount(
      called.reduce((sum, func) => sum + (metricOf(func, "calls", trace) ?? 0), 0),
      "call",
    );
  const comparison = traces.map(
    ({ path }, trace) => `${path}: ${calls(trace)}, ${formatDuration(root.numbers[trace].total)}`,
  );
  const facts = [
    calls(0),
    formatCount(timeline.tracks.length, "thread"),
    timeline.last > timeline.first ? formatDuration(timeline.last - timeline.first) : "no times",
  ];
  document.title = `${program} – tracer`;
  part("#program").textContent = program;
  part("#summary").textContent = traces.length > 1 ? comparison.join(" → ") : facts.join(" · ");
}

/** @param {Focus} focus @param {Tabs} tabs @param {Timeline} timeline */
function listenToControls(focus, tabs, timeline) {
  const search = /** @type {HTMLInputElement} */ (part("#search"));
  search.oninput = () => focus.search(search.value);
  part("#theme").onclick = () => focus.setTheme(!focus.palette.isDark);
  matchMedia("(prefers-color-scheme: dark)").onchange = (event) => focus.setTheme(event.matches);
  document.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const view = tabs.views[Number(event.key) - 1];
    if (event.key === "Escape") {
      focus.search((search.value = ""));
      if (event.target === search) tabs.show(tabs.current);
    } else if (event.target === search) {
      if (event.key !== "Enter") return;
      tabs.show(tabs.current);
      if (tabs.current === "timeline") timeline.findNext(1);
    } else if (event.key === "/") search.select();
    else if (view) tabs.show(view.id);
    else return;
    event.preventDefault();
  };
}

async function main() {
  const data = await unpackData(part("#data").textContent ?? "");
  const focus = new Focus(data);
  const paths = readPaths(data.graph);
  const timeline = new Timeline(part("#timeline"), focus);
  const tabs = new Tabs(focus, paths);
  const showSlowest = () => {
    const call = timeline.slowestCall(focus.picked);
    tabs.show("timeline");
    timeline.goTo(call);
    timeline.zoomTo(call);
  };
  focus.listeners.push(() => showDetails(focus, showSlowest));
  showDetails(focus, showSlowest);
  showSummary(data, paths[0], timeline);
  new FunctionTable(focus, paths[0].numbers[0].total);
  listenToControls(focus, tabs, timeline);
  tabs.show(data.traces.length > 1 ? "difference" : timeline.last > timeline.first ? "timeline" : "flame");
  // The second callback comes once the first frame has been painted.
  requestAnimationFrame(() => requestAnimationFrame(() => performance.mark("drawn")));
}

main().catch((error) => {
  part("#summary").textContent = `This page is damaged, or needs a browser from 2024 or later: ${error}`;
  throw error;
});
