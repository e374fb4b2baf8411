/** @typedef {"top-down" | "bottom-up" | "difference"} FlameKind */

const FLAME_MARGIN = 8;
const FLAME_CAPTIONS = {
  "top-down": "Each function is above those that it calls, and as wide as its total time.",
  "bottom-up": "Each function is as wide as its self time, and above its callers.",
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
    this.hasTimes = root.numbers.some(({ total }) => total > 0);
    /** @type {{frame: Frame, x: number, width: number}[][]} By depth, as last drawn. */
    this.rows = [];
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
    this.layOut();
    const { scrollTop, clientHeight } = this.scroller;
    this.rows.forEach((row, depth) => {
      const y = FLAME_MARGIN + depth * ROW_HEIGHT - scrollTop;
      if (y > -ROW_HEIGHT && y < clientHeight)
        for (const { frame, x, width } of row) this.drawFrame(pen, frame, x, y, width);
    });
    this.caption.replaceChildren(...(this.current ? [this.sentence(this.current)] : this.legend()));
  }

  legend() {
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
    const label = `${this.nameOf(frame)}\u2003${figure}`;
    const fits = this.hasTimes && width > 80 && pen.measureText(label).width + 8 < width;
    drawLabel(pen, fits ? label : this.nameOf(frame), left, y, width);
    pen.globalAlpha = 1;
    if (frame === this.current) pen.strokeRect(left - 0.5, y - 0.5, right - left, ROW_HEIGHT);
  }

  /** @param {Frame} frame */
  nameOf(frame) {
    const { functions, traces } = this.focus.data;
    return functions[frame.func]?.name ?? (frame.parent ? "(merged callees)" : traces[0].program);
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
    let callee = frame;
    while (callee.parent?.parent) callee = callee.parent;
    return {
      title,
      facts: [
        ["Calling", callee === frame ? "" : this.nameOf(callee)],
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

  /** @param {string} key */
  neighbour(key) {
    const frame = this.current;
    if (!frame) return this.zoomed;
    if (key === "ArrowUp") return frame.parent;
    if (key === "ArrowDown") return this.children(frame)[0];
    const siblings = frame.parent ? this.children(frame.parent) : [];
    return siblings[siblings.indexOf(frame) + (key === "ArrowLeft" ? -1 : 1)];
  }

  /** @override @param {string} key */
  press(key) {
    if (key === "Enter" || key === "0") this.zoomTo(key === "Enter" ? this.current : undefined);
    if (!key.startsWith("Arrow")) return key === "Enter" || key === "0";
    const frame = this.neighbour(key);
    if (!frame) return true;
    this.select(frame);
    if (frame.depth <= this.zoomed.depth) this.zoomTo(frame);
    this.scrollToRow(frame.depth * ROW_HEIGHT);
    return true;
  }
}
