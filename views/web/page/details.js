// The panel on the picked function, and the page on the trace.

const GUIDE = [
  "Pick a function in any view to see it in all of them.",
  "In the timeline, hatched grey is time off the CPU or at an await, amber a wait for the recorder, and beige a gap " +
    "in the trace. Slate is the kernel's calls, and diamonds are events. A red corner marks a call that was unwound or " +
    "crashed, and a grey one an end of a call that isn't in the trace.",
  "Durations are on a log scale, with the slowest calls on the right.",
];

/** @type {[string, Metric][]} In two columns. */
const DETAILED_METRICS = [
  ["Calls", "calls"],
  ["Fastest", "total_min_ns"],
  ["Total", "total_ns"],
  ["Median", "total_p50_ns"],
  ["Self", "self_ns"],
  ["p90", "total_p90_ns"],
  ["Off CPU", "off_cpu_ns"],
  ["p99", "total_p99_ns"],
  ["Mean", "total_avg_ns"],
  ["Slowest", "total_max_ns"],
];

/** @type {[string, Metric][]} */
const FUTURE_METRICS = [
  ["Busy", "busy_ns"],
  ["Polls", "polls"],
];

/** @type {[string, Metric][]} */
const INSTANT_METRICS = [["Count", "calls"]];

/** @param {Focus} focus @param {() => void} showSlowest */
function showDetails(focus, showSlowest) {
  const func = focus.data.functions[focus.picked];
  const panel = part("#details");
  panel.classList.toggle("guide", !func);
  if (!func) return panel.replaceChildren(...GUIDE.map((text) => element("p", "faint", text)));
  const title = element("h2", "clamped", swatch(focus.palette.functions[focus.picked]), func.name);
  title.onclick = () => title.classList.toggle("clamped");
  const close = element("button", "close", "×");
  Object.assign(close, { ariaLabel: "Drop the pick", onclick: () => focus.pick(NO_FUNCTION) });
  const slowest = Object.assign(
    element("button", "action", isEvent(func) ? "Show the longest" : "Show the slowest call"),
    {
      onclick: showSlowest,
    },
  );
  slowest.hidden = !metricOf(func, "total_max_ns");
  const place = [func.meaning, func.module, shorten(func.source, LONGEST_TITLE)].filter(Boolean).join(" · ");
  panel.replaceChildren(close, title, element("p", "faint", place), slowest);
  const culling = cullingOf(func, focus.data);
  const isInstant = func.kind === "mark" || func.kind === "counter";
  if (culling)
    panel.append(
      element(
        "p",
        "caution",
        `Culled at ${formatDuration(culling.time)}: later calls count as their callers' time.`,
      ),
    );
  focus.data.traces.forEach(({ path }, trace) => {
    if (focus.data.traces.length > 1) panel.append(element("p", "trace", path));
    const format = (/** @type {Metric} */ metric) =>
      (metric.endsWith("_ns") ? formatDuration : formatCount)(metricOf(func, metric, trace));
    const metrics = isInstant
      ? INSTANT_METRICS
      : [...DETAILED_METRICS, ...(func.kind === "future" ? FUTURE_METRICS : [])];
    panel.append(factList(metrics.map(([name, metric]) => [name, format(metric) || "–"])));
  });
  if (!isInstant)
    panel.append(drawHistogram(func, binRange([func]), focus, { width: 285, height: 64, hasAxis: true }));
}

/** @param {PageData} data */
function showInfo({ warnings, notes, traces }) {
  const [section, tab] = [part("#info"), part("#info-tab")];
  tab.textContent = warnings.length > 0 ? `Info (${formatCount(warnings.length, "warning")})` : "Info";
  tab.classList.toggle("caution", warnings.length > 0);
  section.replaceChildren();
  if (warnings.length > 0)
    section.append(element("h2", "", "Warnings"), ...warnings.map((text) => element("p", "caution", text)));
  section.append(element("h2", "", "What this page merged"));
  section.append(
    ...(notes.length > 0 ? notes : ["Nothing."]).map((text) => element("p", "", ...withCode(text))),
  );
  for (const { path, info } of traces)
    section.append(
      element("h2", "", path),
      element("pre", "", info.map((line) => line.replace(/^# ?/, "")).join("\n")),
    );
}
