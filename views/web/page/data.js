// The data that `tracer view` puts in the page. Times are in nanoseconds, from the trace's first event.
"use strict";

/**
 * @typedef {object} PageData
 * @property {{program: string, path: string, info: string[]}[]} traces With --diff, there are two.
 * @property {FunctionData[]} functions Everything else refers to them by index.
 * @property {TimelineData} timeline Of the first trace.
 * @property {number[]} graph For each path of calls, from the root on: how many paths back its caller is, its
 *     function, and then its calls, total time and self time in each of two traces.
 * @property {string[]} notes What was merged or left out.
 * @property {string[]} warnings
 */

/**
 * @typedef {object} FunctionData
 * @property {string} name
 * @property {string} module
 * @property {string} source
 * @property {"function" | "library" | "schedule" | "mark" | "counter" | "merged"} kind
 * @property {(Statistics | null)[]} statistics By trace.
 */

/**
 * The keys are those of `tracer report --format json`. A time is missing if no call has one.
 * @typedef {"calls" | "total_ns" | "self_ns" | "off_cpu_ns" | "total_avg_ns" | "total_min_ns" |
 *     "total_max_ns" | "total_p50_ns" | "total_p90_ns" | "total_p99_ns"} Metric
 * @typedef {Partial<Record<Metric, number>> & {histogram: number[]}} Statistics
 */

/**
 * @typedef {object} TimelineData
 * @property {number} threshold The duration from which calls are kept one by one.
 * @property {number} mergedCalls
 * @property {number} capacity How many calls a page can keep.
 * @property {{name: string, time: number}[]} culled
 * @property {{tid: number, name: string, rows: RowData[]}[]} threads A row for each depth.
 */

/**
 * @typedef {object} RowData
 * @property {number[]} calls For each: the gap since the one before, its duration, function and self time.
 * @property {Record<number, string[] | undefined>} remarks By call: opening, ending, arguments, result.
 * @property {number[]} bursts Merged calls. For each burst: its gap, duration, leading function, the time in
 *     its calls, and their number.
 */

/**
 * @param {string} base64 Of JSON, packed by zlib.
 * @returns {Promise<PageData>}
 */
function unpackData(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/** Undefined if that trace lacks the function, or the metric. @param {FunctionData} func @param {Metric} metric */
function metricOf(func, metric, trace = 0) {
  return func.statistics[trace]?.[metric];
}
