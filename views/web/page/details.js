// The panel on the picked function, and the page on the trace.

const GUIDE = [
  "Pick a function in any view to see it in all of them.",
  "In the timeline, grey is time off the CPU. A red corner marks a call that was unwound, " +
    "and a grey one a call that didn't return.",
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

/** @param {Focus} focus @param {() => void} showSlowest */
function showDetails(focus, showSlowest) {
  const func = focus.data.functions[focus.picked];
  const panel = part("#details");
  if (!func) return panel.replaceChildren(...GUIDE.map((text) => element("p", "faint", text)));
  panel.replaceChildren(
    element("h2", "", swatch(focus.palette.functions[focus.picked]), func.name),
    element("p", "faint", [func.module, func.source].filter(Boolean).join(" · ")),
    drawHistogram(func, binRange([func]), focus, { width: 285, height: 64, hasAxis: true }),
  );
  const culling = cullingOf(func, focus.data);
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
      (metric === "calls" ? formatCount : formatDuration)(metricOf(func, metric, trace));
    panel.append(factList(DETAILED_METRICS.map(([name, metric]) => [name, format(metric) || "–"])));
  });
  if (metricOf(func, "total_max_ns"))
    panel.append(
      Object.assign(element("button", "action", "Show the slowest call"), { onclick: showSlowest }),
    );
}

/** @param {HTMLElement} section @param {PageData} data */
function showInfo(section, { warnings, notes, traces }) {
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
