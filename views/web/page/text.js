// Numbers as the other commands print them, and elements. Text never becomes markup.

/** @type {[string, number, number][]} A unit, its nanoseconds, and how many of it give way to the next. */
const UNITS = [
  ["us", 1e3, 1000],
  ["ms", 1e6, 1000],
  ["s", 1e9, 1000],
  ["m", 60e9, 1000],
  ["h", 3600e9, Infinity],
];

/** `13.240 us`. The last digit is truncated. @param {number | undefined} nanoseconds */
function formatDuration(nanoseconds) {
  if (nanoseconds === undefined) return "";
  const [unit, size] = UNITS.find(([, size, limit]) => nanoseconds < size * limit) ?? UNITS[0];
  return `${(Math.floor(nanoseconds / (size / 1000)) / 1000).toFixed(3)} ${unit}`;
}

/**
 * A time with just enough digits to tell it from one that is `step` away. `-r` accepts it.
 * @param {number} time @param {number} step @param {number} largest Decides the unit.
 */
function formatInstant(time, step, largest = time) {
  const power = Math.min(3, Math.max(0, Math.floor(Math.log10(largest) / 3)));
  const digits = Math.max(0, 3 * power - Math.floor(Math.log10(Math.max(step, 1))));
  return `${(time / 1000 ** power).toFixed(digits)} ${["ns", "us", "ms", "s"][power]}`;
}

const COUNT_FORMAT = new Intl.NumberFormat("en-US");

/** @param {Integer | undefined} count */
function formatCount(count, noun = "", plural = `${noun}s`) {
  if (count === undefined) return "";
  const digits = COUNT_FORMAT.format(typeof count === "string" ? BigInt(count) : count);
  return digits + (noun && ` ${count === 1 ? noun : plural}`);
}

/** @param {Integer} least @param {Integer} most */
function formatRange(least, most) {
  return least === most ? formatCount(least) : `${formatCount(least)} to ${formatCount(most)}`;
}

/** Cuts out the middle, since both ends of a name tell it from others. @param {string} text @param {number} length */
function shorten(text, length) {
  return text.length <= length ? text : `${text.slice(0, length / 2)}…${text.slice(-length / 2)}`;
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** @param {number} change @param {(amount: number) => string} format */
function formatChange(change, format) {
  return change === 0 ? "0" : (change > 0 ? "+" : "-") + format(Math.abs(change));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} selector */
function part(selector) {
  const found = document.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @typedef {[name: string, value: string][]} Facts */

/** Leaves out the facts that have no value. @param {Facts} facts */
function factList(facts) {
  const known = facts.filter(([, value]) => value);
  return element(
    "dl",
    "",
    ...known.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]),
  );
}

/** @param {string} color */
function swatch(color) {
  const square = element("span", "swatch");
  square.style.background = color;
  return square;
}

/** Shows what is between backticks as code. @param {string} sentence */
function withCode(sentence) {
  return sentence.split("`").map((text, index) => (index % 2 ? element("code", "", text) : text));
}
