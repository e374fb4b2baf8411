// A served page's timeline: that of the whole trace, with the calls of the stretch in view merged into it.

/**
 * @typedef {Pick<TimelineData, "origin" | "mergedCalls" | "droppedCalls" | "counters" | "threads"> & {
 *     from: number, to: number, version: number, functions: FunctionData[],
 *     coverage: Record<number, Coverage | undefined>}} Stretch
 *     Its calls refer to its own functions. A thread has no coverage if all of it was read.
 */

/**
 * @typedef {object} Coverage
 * @property {number} first A call that isn't between these two lacks its self time, and may lack its values.
 * @property {number} last
 * @property {[start: number, end: number, calls: number][]} blocks Unless this is empty, the thread had too many
 *     calls to read. Then these are all of them, and its rows have only the longest.
 */

/** @type {FunctionData} */
const UNREAD_CALLS = { name: "(calls not read yet)", module: "", source: "", kind: "merged", statistics: [] };

/** @param {number} depth @returns {RowData} */
function emptyRow(depth) {
  return { depth, calls: [], remarks: {}, waits: {}, bursts: [] };
}

/** @param {Stretch} stretch */
function isSkimmed({ coverage }) {
  return Object.values(coverage).some((part) => part && part.blocks.length > 0);
}

/** Whether a shorter stretch would have more. @param {Stretch} stretch */
function lacksCalls(stretch) {
  const hasMergedSettings = stretch.counters.some(({ steps }) =>
    steps.some((n, at) => at % STEP_NUMBERS === 2 && n > 1),
  );
  return stretch.mergedCalls + stretch.droppedCalls > 0 || hasMergedSettings || isSkimmed(stretch);
}

/** @param {Stretch | undefined} stretch @param {Timeline} timeline @returns {stretch is Stretch} */
function coversView(stretch, { from, to, last }) {
  return stretch !== undefined && stretch.from <= from && stretch.to >= Math.min(to, last);
}

/** For the caption. @param {Timeline} timeline */
function describeLoaded(timeline) {
  const { data } = timeline.focus;
  if (!coversView(data.stretch, timeline)) return "Loading…";
  if (isSkimmed(data.stretch)) return "Only the longest calls are shown one by one. Zoom in for the others.";
  return lacksCalls(data.stretch)
    ? "Short calls are merged. Zoom in for them."
    : `Every ${kindOfCall(data)} in view is here.`;
}

/**
 * The spans that end before `from`, and those that start after `to`, as ranges of `numbers`.
 * @param {number[]} numbers @param {number} stride @param {number} from @param {number} to
 */
function rangesAround(numbers, stride, from, to) {
  let end = 0;
  while (end < numbers.length && numbers[end + 1] < from) end += stride;
  let start = end;
  while (start < numbers.length && numbers[start] <= to) start += stride;
  return { end, start };
}

class StretchMerger {
  /**
   * @param {PageData} overview Its list gets the functions that it lacks.
   * @param {number} version That of the trace which it was made from. @param {Stretch} stretch
   */
  constructor({ functions, timeline }, version, stretch) {
    const known = indexByIdentity(functions);
    const indexOf = (/** @type {FunctionData} */ func) =>
      known.get(identityOf(func)) ?? functions.push(func) - 1;
    this.stretch = stretch;
    this.indexes = stretch.functions.map(indexOf);
    this.isBehind = version < stretch.version;
    this.unread = this.isBehind && isSkimmed(stretch) ? indexOf(UNREAD_CALLS) : NO_FUNCTION;
    // Times that count from another event don't fit.
    this.whole = timeline.origin === stretch.origin ? timeline : { ...timeline, counters: [], threads: [] };
  }

  /** @returns {TimelineData} */
  merge() {
    const threads = new Map(this.whole.threads.map((thread) => [thread.id, thread]));
    for (const thread of this.stretch.threads)
      threads.set(thread.id, { ...thread, rows: this.mergeRows(threads.get(thread.id)?.rows ?? [], thread) });
    const keyOf = (/** @type {CounterData} */ { name, pid }) => `${pid} ${name}`;
    const counters = new Map(this.whole.counters.map((counter) => [keyOf(counter), counter]));
    if (!isSkimmed(this.stretch))
      for (const counter of this.stretch.counters)
        counters.set(keyOf(counter), this.mergeCounter(counters.get(keyOf(counter)), counter));
    return { ...this.whole, threads: [...threads.values()], counters: [...counters.values()] };
  }

  /** @param {RowData[]} wholeRows @param {ThreadData} thread Of the stretch. */
  mergeRows(wholeRows, thread) {
    const coverage = this.stretch.coverage[thread.id] ?? { first: 0, last: Infinity, blocks: [] };
    const [whole, loaded] = [wholeRows, thread.rows].map(
      (rows) => new Map(rows.map((row) => [row.depth, row])),
    );
    const rows = [...new Set([...whole.keys(), ...loaded.keys()])]
      .sort((a, b) => a - b)
      .map((depth) => {
        const [old, fresh] = [whole.get(depth) ?? emptyRow(depth), loaded.get(depth) ?? emptyRow(depth)];
        const bursts = coverage.blocks.length > 0 ? old.bursts : this.mergeBursts(old.bursts, fresh.bursts);
        return { ...this.mergeCalls(old, fresh, coverage), bursts };
      });
    const readUntil = wholeRows.reduce(
      (time, { bursts }) => Math.max(time, bursts.at(1 - BURST_NUMBERS) ?? 0),
      0,
    );
    const blocks = coverage.blocks.filter(([start]) => this.isBehind && start >= readUntil);
    const bursts = blocks.flatMap(([start, end, calls]) => [start, end, this.unread, end - start, calls]);
    return blocks.length > 0 ? [...rows, { ...emptyRow(rows.length), bursts }] : rows;
  }

  /** @param {RowData} old @param {RowData} fresh @param {Coverage} coverage */
  mergeCalls(old, fresh, coverage) {
    if (fresh.calls.length === 0) return old;
    const row = emptyRow(old.depth);
    /** @type {(from: RowData, at: number, func: number, self: number) => void} */
    const add = ({ calls, remarks, waits }, at, func, self) => {
      const [index, newIndex] = [at / CALL_NUMBERS, row.calls.length / CALL_NUMBERS];
      if (remarks[index]) row.remarks[newIndex] = remarks[index];
      if (waits[index]) row.waits[newIndex] = waits[index];
      row.calls.push(calls[at], calls[at + 1], func, self);
    };
    let next = 0;
    const addOld = () => {
      add(old, next, old.calls[next + 2], old.calls[next + 3]);
      next += CALL_NUMBERS;
    };
    for (let at = 0; at < fresh.calls.length; at += CALL_NUMBERS) {
      const [start, end, func] = [fresh.calls[at], fresh.calls[at + 1], this.indexes[fresh.calls[at + 2]]];
      const isSame = () => old.calls[next] === start && old.calls[next + 2] === func;
      while (old.calls[next] < start || (old.calls[next + 1] === start && end > start && !isSame())) addOld();
      const isComplete = start >= coverage.first && end <= coverage.last;
      if (isSame() && old.calls[next + 1] === end && !isComplete) {
        addOld();
        continue;
      }
      if (isSame()) next += CALL_NUMBERS;
      add(fresh, at, func, isComplete ? fresh.calls[at + 3] : UNKNOWN_TIME);
    }
    while (next < old.calls.length) addOld();
    return row;
  }

  /** @param {number[]} old @param {number[]} fresh */
  mergeBursts(old, fresh) {
    const from = Math.min(this.stretch.from, fresh[0] ?? Infinity);
    const to = Math.max(this.stretch.to, fresh.at(1 - BURST_NUMBERS) ?? 0);
    const { end, start } = rangesAround(old, BURST_NUMBERS, from, to);
    const renumbered = fresh.map((number, at) => (at % BURST_NUMBERS === 2 ? this.indexes[number] : number));
    return old.slice(0, end).concat(renumbered, old.slice(start));
  }

  /** A step has as many values as it has numbers. @param {CounterData | undefined} old @param {CounterData} fresh */
  mergeCounter(old, fresh) {
    if (!old) return fresh;
    const last = fresh.steps[fresh.steps.length + 1 - STEP_NUMBERS];
    const { end, start } = rangesAround(old.steps, STEP_NUMBERS, fresh.steps[0], last);
    return {
      ...fresh,
      steps: old.steps.slice(0, end).concat(fresh.steps, old.steps.slice(start)),
      values: old.values.slice(0, end).concat(fresh.values, old.values.slice(start)),
    };
  }
}
