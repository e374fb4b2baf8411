// The trees that flame graphs draw.

/** @typedef {{calls: number, total: number, self: number}} Numbers */

/** A box of a flame graph. */
class Frame {
  /** @param {Frame | undefined} parent @param {number} func @param {Numbers[]} numbers By trace. */
  constructor(parent, func, numbers) {
    this.parent = parent;
    this.func = func;
    this.numbers = numbers;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {Frame[]} */
    this.children = [];
    /** @type {Frame[]} In a bottom-up tree, the paths from which its children are still to be made. */
    this.pending = [];
    /** @type {Frame | undefined} For one of those paths, how far up it has been followed. */
    this.caller = parent;
    this.callsBeneath = 0;
    parent?.children.push(this);
  }
}

/** The paths of calls, with the root first. @param {number[]} graph */
function readPaths(graph) {
  /** @type {Frame[]} */
  const paths = [];
  for (let at = 0; at < graph.length; at += 8) {
    const numbers = [at + 2, at + 5].map((from) => ({
      calls: graph[from],
      total: graph[from + 1],
      self: graph[from + 2],
    }));
    paths.push(new Frame(paths[paths.length - graph[at]], at === 0 ? NO_FUNCTION : graph[at + 1], numbers));
  }
  for (const path of paths.slice(1).reverse()) {
    path.callsBeneath += path.numbers[0].calls;
    if (path.parent) path.parent.callsBeneath += path.callsBeneath;
  }
  for (const path of paths) addMergedChild(path);
  return paths;
}

/** Stands for callees that the page has no room for, and waits that a filter hides. @param {Frame} path */
function addMergedChild(path) {
  const numbers = path.numbers.map(({ total, self }, trace) => {
    const rest = path.children.reduce((time, child) => time - child.numbers[trace].total, total - self);
    return { calls: 0, total: rest, self: 0 };
  });
  if (numbers.some(({ total }) => total > 0)) new Frame(path, NO_FUNCTION, numbers);
}

/**
 * Each function by its self time, with its callers beneath it. The first level is always exact.
 * @param {Frame[]} paths @param {FunctionData[]} functions
 */
function invertPaths(paths, functions) {
  const root = new Frame(undefined, NO_FUNCTION, paths[0].numbers);
  functions.forEach((func, index) => {
    const [calls, self] = [metricOf(func, "calls") ?? 0, metricOf(func, "self_ns") ?? 0];
    new Frame(root, index, [{ calls, total: self, self }]).callsBeneath = calls;
    root.callsBeneath += calls;
  });
  for (const path of paths.slice(1)) root.children[path.func].pending.push(path);
  return root;
}

/**
 * A bottom-up tree grows only where it is looked at, since all of it can be very large.
 * @param {Frame} frame
 */
function childrenOf(frame) {
  /** @type {Map<number, Frame>} */
  const callers = new Map();
  for (const path of frame.pending.splice(0)) {
    const { caller } = path;
    if (!caller?.parent) continue;
    const child =
      callers.get(caller.func) ?? new Frame(frame, caller.func, [{ calls: 0, total: 0, self: 0 }]);
    callers.set(caller.func, child);
    child.callsBeneath = child.numbers[0].calls += path.numbers[0].calls;
    child.numbers[0].total += path.numbers[0].self;
    child.pending.push(path);
    path.caller = caller.parent;
  }
  return frame.children;
}

/** From the root on. @param {Frame} frame */
function pathTo(frame) {
  const path = [frame];
  while (frame.parent) path.push((frame = frame.parent));
  return path.reverse();
}

/** In a bottom-up tree, the function whose time a frame is a part of. @param {Frame} frame */
function outermostOf(frame) {
  return pathTo(frame)[1];
}
