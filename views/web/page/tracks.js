// The timeline's data, and where each part of it lies.

const RULER_HEIGHT = 22;
const THREAD_HEIGHT = 22;
const COUNTER_HEIGHT = 36;

/** @typedef {{spans: Spans, index: number}} Span A call, or a burst of merged calls. */

/** The calls of one row, or its bursts. They are in time order, and don't overlap. */
class Spans {
  /** @param {Track} track @param {number} depth @param {RowData} row @param {boolean} areBursts */
  constructor(track, depth, row, areBursts) {
    this.track = track;
    this.depth = depth;
    this.areBursts = areBursts;
    this.remarks = areBursts ? {} : row.remarks;
    this.numbers = areBursts ? row.bursts : row.calls;
    this.stride = areBursts ? 5 : 4;
    this.length = this.numbers.length / this.stride;
    for (let at = 0, time = 0; at < this.numbers.length; at += this.stride) {
      time = this.numbers[at] += time;
      time = this.numbers[at + 1] += time;
    }
    this.runningCalls = new Float64Array(this.length + 1);
    for (let index = 0; index < this.length; index++)
      this.runningCalls[index + 1] = this.runningCalls[index] + this.calls(index);
  }

  /** @param {number} index */
  start(index) {
    return this.numbers[index * this.stride];
  }

  /** @param {number} index */
  end(index) {
    return this.numbers[index * this.stride + 1];
  }

  /** @param {number} index */
  func(index) {
    return this.numbers[index * this.stride + 2];
  }

  /** A call's self time, or the time in a burst's calls. @param {number} index */
  ownTime(index) {
    return this.numbers[index * this.stride + 3];
  }

  /** @param {number} index */
  calls(index) {
    return this.areBursts ? this.numbers[index * this.stride + 4] : 1;
  }

  /** @param {number} index */
  remark(index) {
    const [opening = "", ending = "", values = "", result = ""] = this.remarks[index] ?? [];
    return { opening, ending, values, result };
  }

  /** The first that ends at `time` or later. @param {number} time */
  firstFrom(time) {
    let [low, high] = [0, this.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.end(middle) < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** A burst's calls are taken to be evenly spread. @param {number} time */
  callsBefore(time) {
    const index = this.firstFrom(time);
    if (index === this.length || time <= this.start(index)) return this.runningCalls[index];
    const share = (time - this.start(index)) / (this.end(index) - this.start(index));
    return this.runningCalls[index] + share * this.calls(index);
  }

  /** @param {number} time @param {number} slack @returns {Span | undefined} */
  near(time, slack) {
    const next = this.firstFrom(time);
    const distance = (/** @type {number} */ index) =>
      index < 0 || index >= this.length
        ? Infinity
        : Math.max(this.start(index) - time, time - this.end(index), 0);
    const index = distance(next - 1) < distance(next) ? next - 1 : next;
    return distance(index) <= slack && this.length > 0 ? { spans: this, index } : undefined;
  }

  get y() {
    return this.track.rowsY + this.depth * ROW_HEIGHT;
  }
}

/** @param {Span} span */
function startOf({ spans, index }) {
  return spans.start(index);
}

/** @param {Span} span */
function durationOf({ spans, index }) {
  return spans.end(index) - spans.start(index);
}

/** One thread: a heading with its marks, a plot for each counter, and a row for each depth. */
class Track {
  /** @param {TimelineData["threads"][number]} thread @param {FunctionData[]} functions */
  constructor(thread, functions) {
    this.title = `${thread.name || "thread"} ${thread.tid}`;
    /** @type {Spans[]} */
    this.calls = thread.rows.map((row, depth) => new Spans(this, depth, row, false));
    /** @type {Spans[]} */
    this.bursts = thread.rows.map((row, depth) => new Spans(this, depth, row, true));
    this.isFolded = false;
    this.y = 0;

    const events = [...this.findCalls((func) => ["mark", "counter"].includes(functions[func].kind))];
    events.sort((a, b) => startOf(a) - startOf(b));
    /** @type {Span[]} */
    this.marks = [];
    /** @type {Map<number, Span[]>} */
    const counters = new Map();
    for (const event of events) {
      const func = event.spans.func(event.index);
      if (functions[func].kind === "counter" && !counters.has(func)) counters.set(func, []);
      (counters.get(func) ?? this.marks).push(event);
    }
    this.counters = [...counters.values()];
  }

  /** @param {(func: number) => boolean} isWanted @returns {Generator<Span>} */
  *findCalls(isWanted) {
    for (const spans of this.calls)
      for (let index = 0; index < spans.length; index++)
        if (isWanted(spans.func(index))) yield { spans, index };
  }

  get rowsY() {
    return this.y + THREAD_HEIGHT + this.counters.length * COUNTER_HEIGHT + 2;
  }

  get bottom() {
    return this.isFolded ? this.y + THREAD_HEIGHT : this.rowsY + this.calls.length * ROW_HEIGHT + 6;
  }

  /** @param {number} time @param {number} y @param {number} slack In time. @returns {Span | undefined} */
  spanAt(time, y, slack) {
    if (y < this.y + THREAD_HEIGHT)
      return this.marks.find((mark) => Math.abs(startOf(mark) - time) <= 2 * slack);
    if (y < this.rowsY) {
      const samples = this.counters[Math.floor((y - this.y - THREAD_HEIGHT) / COUNTER_HEIGHT)];
      return samples?.findLast((sample) => startOf(sample) <= time);
    }
    const depth = Math.floor((y - this.rowsY) / ROW_HEIGHT);
    const [calls, bursts] = [this.calls[depth], this.bursts[depth]];
    return (
      calls &&
      (calls.near(time, 0) ?? bursts.near(time, 0) ?? calls.near(time, slack) ?? bursts.near(time, slack))
    );
  }

  /** Merged or not, and roughly. @param {number} from @param {number} to */
  countCalls(from, to) {
    const rows = [...this.calls, ...this.bursts];
    return rows.reduce((count, spans) => count + spans.callsBefore(to) - spans.callsBefore(from), 0);
  }
}
