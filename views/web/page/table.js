const TABLE_ROW_HEIGHT = 24;
const NAME_MARGINS = 62; // Its cell's padding, the swatch, and "…::".

/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {(func: FunctionData) => number | undefined} value
 * @property {(value: number) => string} format
 * @property {"share" | "change"} [look]
 * @property {string} [className] "minor" if a narrow table does without it.
 */

/** @param {boolean} isDifference @returns {Column[]} */
function tableColumns(isDifference) {
  /** @type {(heading: string, metric: Metric, look?: Column["look"]) => Column} */
  const column = (heading, metric, look) => {
    const format = metric === "calls" ? formatCount : formatDuration;
    if (look !== "change") return { heading, look, format, value: (func) => metricOf(func, metric) };
    const value = (/** @type {FunctionData} */ func) =>
      (metricOf(func, metric, 1) ?? 0) - (metricOf(func, metric) ?? 0);
    return { heading, look, value, format: (change) => formatChange(change, format) };
  };
  const [total, self, calls] = [
    column("Total", "total_ns", "share"),
    column("Self", "self_ns", "share"),
    column("Calls", "calls"),
  ];
  const minor = (/** @type {Column} */ column) => ({ ...column, className: "minor" });
  if (isDifference)
    return [
      minor(total),
      column("Δ Total", "total_ns", "change"),
      minor(self),
      column("Δ Self", "self_ns", "change"),
      minor(calls),
      column("Δ Calls", "calls", "change"),
    ];
  return [
    total,
    self,
    calls,
    minor(column("Median", "total_p50_ns")),
    minor(column("Slowest", "total_max_ns")),
  ];
}

/** A row for each function that the search finds. Only the rows in sight exist. */
class FunctionTable {
  /** @param {Focus} focus @param {boolean} hasTimes */
  constructor(focus, hasTimes) {
    const isDifference = focus.data.traces.length > 1;
    const firstOrder = !hasTimes ? "Calls" : isDifference ? "Self" : "Total";
    this.focus = focus;
    this.wholeTime = 0;
    /** The function that was last scrolled to. */
    this.followed = NO_FUNCTION;
    this.scroller = part("#functions");
    this.columns = tableColumns(isDifference);
    this.pen = prepareCanvas(element("canvas"), 1, 1); // For measuring names.
    this.pen.font = "13px system-ui, sans-serif";
    this.bins = binRange(focus.data.functions);
    /** @type {Column | undefined} Without one, by name. */
    this.sorted = this.columns.find(({ heading }) => heading === (isDifference ? "Δ " : "") + firstOrder);
    this.isReversed = false;
    /** @type {number[]} */
    this.order = [];
    this.headings = [undefined, ...this.columns].map((column) => ({
      column,
      cell: this.makeHeading(column),
    }));
    part("thead tr").append(
      ...this.headings.map(({ cell }) => cell),
      element("th", "durations", element("span", "", "Durations")),
    );

    focus.listeners.push(() => this.update());
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    this.scroller.addEventListener("scroll", () => this.draw());
    this.scroller.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {number} wholeTime */
  takeTotals(wholeTime) {
    this.wholeTime = wholeTime;
    this.bins = binRange(this.focus.data.functions);
    this.update();
  }

  /** @param {Column | undefined} column */
  makeHeading(column) {
    const button = element("button");
    button.onclick = () => {
      this.isReversed = column === this.sorted && !this.isReversed;
      this.sorted = column;
      this.scroller.scrollTop = 0;
      this.followed = NO_FUNCTION;
      this.update();
    };
    return element("th", column?.className, button);
  }

  update() {
    const { functions } = this.focus.data;
    const sizes = functions.map((func) => Math.abs(this.sorted?.value(func) ?? 0));
    const { search } = this.focus;
    this.order = [...functions.keys()].filter(
      (func) => (search.functions[func] || search.findsOnlyThreads) && functions[func] !== UNREAD_CALLS,
    );
    this.order.sort((a, b) => sizes[b] - sizes[a] || (functions[a].name < functions[b].name ? -1 : 1));
    if (this.isReversed) this.order.reverse();
    const isAscending = this.isReversed === Boolean(this.sorted);
    for (const { column, cell } of this.headings) {
      const isSorted = column === this.sorted;
      cell.ariaSort = isSorted ? (isAscending ? "ascending" : "descending") : null;
      cell.children[0].textContent =
        (column?.heading ?? "Function") + (isSorted ? (isAscending ? " ▴" : " ▾") : "");
    }
    this.draw();
    if (this.followed === this.focus.picked) return;
    this.followed = this.focus.picked;
    const y = this.order.indexOf(this.focus.picked) * TABLE_ROW_HEIGHT;
    const room = this.scroller.clientHeight - part("thead").offsetHeight - TABLE_ROW_HEIGHT;
    if (y >= 0) this.scroller.scrollTop = Math.min(y, Math.max(this.scroller.scrollTop, y - room));
  }

  draw() {
    const count = Math.ceil(this.scroller.clientHeight / TABLE_ROW_HEIGHT) + 2;
    const first = Math.max(
      0,
      Math.min(Math.floor(this.scroller.scrollTop / TABLE_ROW_HEIGHT), this.order.length - count),
    );
    const shown = this.order.slice(first, first + count);
    const gap = (/** @type {number} */ rows) => {
      const filler = element("tr");
      filler.style.height = `${rows * TABLE_ROW_HEIGHT}px`;
      return filler;
    };
    const nameRoom = part("th").clientWidth - NAME_MARGINS;
    const rows = shown.map((func) => this.makeRow(func, nameRoom));
    if (rows.length === 0)
      rows.push(
        element(
          "tr",
          "",
          element("td", "faint", this.focus.search.query ? "No function matches." : "No calls."),
        ),
      );
    part("tbody").replaceChildren(gap(first), ...rows, gap(this.order.length - first - shown.length));
  }

  /** @param {number} index @param {number} nameRoom */
  makeRow(index, nameRoom) {
    const { focus } = this;
    const func = focus.data.functions[index];
    const end = dropScopes(this.pen, func.name, nameRoom);
    const name = element(
      "div",
      "name",
      swatch(focus.palette.functions[index]),
      element("span", "", end === func.name ? end : `…::${end}`),
    );
    name.title = func.name;
    if (cullingOf(func, focus.data)) name.append(element("span", "caution", " (culled)"));
    const histogram = drawHistogram(func, this.bins, focus, { width: 130, height: 18, hasAxis: false });
    const row = element(
      "tr",
      "",
      element("td", "", name),
      ...this.columns.map((column) => this.makeCell(column, func)),
      element("td", "durations", histogram),
    );
    row.ariaSelected = String(index === focus.picked);
    row.onclick = () => focus.pick(index === focus.picked ? NO_FUNCTION : index);
    return row;
  }

  /** @param {Column} column @param {FunctionData} func */
  makeCell({ value, format, look, className = "" }, func) {
    const amount = value(func);
    if (amount === undefined || (this.wholeTime === 0 && format === formatDuration))
      return element("td", className);
    const cell = element(
      "td",
      `${className} ${look === "change" ? ["better", "faint", "worse"][Math.sign(amount) + 1] : (look ?? "")}`,
      format(amount),
    );
    if (look === "share") cell.style.backgroundSize = `${(68 * amount) / this.wholeTime}px 2px`;
    return cell;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[
      event.key
    ];
    if (!step || this.order.length === 0) return;
    event.preventDefault();
    const func =
      this.order[Math.max(0, Math.min(this.order.indexOf(this.focus.picked) + step, this.order.length - 1))];
    this.focus.pick(func);
    part("#spoken").textContent = this.focus.data.functions[func].name;
  }
}

/** @param {FunctionData} func @param {PageData} data */
function cullingOf(func, data) {
  return data.timeline.culled.find(({ name }) => name === func.name);
}
