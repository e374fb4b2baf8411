const SHORTEST_VIEW = 20;

/** Each thread's calls over time. @extends {Chart<Span>} */
class Timeline extends Chart {
  /** @param {HTMLElement} section @param {Focus} focus */
  constructor(section, focus) {
    super(section, focus, "Timeline");
    this.tracks = focus.tracks;
    const [first, last] = this.findEnds();
    this.first = first;
    this.last = last;
    this.from = this.first;
    this.to = this.first + Math.max(this.last - this.first, SHORTEST_VIEW);
    /** How far it is scrolled. Unlike the element, this still knows when it is hidden. */
    this.top = 0;
    /** @type {number[]} The place of the selection, while the calls that are loaded lack it. */
    this.awaited = [];
    this.onMove = () => {};
    this.layOut();
    this.canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
  }

  findEnds() {
    const { status } = this.focus.data;
    if (status) return [status.start, status.end];
    const last = this.tracks.reduce((time, { heading }) => Math.max(time, heading.end(0)), 0);
    return [this.tracks.reduce((time, { heading }) => Math.min(time, heading.start(0)), last), last];
  }

  /** After `Focus.replaceData`. A view that reaches the end of a growing trace stays at its end. */
  takeTracks() {
    const place = this.selected ? placeOf(this.selected) : this.awaited;
    const [first, last, length] = [this.first, this.last, this.to - this.from];
    this.tracks = this.focus.tracks;
    [this.first, this.last] = this.findEnds();
    this.selectPlace(place);
    if (this.first === first && this.last === last) return;
    if (length >= last - first) this.zoomTo(undefined);
    else this.show(this.to >= last ? this.last : this.from, length);
  }

  /** @param {number[]} place */
  selectPlace(place) {
    this.selected = spanAtPlace(place, this.tracks);
    this.awaited = this.selected ? [] : place;
  }

  /** @override @param {Span | undefined} span */
  select(span) {
    this.awaited = [];
    super.select(span);
  }

  /** @override */
  layOut() {
    let y = RULER_HEIGHT;
    for (const track of this.tracks) {
      track.y = y;
      y = track.bottom;
    }
    this.content.style.height = `${y}px`;
  }

  /** @param {number} from @param {number} length */
  show(from, length) {
    const shown = Math.max(Math.min(length, this.last - this.first), SHORTEST_VIEW);
    this.from = Math.max(this.first, Math.min(from, this.last - shown));
    this.to = this.from + shown;
    // As the address has them, unless the difference could be seen.
    if (shown > this.width) [this.from, this.to] = [Math.round(this.from), Math.round(this.to)];
    this.onMove();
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
    else {
      // A pinch on a touchpad comes as small turns with Ctrl.
      const turn = event.ctrlKey ? Math.max(-120, Math.min(4 * event.deltaY, 120)) : event.deltaY;
      this.zoom(Math.exp((unit * turn) / 400), event.offsetX / this.width);
    }
  }

  /** @override @param {number} right @param {number} down */
  drag(right, down) {
    super.drag(right, down);
    this.pan(-right);
  }

  /** @override @param {number} factor @param {number} x */
  pinch(factor, x) {
    this.zoom(1 / factor, x / this.width);
  }

  /** @override @param {MouseEvent} event */
  click(event) {
    const y = event.offsetY + this.scroller.scrollTop;
    const track = this.tracks.find((track) => y >= track.y && y < track.y + HEADING_HEIGHT);
    if (!track || event.offsetY < RULER_HEIGHT || this.itemUnder(event)) return super.click(event);
    track.isFolded = !track.isFolded;
    this.invalidate();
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
  functionOf({ lane, index }) {
    return lane.func(index);
  }

  /** @override @param {Span} span */
  describe({ lane, index }) {
    return lane.describe(index);
  }

  /** @override @param {Span | undefined} span */
  goTo(span, enlarges = false) {
    if (!span) return;
    span.lane.track.isFolded = false;
    this.select(span);
    this.scrollTo(span);
    const length = this.to - this.from;
    if (enlarges && durationOf(span) > 0 && (durationOf(span) / length) * this.width < 2) this.zoomTo(span);
    else if (startOf(span) > this.to || startOf(span) + durationOf(span) < this.from)
      this.show(startOf(span) - length / 3, length);
  }

  /** @param {Span} span */
  scrollTo({ lane }) {
    this.layOut();
    this.scrollToRow(lane.y, lane.track.bottom, RULER_HEIGHT + Math.min(lane.offset, HEADING_HEIGHT + 2));
  }

  /** @override */
  matches() {
    return this.focus.search.spans;
  }

  /** @override */
  countMatches() {
    return super.countMatches() + this.focus.search.caveat();
  }

  /** @override @param {number} func */
  itemsOf(func) {
    return this.tracks
      .flatMap((track) => track.findSpans((lane, index) => lane.func(index) === func))
      .sort(byStart);
  }

  /** Not the longest span: a call that was inherited or has no exit doesn't count. @param {number} func */
  slowestCall(func) {
    const slowest = metricOf(this.focus.data.functions[func], "total_max_ns");
    return this.itemsOf(func).find((span) => durationOf(span) === slowest);
  }

  /** The call beside, above or below the selection. Rows go on from thread to thread. @param {string} key */
  neighbour(key) {
    const rows = this.tracks
      .flatMap((track) => [...track.plots, ...track.calls])
      .filter((lane) => lane.length);
    if (!this.current) return this.startingPoint ?? rows[0]?.near(this.from, Infinity);
    const { lane, index } = this.current;
    const sideways = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (sideways)
      return index + sideways >= 0 && index + sideways < lane.length
        ? lane.span(index + sideways)
        : undefined;
    const row =
      key === "ArrowUp"
        ? rows.findLast((row) => this.isAbove(row, lane))
        : rows.find((row) => this.isAbove(lane, row));
    return row?.near(lane.start(index) + durationOf(this.current) / 2, Infinity);
  }

  /** Whether their tracks are folded or not. @param {Lane} a @param {Lane} b */
  isAbove(a, b) {
    return a.track === b.track ? a.offset < b.offset : a.track.y < b.track.y;
  }

  /** @override @param {string} key */
  press(key) {
    if (key.startsWith("Arrow")) this.goTo(this.neighbour(key));
    else if ("w+=".includes(key)) this.zoom(2 / 3, this.pivot());
    else if ("s-".includes(key)) this.zoom(3 / 2, this.pivot());
    else if ("ad".includes(key)) this.pan((key === "a" ? -1 : 1) * (this.width / 5));
    else if (key === "Enter") {
      this.goTo(this.startingPoint);
      this.zoomTo(this.current);
    } else if (key === "0") this.zoomTo(undefined);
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

  /** @override @param {URLSearchParams} fields */
  save(fields) {
    if (this.to - this.from < this.last - this.first) {
      fields.set("from", `${Math.round(this.from)}`);
      fields.set("to", `${Math.round(this.to)}`);
    }
    const toggled = [...this.tracks.keys()].filter(
      (at) => this.tracks[at].isFolded !== this.tracks[at].startsFolded,
    );
    if (toggled.length > 0) fields.set("fold", toggled.join("."));
    const place = this.current
      ? placeOf(this.current)
      : this.focus.picked === NO_FUNCTION
        ? []
        : this.awaited;
    if (place.length > 0) fields.set("call", place.join("."));
    else if (this.top > 0) fields.set("scroll", `${Math.round(this.top)}`);
  }

  /** @override @param {URLSearchParams} fields */
  restore(fields) {
    const [[from], [to], toggled, place, [top]] = ["from", "to", "fold", "call", "scroll"].map((name) =>
      numbersIn(fields, name),
    );
    if (to > from) this.show(from, to - from);
    else this.zoomTo(undefined);
    this.tracks.forEach((track, at) => (track.isFolded = track.startsFolded !== toggled.includes(at)));
    this.selectPlace(place);
    const wanted = (this.top = top ?? 0);
    this.pendingScroll = () => (this.scroller.scrollTop = wanted);
    if (this.current) this.scrollTo(this.current);
  }

  /** @override */
  captionText() {
    const shown = this.current
      ? this.sentence(this.current)
      : `Showing ${formatDuration(this.to - this.from)}`;
    const { mergedCalls, droppedCalls } = this.focus.data.timeline;
    if (this.last === this.first) return [this.current ? shown : "These calls have no times."];
    const cause = offerCause(this);
    if (cause.length > 0) return [shown, ...cause];
    if (this.focus.data.status) return [shown, this.current ? "" : `. ${describeLoaded(this)}`];
    if (mergedCalls + droppedCalls === 0)
      return [shown, this.current ? "" : `. Every ${kindOfCall(this.focus.data)} is here.`];
    return [`${shown}. `, ...new CloserLook(this, this.from + this.pivot() * (this.to - this.from)).offer()];
  }

  /** @override @param {CanvasRenderingContext2D} pen */
  draw(pen) {
    this.top = this.scroller.scrollTop;
    new TimelinePainter(pen, this).paint();
  }
}
