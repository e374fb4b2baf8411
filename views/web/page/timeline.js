const SHORTEST_VIEW = 20;

/** Each thread's calls over time. @extends {Chart<Span>} */
class Timeline extends Chart {
  /** @param {HTMLElement} section @param {Focus} focus */
  constructor(section, focus) {
    super(section, focus, "Timeline");
    this.tracks = focus.data.timeline.threads.map((thread) => new Track(thread, focus.data.functions));
    const outermost = this.tracks
      .flatMap((track) => [track.calls[0], track.bursts[0]])
      .filter((spans) => spans.length);
    this.last = Math.max(0, ...outermost.map((spans) => spans.end(spans.length - 1)));
    this.first = Math.min(this.last, ...outermost.map((spans) => spans.start(0)));
    this.from = this.first;
    this.to = this.first + Math.max(this.last - this.first, SHORTEST_VIEW);
    this.draggedPixels = 0;
    this.layOut();
    this.canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    this.canvas.addEventListener("pointerdown", (event) => this.startDrag(event));
  }

  layOut() {
    let y = RULER_HEIGHT;
    for (const track of this.tracks) {
      track.y = y;
      y = track.bottom;
    }
    this.content.style.height = `${y}px`;
    this.invalidate();
  }

  /** @param {number} from @param {number} length */
  show(from, length) {
    const shown = Math.max(Math.min(length, this.last - this.first), SHORTEST_VIEW);
    this.from = Math.max(this.first, Math.min(from, this.last - shown));
    this.to = this.from + shown;
    this.invalidate();
  }

  /** @param {number} factor @param {number} pivot The share of the width that stays put. */
  zoom(factor, pivot) {
    const length = this.to - this.from;
    const zoomed = Math.max(length * factor, SHORTEST_VIEW);
    this.show(this.from + pivot * (length - zoomed), zoomed);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.from + (pixels / this.width) * (this.to - this.from), this.to - this.from);
  }

  /** @override @param {Span | undefined} span */
  zoomTo(span) {
    if (!span) return this.show(this.first, Infinity);
    const margin = Math.max(durationOf(span) / 10, 100);
    this.show(startOf(span) - margin, durationOf(span) + 2 * margin);
  }

  /** @param {WheelEvent} event */
  turnWheel(event) {
    event.preventDefault();
    part("#tooltip").hidden = true;
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : ROW_HEIGHT;
    if (event.shiftKey) this.scroller.scrollTop += unit * (event.deltaY || event.deltaX);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(unit * event.deltaX);
    else this.zoom(Math.exp((unit * event.deltaY) / 400), event.offsetX / this.width);
  }

  /** @param {PointerEvent} start */
  startDrag(start) {
    let previous = start;
    this.draggedPixels = 0;
    this.canvas.setPointerCapture(start.pointerId);
    this.canvas.onlostpointercapture = () => (this.canvas.onpointermove = null);
    this.canvas.onpointermove = (event) => {
      const [right, down] = [event.clientX - previous.clientX, event.clientY - previous.clientY];
      previous = event;
      this.draggedPixels += Math.abs(right) + Math.abs(down);
      this.scroller.scrollTop -= down;
      this.pan(-right);
    };
  }

  /** @override @param {MouseEvent} event */
  click(event) {
    if (this.draggedPixels > 4) return;
    const y = event.offsetY + this.scroller.scrollTop;
    const heading = this.tracks.find((track) => y >= track.y && y < track.y + THREAD_HEIGHT);
    if (!heading || this.itemUnder(event)) return super.click(event);
    heading.isFolded = !heading.isFolded;
    this.layOut();
  }

  /** @override @param {number} x @param {number} y */
  itemAt(x, y) {
    if (y < RULER_HEIGHT) return undefined;
    const inContent = y + this.scroller.scrollTop;
    const pixel = (this.to - this.from) / this.width;
    return this.tracks
      .find((track) => inContent < track.bottom)
      ?.spanAt(this.from + x * pixel, inContent, 3 * pixel);
  }

  /** @override @param {Span} span */
  functionOf({ spans, index }) {
    return spans.func(index);
  }

  /** @override @param {Span} span @returns {Description} */
  describe(span) {
    const { spans, index } = span;
    const { name, kind } = this.focus.data.functions[spans.func(index)];
    const start = formatInstant(startOf(span), 1);
    const ownTime = formatDuration(spans.ownTime(index));
    if (spans.calls(index) > 1)
      return {
        title: `${formatCount(spans.calls(index), "call")}, merged`,
        facts: [
          ["Such as", name],
          ["Time in them", ownTime],
          ["Over", formatDuration(durationOf(span))],
          ["Start", start],
        ],
      };
    const { opening, ending, values, result } = spans.remark(index);
    if (kind === "mark" || kind === "counter")
      return {
        title: name,
        facts: [
          ["Value", values],
          ["At", start],
        ],
      };
    const isTimed = ending !== "exit unknown";
    return {
      title: name,
      facts: [
        ["Duration", isTimed ? formatDuration(durationOf(span)) : ""],
        ["Self", isTimed && !spans.areBursts ? ownTime : ""],
        ["Start", start],
        ["Arguments", values],
        ["Result", result],
        ["Note", [opening, ending].filter(Boolean).join(", ")],
      ],
    };
  }

  /** Selects a call, and brings it into sight. @param {Span | undefined} span */
  goTo(span) {
    if (!span) return;
    span.spans.track.isFolded = false;
    this.layOut();
    this.select(span);
    this.scrollToRow(span.spans.y, RULER_HEIGHT + THREAD_HEIGHT + 2);
    const length = this.to - this.from;
    if (startOf(span) > this.to || startOf(span) + durationOf(span) < this.from)
      this.show(startOf(span) - length / 3, length);
  }

  /** @param {number} func */
  slowestCall(func) {
    const calls = this.tracks.flatMap((track) => [...track.findCalls((other) => other === func)]);
    return calls.reduce((a, b) => (durationOf(b) > durationOf(a) ? b : a), calls[0]);
  }

  /**
   * Goes to the next call that the search finds, or else of the picked function.
   * @param {1 | -1} direction
   */
  findNext(direction) {
    const { focus, current } = this;
    const isWanted = (/** @type {number} */ func) =>
      focus.query ? focus.matches[func] : func === focus.picked;
    const calls = this.tracks.flatMap((track) => [...track.findCalls(isWanted)]);
    calls.sort((a, b) => direction * (startOf(a) - startOf(b)));
    const at = calls.findIndex(({ spans, index }) => spans === current?.spans && index === current.index);
    const next = calls[(at + 1) % calls.length];
    this.goTo(next);
    if (next && (durationOf(next) / (this.to - this.from)) * this.width < 2) this.zoomTo(next);
  }

  /** The call beside, above or below the selection. Rows go on from thread to thread. @param {string} key */
  neighbour(key) {
    const rows = this.tracks.flatMap((track) => track.calls).filter((spans) => spans.length);
    if (!this.current) return rows[0]?.near(this.from, Infinity);
    const { spans, index } = this.current;
    const sideways = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (sideways)
      return index + sideways >= 0 && index + sideways < spans.length
        ? { spans, index: index + sideways }
        : undefined;
    const row = key === "ArrowUp" ? rows.findLast(({ y }) => y < spans.y) : rows.find(({ y }) => y > spans.y);
    return row?.near(spans.start(index) + durationOf(this.current) / 2, Infinity);
  }

  /** @override @param {string} key */
  press(key) {
    if (key.startsWith("Arrow")) this.goTo(this.neighbour(key));
    else if ("w+=".includes(key)) this.zoom(2 / 3, this.pivot());
    else if ("s-".includes(key)) this.zoom(3 / 2, this.pivot());
    else if ("ad".includes(key)) this.pan((key === "a" ? -1 : 1) * (this.width / 5));
    else if ("nN".includes(key)) this.findNext(key === "n" ? 1 : -1);
    else if (key === "Enter") this.zoomTo(this.current);
    else if (key === "0") this.zoomTo(undefined);
    else return false;
    return true;
  }

  /** Keys zoom around the selection, if that is in sight. */
  pivot() {
    const share =
      this.current &&
      (startOf(this.current) + durationOf(this.current) / 2 - this.from) / (this.to - this.from);
    return share !== undefined && share >= 0 && share <= 1 ? share : 0.5;
  }

  /** The command for a page that has every call in the middle of the view, and as far out as fits. */
  detailCommand() {
    const { timeline, traces } = this.focus.data;
    const middle = (this.from + this.to) / 2;
    const count = (/** @type {number} */ reach) =>
      this.tracks.reduce((sum, track) => sum + track.countCalls(middle - reach, middle + reach), 0);
    let reach = (this.to - this.from) / 2;
    while (reach > SHORTEST_VIEW && count(reach) > 0.7 * timeline.capacity) reach /= 2;
    const range = [middle - reach, middle + reach].map((time) =>
      formatInstant(time, reach / 50).replace(" ", ""),
    );
    const trace = traces[0].path === "tracer.data" ? "" : ` -d ${traces[0].path}`;
    return `tracer view${trace} -r ${range.join("~")}`;
  }

  /** @override @param {CanvasRenderingContext2D} pen */
  draw(pen) {
    new TimelinePainter(pen, this).paint();
    const { mergedCalls, threshold } = this.focus.data.timeline;
    const shown = this.current
      ? this.sentence(this.current)
      : `Showing ${formatDuration(this.to - this.from)}`;
    const merged = `${formatCount(mergedCalls, "call")} under ${formatDuration(threshold)} are merged`;
    if (this.last === this.first) this.caption.replaceChildren("These calls have no times.");
    else if (mergedCalls === 0)
      this.caption.replaceChildren(shown, this.current ? "" : ". Every call is here.");
    else
      this.caption.replaceChildren(
        `${shown}. ${merged}; to see those here: `,
        element("code", "", this.detailCommand()),
      );
  }
}
