/** @typedef {"top-down" | "bottom-up" | "difference"} FlameKind */

const FLAME_MARGIN = 8;
const FLAME_CAPTIONS = {
  "top-down": "Each function is above those that it calls, and as wide as its total time.",
  "bottom-up": "Each function is as wide as its self time. Beneath it, that time is split among its callers.",
  difference: "Each function is as wide as its total time in both traces together. ",
};

/** @extends {Chart<Frame>} */
class FlameGraph extends Chart {
  /** @param {HTMLElement} section @param {Focus} focus @param {Frame} root @param {FlameKind} kind */
  constructor(section, focus, root, kind) {
    super(section, focus, `Flame graph, ${kind}`);
    this.root = root;
    this.kind = kind;
    this.zoomed = root;
    /** @type {{frame: Frame, x: number, width: number}[][]} By depth, as last drawn. */
    this.rows = [];
    this.pinched = 1;
  }

  get hasTimes() {
    return this.root.numbers.some(({ total }) => total > 0);
  }

  /** @param {Frame} root @param {(func: number) => number} renumber Gives a function's index in the new tree. */
  replaceRoot(root, renumber) {
    const [zoomed, selected] = [this.zoomed, this.selected].map(
      (frame) => frame && pathTo(frame).map(({ func }) => renumber(func)),
    );
    this.root = root;
    this.zoomTo(zoomed && this.frameAt(zoomed));
    this.selected = selected && this.frameAt(selected);
  }

  /** @param {number[]} functions From the root on. */
  frameAt(functions) {
    /** @type {Frame | undefined} */
    let frame = this.root;
    for (const wanted of functions.slice(1))
      frame = frame && this.children(frame).find(({ func }) => func === wanted);
    return frame;
  }

  /** @param {Frame} frame */
  weight({ numbers, callsBeneath }) {
    if (!this.hasTimes) return callsBeneath;
    return numbers[0].total + (this.kind === "difference" ? numbers[1].total : 0);
  }

  /** The widest first. @param {Frame} frame */
  children(frame) {
    return childrenOf(frame)
      .filter((child) => this.weight(child) > 0)
      .sort((a, b) => this.weight(b) - this.weight(a));
  }

  /** @override */
  layOut() {
    const whole = { x: FLAME_MARGIN, width: this.width - 2 * FLAME_MARGIN };
    const scale = whole.width / this.weight(this.zoomed);
    this.rows = [];
    for (let frame = this.zoomed.parent; frame; frame = frame.parent)
      this.rows[frame.depth] = [{ frame, ...whole }];
    for (let row = [{ frame: this.zoomed, ...whole }]; row.length > 0;) {
      this.rows[row[0].frame.depth] = row;
      row = row.flatMap(({ frame, x }) => {
        const wide = this.children(frame).filter((child) => this.weight(child) * scale >= 0.5);
        return wide.map((child) => {
          const width = this.weight(child) * scale;
          return { frame: child, x: (x += width) - width, width };
        });
      });
    }
    this.content.style.height = `${this.rows.length * ROW_HEIGHT + 2 * FLAME_MARGIN}px`;
  }

  /** @override @param {CanvasRenderingContext2D} pen */
  draw(pen) {
    const { scrollTop, clientHeight } = this.scroller;
    this.rows.forEach((row, depth) => {
      const y = FLAME_MARGIN + depth * ROW_HEIGHT - scrollTop;
      if (y > -ROW_HEIGHT && y < clientHeight)
        for (const { frame, x, width } of row) this.drawFrame(pen, frame, x, y, width);
    });
  }

  /** @override */
  captionText() {
    if (this.current) return [this.sentence(this.current)];
    if (isCounting(this.focus.data)) return [`${COUNTING}.`];
    if (!this.hasTimes) return ["These calls have no times, so widths are numbers of calls."];
    if (this.kind !== "difference") return [FLAME_CAPTIONS[this.kind]];
    const { palette, data } = this.focus;
    return [
      FLAME_CAPTIONS.difference,
      swatch(palette.ofChange(1, 3)),
      "Slower\u2003",
      swatch(palette.ofChange(3, 1)),
      `Faster in ${data.traces[1].path}`,
    ];
  }

  /**
   * @param {CanvasRenderingContext2D} pen @param {Frame} frame
   * @param {number} x @param {number} y @param {number} width
   */
  drawFrame(pen, frame, x, y, width) {
    const { palette } = this.focus;
    const standsOut = this.focus.standsOut(frame.func) && frame.depth >= this.zoomed.depth;
    const [before, after] = frame.numbers;
    const isDifference = this.kind === "difference";
    const [left, right] = [Math.round(x), Math.round(x + width)];
    pen.globalAlpha = standsOut ? 1 : FADED;
    pen.fillStyle = isDifference
      ? palette.ofChange(before.total, after.total)
      : (palette.functions[frame.func] ?? palette.neutral);
    pen.fillRect(left, y, Math.max(1, right - left - 1), ROW_HEIGHT - 1);
    pen.globalAlpha = standsOut ? 1 : 2 * FADED;
    pen.fillStyle = pen.strokeStyle = palette.ink;
    const figure = isDifference
      ? formatChange(after.total - before.total, formatDuration)
      : formatDuration(before.total);
    const whose =
      this.kind === "bottom-up" && frame.depth > 1 ? ` in ${this.nameOf(outermostOf(frame))}` : "";
    const label = `${this.nameOf(frame)}\u2003${figure}${whose}`;
    const fits = this.hasTimes && width > 80 && pen.measureText(label).width + 8 < width;
    drawLabel(pen, fits ? label : this.nameOf(frame), left, y, width);
    pen.globalAlpha = 1;
    if (frame === this.current) pen.strokeRect(left - 0.5, y - 0.5, right - left, ROW_HEIGHT);
  }

  /** @param {Frame} frame */
  nameOf(frame) {
    const { functions, traces } = this.focus.data;
    return functions[frame.func]?.name ?? (frame.parent ? "(merged or hidden callees)" : traces[0].program);
  }

  /** @override @param {number} x @param {number} y */
  itemAt(x, y) {
    const row = this.rows[Math.floor((y + this.scroller.scrollTop - FLAME_MARGIN) / ROW_HEIGHT)];
    return row?.find((box) => x >= box.x && x < box.x + box.width)?.frame;
  }

  /** @override @param {Frame} frame */
  functionOf(frame) {
    return frame.func;
  }

  /** @override @param {Frame} frame @returns {Description} */
  describe(frame) {
    const [before, after] = frame.numbers;
    const title = this.nameOf(frame);
    /** @param {keyof Numbers} key @param {(value: number) => string} format */
    const show = (key, format) => {
      if ((key !== "total" && frame.func === NO_FUNCTION) || (key !== "calls" && !this.hasTimes)) return "";
      if (this.kind !== "difference") return format(before[key]);
      const change = formatChange(after[key] - before[key], format);
      return `${format(before[key])} → ${format(after[key])} (${change})`;
    };
    const share = this.kind === "difference" ? "" : formatShare(this.weight(frame), this.weight(this.root));
    const [total, calls] = [show("total", formatDuration), show("calls", formatCount)];
    if (this.kind !== "bottom-up")
      return {
        title,
        facts: [
          ["Total", total],
          ["Self", show("self", formatDuration)],
          ["Calls", calls],
          ["Share", share],
        ],
      };
    const how = frame.depth === 2 ? "called from" : "called by way of";
    return {
      title: frame.depth > 1 ? `${this.nameOf(outermostOf(frame))}, when ${how} ${title}` : title,
      facts: [
        ["Self", total],
        ["Calls", calls],
        ["Share", share],
      ],
    };
  }

  /** @override @param {Frame | undefined} frame */
  zoomTo(frame) {
    this.zoomed = frame ?? this.root;
    this.invalidate();
  }

  /** Zooms in by at least one level, and by more past callees that are as wide. @param {Frame | undefined} goal */
  zoomTowards(goal) {
    const path = pathTo(goal ?? this.zoomed);
    if (path[this.zoomed.depth] !== this.zoomed) return;
    this.zoomTo(
      path.slice(this.zoomed.depth).find((frame) => this.weight(frame) < 0.8 * this.weight(this.zoomed)) ??
        path.at(-1),
    );
  }

  zoomOut() {
    this.zoomTo(pathTo(this.zoomed).findLast((frame) => 0.8 * this.weight(frame) > this.weight(this.zoomed)));
  }

  /** Zooming goes in steps here, so a pinch adds up. @override @param {number} factor @param {number} x */
  pinch(factor, x) {
    this.pinched *= factor;
    if (Math.abs(Math.log2(this.pinched)) < 0.5) return;
    const under = this.rows.flat().findLast((box) => x >= box.x && x < box.x + box.width);
    if (this.pinched > 1) this.zoomTowards(under?.frame);
    else this.zoomOut();
    this.pinched = 1;
  }

  /**
   * The widest first. From the bottom up a function has one frame that is its own.
   * @param {(func: number) => boolean} isWanted
   */
  findFrames(isWanted) {
    const frames = [...this.root.children];
    if (this.kind !== "bottom-up")
      for (const frame of frames) for (const child of frame.children) frames.push(child);
    return frames
      .filter((frame) => isWanted(frame.func) && this.weight(frame) > 0)
      .sort((a, b) => this.weight(b) - this.weight(a));
  }

  /** @override */
  matches() {
    return this.findFrames((func) => this.focus.search.functions[func]);
  }

  /** @override */
  countMatches() {
    return this.kind === "bottom-up"
      ? super.countMatches("function", "functions")
      : super.countMatches("path", "paths");
  }

  /** @override @param {number} func */
  itemsOf(func) {
    return this.findFrames((other) => other === func);
  }

  /** @override @param {Frame | undefined} frame */
  goTo(frame, enlarges = false) {
    if (!frame) return;
    this.select(frame);
    if (pathTo(frame)[this.zoomed.depth] !== this.zoomed) this.zoomTo(enlarges ? undefined : frame);
    const width = (this.weight(frame) / this.weight(this.zoomed)) * this.width;
    if (enlarges && width < 2) this.zoomTo(frame);
    this.scrollToRow(frame.depth * ROW_HEIGHT, Infinity);
  }

  /** @param {string} key */
  neighbour(key) {
    const frame = this.current;
    if (!frame) return this.startingPoint ?? this.zoomed;
    if (key === "ArrowUp") return frame.parent;
    if (key === "ArrowDown") return this.children(frame)[0];
    const siblings = frame.parent ? this.children(frame.parent) : [];
    return siblings[siblings.indexOf(frame) + (key === "ArrowLeft" ? -1 : 1)];
  }

  /** @override @param {string} key */
  press(key) {
    if (key.startsWith("Arrow")) this.goTo(this.neighbour(key));
    else if ("w+=".includes(key)) this.zoomTowards(this.startingPoint ?? this.rows.at(-1)?.[0].frame);
    else if ("s-".includes(key)) this.zoomOut();
    else if (key === "Enter") {
      this.goTo(this.startingPoint);
      this.zoomTo(this.current);
    } else if (key === "0") this.zoomTo(undefined);
    else return false;
    return true;
  }

  /** A frame is named by the functions on the way to it. @override @param {URLSearchParams} fields */
  save(fields) {
    const nameOf = (/** @type {Frame} */ frame) =>
      pathTo(frame)
        .map(({ func }) => func + 1)
        .join(".");
    if (this.zoomed !== this.root) fields.set("zoom", nameOf(this.zoomed));
    if (this.current) fields.set("frame", nameOf(this.current));
  }

  /** @override @param {URLSearchParams} fields */
  restore(fields) {
    const find = (/** @type {string} */ name) =>
      fields.has(name) ? this.frameAt(numbersIn(fields, name).map((number) => number - 1)) : undefined;
    this.zoomTo(find("zoom"));
    this.selected = find("frame");
    this.scrollToRow((this.current ?? this.zoomed).depth * ROW_HEIGHT, Infinity);
  }
}
