// The timeline's data. Each lane is one line across it.

const RULER_HEIGHT = 22;
const HEADING_HEIGHT = 22;
const PLOT_HEIGHT = 36;
const UNKNOWN_TIME = -1;

/** @typedef {{lane: Lane, index: number}} Span A call, a burst of merged calls, a step of a plot, or a thread. */

/** @param {Span} span */
function startOf({ lane, index }) {
  return lane.start(index);
}

/** @param {Span} span */
function durationOf({ lane, index }) {
  return lane.end(index) - lane.start(index);
}

/** Spans that are in time order, and don't overlap. */
class Lane {
  /**
   * @param {Track} track @param {number} offset From the top of that.
   * @param {number[]} numbers `stride` for each span, of which the first are its start and its end.
   * @param {number} stride
   */
  constructor(track, offset, numbers, stride) {
    this.track = track;
    this.offset = offset;
    this.numbers = numbers;
    this.stride = stride;
    this.length = numbers.length / stride;
    /** @type {Span[]} Those that have been asked for, so that there is one object for each. */
    this.spans = [];
  }

  get y() {
    return this.track.y + this.offset;
  }

  /** @param {number} index @returns {Span} */
  span(index) {
    return (this.spans[index] ??= { lane: this, index });
  }

  /** @param {number} index */
  start(index) {
    return this.numbers[index * this.stride];
  }

  /** @param {number} index */
  end(index) {
    return this.numbers[index * this.stride + 1];
  }

  /** @param {number} _index */
  func(_index) {
    return NO_FUNCTION;
  }

  /** @param {number} _index */
  calls(_index) {
    return 1;
  }

  /** @abstract @param {number} _index @returns {Description} */
  describe(_index) {
    return { title: "", facts: [] };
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

  /** The first that starts after `time`. @param {number} time */
  firstAfter(time) {
    let index = this.firstFrom(Math.floor(time) + 1);
    while (index < this.length && this.start(index) <= time) index++;
    return index;
  }

  /** The first that starts at `time` or later. @param {number} time */
  firstStarting(time) {
    let index = this.firstFrom(time);
    while (index < this.length && this.start(index) < time) index++;
    return index;
  }

  /** @param {number} time @param {number} slack */
  near(time, slack) {
    const next = this.firstFrom(time);
    const distance = (/** @type {number} */ index) =>
      index < 0 || index >= this.length
        ? Infinity
        : Math.max(this.start(index) - time, time - this.end(index), 0);
    const index = distance(next - 1) < distance(next) ? next - 1 : next;
    return distance(index) <= slack && this.length > 0 ? this.span(index) : undefined;
  }
}

/** The calls of one depth that the page has one by one. */
class CallLane extends Lane {
  /** @param {Track} track @param {number} offset @param {RowData} row */
  constructor(track, offset, row) {
    super(track, offset, row.calls, CALL_NUMBERS);
    this.remarks = row.remarks;
    this.waits = row.waits;
  }

  /** @override @param {number} index */
  func(index) {
    return this.numbers[index * this.stride + 2];
  }

  /** @param {number} index */
  remark(index) {
    const [opening = "", ending = "", values = "", result = ""] = this.remarks[index] ?? [];
    return { opening, ending, values, result };
  }

  /** A gap has no duration in older traces. @param {number} index */
  isMark(index) {
    const { kind } = this.track.data.functions[this.func(index)];
    return kind === "mark" || (kind === "gap" && this.start(index) === this.end(index));
  }

  /** What `read=` measured for a call. Those events are the last of its callees. @param {number} index */
  changesDuring(index) {
    const { calls, data } = this.track;
    const callees = calls[calls.indexOf(this) + 1];
    /** @type {Facts} */
    const facts = [];
    for (let at = callees ? callees.firstAfter(this.end(index)) - 1 : -1; at >= 0; at--) {
      if (callees.start(at) < this.start(index)) break;
      const { name } = data.functions[callees.func(at)];
      if (name.startsWith("diff:")) facts.unshift([name.slice("diff:".length), callees.remark(at).values]);
      else if (callees.start(at) < this.end(index) && !callees.isMark(at)) break;
    }
    return facts;
  }

  /** What follows the name, as in `replay`. @param {number} index */
  valueText(index) {
    const { values, result } = this.remark(index);
    const isFuture = this.track.data.functions[this.func(index)].kind === "future";
    const wait = this.waits[index] ? ` on ${this.waits[index].object}` : "";
    return (values && `(${values})`) + (result && `${isFuture ? ":" : " ="} ${result}`) + wait;
  }

  /** @override @param {number} index @returns {Description} */
  describe(index) {
    const { functions, timeline } = this.track.data;
    const { name, kind, meaning = "" } = functions[this.func(index)];
    const { opening, ending, values, result } = this.remark(index);
    const start = formatInstant(this.start(index), 1);
    const thread = timeline.threads.length > 1 ? this.track.title : "";
    if (kind === "mark")
      return {
        title: name,
        facts: [
          ["Value", values],
          ["At", start],
          ["Thread", thread],
          ["Note", meaning],
        ],
      };
    const isTimed = ending !== "exit unknown";
    const isPart = opening === "entered earlier" || ending === "still running";
    const duration = (isPart ? "at least " : "") + formatDuration(this.end(index) - this.start(index));
    const self = this.numbers[index * this.stride + 3];
    return {
      title: name,
      facts: [
        ["Duration", isTimed ? duration : ""],
        ["Self", isTimed && !meaning && self !== UNKNOWN_TIME ? formatDuration(self) : ""],
        ["Start", opening === "entered earlier" ? `before ${start}` : start],
        [isAsync(this.track.data) ? "Track" : "Thread", thread],
        [kind === "future" ? "Branch" : "Arguments", values],
        [kind === "future" ? "Future" : "Result", result],
        ...this.changesDuring(index),
        ["Why", this.waits[index]?.text ?? ""],
        ["Note", [meaning, opening, ending].filter(Boolean).join(", ")],
      ],
    };
  }
}

/** The merged calls of one depth. */
class BurstLane extends Lane {
  /** @param {Track} track @param {number} offset @param {RowData} row */
  constructor(track, offset, row) {
    super(track, offset, row.bursts, BURST_NUMBERS);
    this.runningCalls = [0];
    for (let index = 0; index < this.length; index++)
      this.runningCalls.push(this.runningCalls[index] + this.calls(index));
  }

  /** @override @param {number} index */
  func(index) {
    return this.numbers[index * this.stride + 2];
  }

  /** The time in its calls. @param {number} index */
  busyTime(index) {
    return this.numbers[index * this.stride + 3];
  }

  /** @override @param {number} index */
  calls(index) {
    return this.numbers[index * this.stride + 4];
  }

  /** A burst's calls are taken to be evenly spread. @param {number} time */
  estimateCallsBefore(time) {
    const index = this.firstFrom(time);
    if (index === this.length || time <= this.start(index)) return this.runningCalls[index];
    const share = (time - this.start(index)) / (this.end(index) - this.start(index));
    return this.runningCalls[index] + share * this.calls(index);
  }

  /** @override @param {number} index @returns {Description} */
  describe(index) {
    const { name } = this.track.data.functions[this.func(index)];
    const start = formatInstant(this.start(index), 1);
    const duration = formatDuration(this.end(index) - this.start(index));
    if (name === UNREAD_CALLS.name)
      return {
        title: `${formatCount(this.calls(index), "recorded call")}, not read yet`,
        facts: [
          ["Over", duration],
          ["Start", start],
        ],
      };
    if (this.calls(index) === 1)
      return {
        title: name,
        facts: [
          ["Duration", duration],
          ["Start", start],
        ],
      };
    return {
      title: `${formatCount(this.calls(index), "call")}, merged`,
      facts: [
        ["Such as", name],
        ["Time in them", formatDuration(this.busyTime(index))],
        ["Over", duration],
        ["Start", start],
      ],
    };
  }
}

/** A counter. Each span is a step: one setting, or several that were merged. */
class Plot extends Lane {
  /** @param {Track} track @param {number} offset @param {CounterData} counter @param {string} process */
  constructor(track, offset, counter, process) {
    super(track, offset, counter.steps, STEP_NUMBERS);
    this.name = counter.name;
    this.process = process;
    this.values = counter.values;
    this.function = track.data.functions.findIndex(({ name }) => name === counter.name);
    this.least = counter.values.reduce((a, b) => (BigInt(b) < BigInt(a) ? b : a));
    this.most = counter.values.reduce((a, b) => (BigInt(b) > BigInt(a) ? b : a));
  }

  get title() {
    const process = this.process && ` in process ${this.process}`;
    return `${this.name.replace("counter:", "")}${process} (${formatRange(this.least, this.most)})`;
  }

  /** @override */
  func() {
    return this.function;
  }

  /** @override @param {number} index */
  calls(index) {
    return this.numbers[index * this.stride + 2];
  }

  /** @param {number} index */
  step(index) {
    const [value, least, most] = this.values.slice(3 * index, 3 * index + 3);
    return { value, least, most };
  }

  /** @override @param {number} index @returns {Description} */
  describe(index) {
    const { value, least, most } = this.step(index);
    const since = formatInstant(this.start(index), 1);
    const merged = `${formatCount(this.calls(index))} settings since ${since}, ${formatRange(least, most)}`;
    return {
      title: this.name,
      facts: [
        ["Value", formatCount(value)],
        ["At", formatInstant(this.end(index), 1)],
        ["Process", this.process],
        ["Last of", this.calls(index) > 1 ? merged : ""],
      ],
    };
  }
}

/** A track's title. Its one span lasts from the track's first event to its last. */
class Heading extends Lane {
  /** @param {Track} track @param {Lane[]} lanes */
  constructor(track, lanes) {
    const filled = lanes.filter((lane) => lane.length > 0);
    const first = filled.reduce((time, lane) => Math.min(time, lane.start(0)), Infinity);
    const last = filled.reduce((time, lane) => Math.max(time, lane.end(lane.length - 1)), 0);
    const start = Math.max(first, track.data.timeline.start);
    super(track, 0, [start, Math.max(start, last)], 2);
  }

  /** @override @returns {Description} */
  describe() {
    return {
      title: this.track.title,
      facts: [
        ["From", formatInstant(this.start(0), 1)],
        ["To", formatInstant(this.end(0), 1)],
      ],
    };
  }
}
