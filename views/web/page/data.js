// The data that `tracer view` puts in the page. Times are in nanoseconds, from the trace's first event.
"use strict";

/**
 * @typedef {object} PageData
 * @property {{program: string, path: string, info: string[], crashes: number, firstCrash: string}[]} traces
 *     With --diff, there are two.
 * @property {string} command What makes a page of the same trace with the same filters, quoted for a shell.
 * @property {string} pageName How the name of that page should start, likewise.
 * @property {FunctionData[]} functions Everything else refers to them by index.
 * @property {TimelineData} timeline Of the first trace.
 * @property {number[]} graph For each path of calls, from the root on: how many paths back its caller is, its
 *     function, and then its calls, total time and self time in each of two traces.
 * @property {string[]} notes What was merged or left out.
 * @property {string[]} warnings
 * @property {Status} [status] Only if the page is served, as is the next.
 * @property {Stretch} [stretch] The one that is merged into the timeline.
 */

/**
 * @typedef {object} FunctionData
 * @property {string} name
 * @property {string} module
 * @property {string} source
 * @property {"function" | "library" | "kernel" | "future" | "await" | "schedule" | "wait" | "gap" | "mark" | "counter" |
 *     "merged"} kind
 * @property {string} [meaning] What an event or its time stands for.
 * @property {(Statistics | null)[]} statistics By trace.
 */

/**
 * The keys are those of `tracer report --format json`. A time is missing if no call has one.
 * @typedef {"calls" | "total_ns" | "self_ns" | "off_cpu_ns" | "total_avg_ns" | "total_min_ns" |
 *     "total_max_ns" | "total_p50_ns" | "total_p90_ns" | "total_p99_ns" | "busy_ns" | "polls"} Metric
 * @typedef {Partial<Record<Metric, number>> & {histogram: number[]}} Statistics
 */

/**
 * @typedef {object} TimelineData
 * @property {string} origin The trace's first event, on its own clock.
 * @property {number} start Where the range of -r starts, or zero.
 * @property {number} mergedCalls
 * @property {number} droppedCalls Those that aren't even in a burst.
 * @property {Record<string, number>} lostEndings Of both kinds, how many ended in each way.
 * @property {number} lostValues How many calls have values that the page lacks.
 * @property {number} capacity How many calls a page can keep.
 * @property {CounterData[]} counters
 * @property {{name: string, time: number}[]} culled
 * @property {string[]} deadlocks For each, a title and then a line for each thread.
 * @property {ThreadData[]} threads
 */

/**
 * @typedef {object} ThreadData
 * @property {number} id
 * @property {number} tid
 * @property {string} name
 * @property {string} death If a signal ended its process, the ending of the calls that were open.
 * @property {RowData[]} rows
 */

/** @typedef {number | string} Integer It is text if a number wouldn't be exact. */

/**
 * @typedef {object} CounterData
 * @property {string} name
 * @property {number} pid
 * @property {number[]} steps For each: the gap since the one before, its duration, and how many settings it is.
 * @property {Integer[]} values For each step: its last, lowest and highest.
 */

/**
 * @typedef {object} RowData
 * @property {number} depth
 * @property {number[]} calls For each: the gap since the one before, its duration, function and self time.
 * @property {Record<number, string[] | undefined>} remarks By call: opening, ending, arguments, result.
 * @property {Record<number, WaitData | undefined>} waits By call.
 * @property {number[]} bursts Merged calls. For each burst: its gap, duration, leading function, the time in
 *     its calls, and their number.
 */

/**
 * @typedef {object} WaitData
 * @property {string} object The lock, condition, semaphore or futex.
 * @property {string} text As in `replay`.
 * @property {{isHolder: boolean, thread: number, start: number, end: number, callStart: number}} [other] The id
 *     of the thread that held the lock or ended the wait, when it did, and when its innermost call began.
 */

const CALL_NUMBERS = 4;
const BURST_NUMBERS = 5;
const STEP_NUMBERS = 3;

/** Turns each gap and duration into a start and an end. @param {Pick<TimelineData, "counters" | "threads">} timeline */
function resolveTimes({ counters, threads }) {
  const resolve = (/** @type {number[]} */ numbers, /** @type {number} */ stride) => {
    for (let at = 0, time = 0; at < numbers.length; at += stride) {
      time = numbers[at] += time;
      time = numbers[at + 1] += time;
    }
  };
  for (const { steps } of counters) resolve(steps, STEP_NUMBERS);
  for (const { calls, bursts } of threads.flatMap(({ rows }) => rows)) {
    resolve(calls, CALL_NUMBERS);
    resolve(bursts, BURST_NUMBERS);
  }
}

/**
 * @param {string} base64 Of JSON, packed by zlib.
 * @returns {Promise<PageData>}
 */
async function unpackData(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const data = await new Response(json).json();
  resolveTimes(data.timeline);
  return data;
}

/** It is the same in all the lists that a server sends. @param {FunctionData} func */
function identityOf({ name, source }) {
  return `${name}\n${source}`;
}

/** By function, its index. @param {FunctionData[]} functions */
function indexByIdentity(functions) {
  return new Map(functions.map((func, index) => [identityOf(func), index]));
}

/** Undefined if that trace lacks the function, or the metric. @param {FunctionData} func @param {Metric} metric */
function metricOf(func, metric, trace = 0) {
  return func.statistics[trace]?.[metric];
}

/** @param {FunctionData} func */
function isEvent({ kind }) {
  return !["function", "library", "kernel", "future", "merged"].includes(kind);
}

/** Whether the page was made with --async, so that its threads are tracks of tasks. @param {PageData} data */
function isAsync({ functions }) {
  return functions.some(({ kind }) => kind === "future");
}

/** For "every call", which a trace that has gaps or culled functions can't promise. @param {PageData} data */
function kindOfCall({ functions, timeline }) {
  return timeline.culled.length > 0 || functions.some(({ kind }) => kind === "gap")
    ? "recorded call"
    : "call";
}
