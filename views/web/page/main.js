const THEME_KEY = "tracer-theme";
const DARK_SYSTEM = matchMedia("(prefers-color-scheme: dark)");

/** @param {PageData} data @param {Frame} root @param {Timeline} timeline */
function showSummary(data, root, timeline) {
  const { traces, functions, status } = data;
  const program = traces[0].program;
  const called = functions.filter((func) => !isEvent(func));
  const calls = (/** @type {number} */ trace) =>
    formatCount(
      called.reduce((sum, func) => sum + (metricOf(func, "calls", trace) ?? 0), 0),
      "call",
    );
  const comparison = traces.map(
    ({ path }, trace) => `${path}: ${calls(trace)}, ${formatDuration(root.numbers[trace].total)}`,
  );
  const facts = [
    isCounting(data) ? COUNTING : calls(0),
    formatCount(data.timeline.threads.length, isAsync(data) ? "track" : "thread"),
    timeline.last > timeline.first ? formatDuration(timeline.last - timeline.first) : "no times",
  ];
  document.title = `${program} – tracer`;
  part("#program").textContent = program;
  part("#summary").textContent = [
    ...(traces.length > 1 && !isCounting(data) ? [comparison.join(" → ")] : facts),
    ...(status?.isRecording ? ["still recording"] : []),
  ].join(" · ");
}

/** The innermost call of the thread that crashed. @param {Focus} focus */
function crashedCall({ data, tracks }) {
  const track = tracks.find(({ hasCrashed }) => hasCrashed) ?? tracks.find(({ death }) => death);
  return track
    ?.findSpans(
      (lane, index) =>
        lane instanceof CallLane &&
        lane.remark(index).ending === track.death &&
        !isEvent(data.functions[lane.func(index)]),
    )
    .at(-1);
}

/** A button that goes to a call, if there is one. @param {() => Span | undefined} find @param {Tabs} tabs */
function offerCall(find, tabs) {
  const button = Object.assign(element("button", "action", "Show where"), {
    onclick: () => tabs.showCall(find()),
  });
  return find() ? [button] : [];
}

/** @param {Focus} focus @param {Tabs} tabs */
function showCrashes(focus, tabs) {
  const { data } = focus;
  part("#crashes").replaceChildren();
  data.traces.forEach(({ path, crashes, firstCrash }, trace) => {
    if (crashes === 0) return;
    const others = crashes > 1 ? ` ${formatCount(crashes - 1)} more crashed: see Info.` : "";
    const line = element(
      "p",
      "",
      `Crash${data.traces.length > 1 ? ` in ${path}` : ""}: ${firstCrash}.${others} `,
    );
    if (trace === 0) line.append(...offerCall(() => crashedCall(focus), tabs));
    part("#crashes").append(line);
  });
}

/** Undefined where the browser lets a file store nothing. */
function storage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

function prefersDark() {
  const chosen = storage()?.getItem(THEME_KEY);
  return chosen ? chosen === "dark" : DARK_SYSTEM.matches;
}

/** @param {Focus} focus */
function listenToTheme(focus) {
  DARK_SYSTEM.onchange = () => focus.setTheme(prefersDark());
  part("#theme").onclick = () => {
    const isDark = !focus.palette.isDark;
    focus.setTheme(isDark);
    // Choosing the system's theme goes back to following it.
    if (isDark === DARK_SYSTEM.matches) storage()?.removeItem(THEME_KEY);
    else storage()?.setItem(THEME_KEY, isDark ? "dark" : "light");
  };
}

/** A key that the focused element has no use for goes to the chart. @param {Tabs} tabs */
function listenToControls(tabs) {
  const search = /** @type {HTMLInputElement} */ (part("#search"));
  search.oninput = () => tabs.searchFor(search.value);
  part("#previous").onclick = () => tabs.findNext(-1);
  part("#next").onclick = () => tabs.findNext(1);
  document.onkeydown = (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    const view = tabs.views[Number(key) - 1];
    if (key === "Escape") {
      tabs.searchFor("");
      if (target === search) tabs.show(tabs.current);
    } else if (target === search) {
      if (key !== "Enter") return;
      tabs.findNext(event.shiftKey ? -1 : 1);
    } else if (key === "/") search.select();
    else if (key === "n" || key === "N") tabs.findNext(key === "n" ? 1 : -1);
    else if (view) tabs.show(view.id);
    else if ((key === "Enter" && target instanceof HTMLButtonElement) || !tabs.chart?.takeKey(key)) return;
    event.preventDefault();
  };
}

async function main() {
  const packed = document.querySelector("#data")?.textContent;
  const server = packed ? undefined : await Server.connect();
  const data = server ? server.data() : await unpackData(packed ?? "");
  const focus = new Focus(data, prefersDark());
  const timeline = new Timeline(part("#timeline"), focus);
  const hasTimes = timeline.last > timeline.first || data.status?.isRecording === true;
  const tabs = new Tabs(focus, timeline, hasTimes);
  // Before the table, whose height depends on it.
  focus.listeners.push(() => showDetails(focus, () => tabs.showCall(timeline.slowestCall(focus.picked))));
  const table = new FunctionTable(focus, hasTimes);
  const showTotals = () => {
    showSummary(focus.data, tabs.paths[0], timeline);
    showCrashes(focus, tabs);
    showDeadlocks(focus, tabs);
    showInfo(focus.data);
    table.takeTotals(tabs.paths[0].numbers[0].total);
  };
  showTotals();
  listenToTheme(focus);
  listenToControls(tabs);
  const address = new Address(focus, tabs);
  if (server) {
    new SourcePanel(focus);
    await server.follow(timeline, (newer) => {
      const earlier = focus.data;
      address.save();
      focus.replaceData(newer);
      timeline.takeTracks();
      if (newer.graph !== earlier.graph) {
        tabs.replacePaths(earlier.functions);
        showTotals();
      }
      showSummary(newer, tabs.paths[0], timeline);
      // Only now does the page have the function or the frame that its address may name.
      if (isCounting(earlier) && !isCounting(newer) && address.isAsOpened) address.restore();
      else focus.announce();
      address.accept();
    });
  }
  // The second callback comes once the first frame has been painted.
  requestAnimationFrame(() => requestAnimationFrame(() => performance.mark("drawn")));
}

main().catch((error) => {
  part("#summary").textContent = `This page is damaged, or needs a browser from 2024 or later: ${error}`;
  throw error;
});
