/** Draws the timeline once. */
class TimelinePainter {
  /** @param {CanvasRenderingContext2D} pen @param {Timeline} timeline */
  constructor(pen, timeline) {
    this.pen = pen;
    this.timeline = timeline;
    this.focus = timeline.focus;
    this.palette = timeline.focus.palette;
    this.functions = timeline.focus.data.functions;
    this.width = timeline.width;
    this.top = timeline.scroller.scrollTop;
    this.bottom = this.top + timeline.scroller.clientHeight;
    this.from = timeline.from;
    this.to = timeline.to;
    this.scale = this.width / (this.to - this.from);
    this.hatching = this.makeHatching();
  }

  /** Far off the canvas, coordinates lose their precision. @param {number} time */
  x(time) {
    return Math.max(-10, Math.min((time - this.from) * this.scale, this.width + 10));
  }

  paint() {
    this.pen.translate(0, -this.top);
    const ticks = this.ticks();
    this.pen.fillStyle = this.palette.panel;
    for (const time of ticks.times)
      this.pen.fillRect(Math.round(this.x(time)), this.top, 1, this.bottom - this.top);
    for (const track of this.timeline.tracks)
      if (track.bottom > this.top && track.y < this.bottom) this.track(track);
    if (this.timeline.current) this.outline(this.timeline.current);
    if (this.timeline.current) this.cause(this.timeline.current);
    this.culled();
    this.ruler(ticks);
  }

  ticks() {
    const least = Math.max(1, 110 / this.scale);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const times = [];
    for (let tick = Math.ceil(this.from / step); tick * step <= this.to; tick++) times.push(tick * step);
    return { step, times };
  }

  /** @param {{step: number, times: number[]}} ticks */
  ruler({ step, times }) {
    const { pen, palette, top } = this;
    pen.fillStyle = palette.paper;
    pen.fillRect(0, top, this.width, RULER_HEIGHT);
    for (const time of times) {
      pen.fillStyle = palette.rule;
      pen.fillRect(Math.round(this.x(time)), top + 5, 1, RULER_HEIGHT - 5);
      pen.fillStyle = palette.faint;
      const [label, x] = [formatInstant(time, step, this.to), this.x(time) + 5];
      if (x + pen.measureText(label).width < this.width) pen.fillText(label, x, top + RULER_HEIGHT / 2 + 1);
    }
    const { first, last } = this.timeline;
    if (this.to - this.from >= last - first) return;
    const share = this.width / (last - first);
    pen.fillStyle = palette.accent;
    pen.fillRect(
      Math.min((this.from - first) * share, this.width - 4),
      top,
      Math.max(4, (this.to - this.from) * share),
      3,
    );
  }

  /** @param {Track} track */
  track(track) {
    const { pen, palette } = this;
    pen.fillStyle = this.focus.search.found.has(track.heading.span(0)) ? palette.picked : palette.panel;
    pen.fillRect(0, track.y, this.width, HEADING_HEIGHT);
    pen.fillStyle = palette.rule;
    pen.fillRect(0, track.y, this.width, 1);
    const title = `${track.isFolded ? "▸" : "▾"}  ${track.title}${track.hasCrashed ? `: ${track.death}` : ""}`;
    const titleEnd = 20 + pen.measureText(title).width;
    this.marks(track, titleEnd);
    pen.fillStyle = track.hasCrashed ? palette.worse : palette.ink;
    pen.fillText(title, 14, track.y + HEADING_HEIGHT / 2 + 1);
    if (track.isFolded) return;
    const isInSight = (/** @type {Lane} */ { y }) => y + PLOT_HEIGHT >= this.top && y <= this.bottom;
    for (const plot of track.plots.filter(isInSight)) this.plot(plot);
    for (const lane of [...track.bursts.filter(isInSight), ...track.calls.filter(isInSight)]) {
      this.row(lane, false);
      this.row(lane, true);
    }
  }

  /**
   * Draws each pixel once, however many calls share it.
   * @param {CallLane | BurstLane} lane @param {boolean} standingOut
   */
  row(lane, standingOut) {
    let drawnTo = -Infinity;
    for (
      let index = lane.firstFrom(this.from);
      index < lane.length && lane.start(index) <= this.to;
      index++
    ) {
      if (this.focus.callStandsOut(lane, index) !== standingOut) continue;
      const start = Math.round(this.x(lane.start(index)));
      const [left, right] = [
        Math.max(start, drawnTo),
        Math.max(Math.round(this.x(lane.end(index))), start + 1),
      ];
      this.pen.globalAlpha = standingOut ? 1 : FADED;
      if (right > drawnTo) this.box(lane, index, left, right - left);
      if (lane instanceof CallLane && lane.remarks[index]) this.corners(lane, index, start, right);
      drawnTo = Math.max(drawnTo, right);
    }
    this.pen.globalAlpha = 1;
  }

  /** @param {CallLane | BurstLane} lane @param {number} index @param {number} left @param {number} width */
  box(lane, index, left, width) {
    const { pen, palette } = this;
    const func = lane.func(index);
    const { name, kind, meaning } = this.functions[func];
    const isBurst = lane instanceof BurstLane && lane.calls(index) > 1;
    const solid = width > 3 ? width - 1 : width;
    // A burst is as tall as it is busy.
    const busy = isBurst ? lane.busyTime(index) / Math.max(1, lane.end(index) - lane.start(index)) : 1;
    const height = Math.max(3, Math.round((ROW_HEIGHT - 1) * busy));
    pen.fillStyle = palette.functions[func];
    // Anything may have run in a gap, so it covers the rows beneath it too.
    const beneath = kind === "gap" && !isBurst ? lane.track.bottom - 7 - lane.y - height : 0;
    pen.fillRect(left, lane.y, solid, height + beneath);
    if ((meaning && kind !== "mark") || (isBurst && width > 3)) {
      pen.fillStyle = this.hatching;
      pen.fillRect(left, lane.y, solid, height + beneath);
    }
    if (width < 26) return;
    const label = isBurst
      ? formatCount(lane.calls(index), "call")
      : name + (lane instanceof CallLane ? lane.valueText(index) : "");
    if (pen.globalAlpha < 1) pen.globalAlpha = 2 * FADED;
    pen.fillStyle = palette.ink;
    const hidden = Math.max(0, -left);
    drawLabel(pen, label, left + hidden, lane.y, width - hidden);
  }

  /**
   * At the start of a call that was entered earlier, and at the end of one that didn't return.
   * @param {CallLane} lane @param {number} index @param {number} left @param {number} x Its right edge.
   */
  corners(lane, index, left, x) {
    const { opening, ending } = lane.remark(index);
    const { y, track } = lane;
    if (opening === "entered earlier")
      this.polygon(this.palette.faint, [
        [left, y],
        [left, y + 8],
        [left + 8, y],
      ]);
    if (!ending) return;
    const isBad = ending === "unwound" || (track.hasCrashed && ending === track.death);
    this.polygon(isBad ? this.palette.worse : this.palette.faint, [
      [x, y],
      [x, y + 8],
      [x - 8, y],
    ]);
  }

  /** @param {Track} track @param {number} titleEnd */
  marks(track, titleEnd) {
    const y = track.y + HEADING_HEIGHT / 2 + 1;
    let [drawnTo, wasStandingOut] = [-Infinity, false];
    track.marks.forEach((mark, index) => {
      const x = this.x(startOf(mark));
      const standsOut = this.focus.callStandsOut(mark.lane, mark.index);
      if (x < drawnTo && standsOut <= wasStandingOut) return;
      [drawnTo, wasStandingOut] = [x + 3, standsOut];
      this.pen.globalAlpha = standsOut && x > titleEnd ? 1 : FADED;
      this.polygon(this.palette.accent, [
        [x, y - 5],
        [x + 5, y],
        [x, y + 5],
        [x - 5, y],
      ]);
      // The next few are often at the same spot, and then aren't drawn.
      const others = track.marks.slice(index + 1, index + 8).map((other) => this.x(startOf(other)));
      const next =
        others.find((other) => other >= drawnTo) ?? (index + 8 < track.marks.length ? x : this.width);
      const { values } = /** @type {CallLane} */ (mark.lane).remark(mark.index);
      const { name } = this.functions[mark.lane.func(mark.index)];
      const label = name === "mark" && values ? values : `${name} ${values}`.trim();
      if (x > titleEnd) drawLabel(this.pen, label, x + 4, y - ROW_HEIGHT / 2, next - x - 6);
    });
    this.pen.globalAlpha = 1;
  }

  /** Each column of pixels spans all the values that the counter had there. @param {Plot} plot */
  plot(plot) {
    const { pen, palette } = this;
    const [floor, ceiling] = [Math.min(0, Number(plot.least)), Math.max(0, Number(plot.most))];
    const level = (/** @type {number} */ value) =>
      Math.round(plot.y + PLOT_HEIGHT - 1 - ((PLOT_HEIGHT - 5) * (value - floor)) / (ceiling - floor || 1));
    pen.fillStyle = palette.accent;
    let next = plot.firstFrom(this.from);
    for (let x = 0; x < this.width; x++) {
      const end = this.from + (x + 1) / this.scale;
      const held = next > 0 ? Number(plot.step(next - 1).value) : NaN;
      let [least, most] = next > 0 ? [held, held] : [Infinity, -Infinity];
      for (; next < plot.length && plot.start(next) <= end; next++) {
        const step = plot.step(next);
        [least, most] = [Math.min(least, Number(step.least)), Math.max(most, Number(step.most))];
        if (plot.end(next) > end) break;
      }
      if (least > most) continue;
      const [top, bottom] = [level(Math.max(most, 0)), level(Math.min(least, 0))];
      pen.globalAlpha = FADED / 2;
      pen.fillRect(x, top, 1, bottom - top);
      pen.globalAlpha = 2 * FADED;
      pen.fillRect(x, level(most), 1, level(least) - level(most) + 1);
    }
    pen.globalAlpha = 0.8;
    pen.fillStyle = palette.paper;
    pen.fillRect(11, plot.y + 4, pen.measureText(plot.title).width + 6, 13);
    pen.globalAlpha = 1;
    pen.fillStyle = palette.ink;
    pen.fillText(plot.title, 14, plot.y + 11);
  }

  culled() {
    const { pen, palette } = this;
    const visible = this.focus.data.timeline.culled.filter(
      ({ time }) => time >= this.from && time <= this.to,
    );
    visible.forEach(({ name, time }, index) => {
      const x = Math.round(this.x(time));
      pen.fillStyle = palette.caution;
      for (let y = this.top; y < this.bottom; y += 8) pen.fillRect(x, y, 1, 4);
      const y = this.bottom - (visible.length - index) * ROW_HEIGHT;
      if (visible.length - index > 5) return;
      const label = `${name} is culled from here on`;
      const width = Math.min(pen.measureText(label).width + 9, 400);
      pen.fillStyle = palette.paper;
      pen.fillRect(x + 1, y, width, ROW_HEIGHT);
      pen.fillStyle = palette.caution;
      drawLabel(pen, label, x + 1, y, width);
    });
  }

  /** @param {Span} span */
  outline({ lane, index }) {
    if (lane.track.isFolded) return;
    const left = Math.round(this.x(lane.start(index)));
    const height = lane instanceof Plot ? PLOT_HEIGHT : lane instanceof Heading ? HEADING_HEIGHT : ROW_HEIGHT;
    this.pen.strokeStyle = this.palette.ink;
    this.pen.strokeRect(
      left - 0.5,
      lane.y - 0.5,
      Math.max(2, Math.round(this.x(lane.end(index))) - left),
      height,
    );
  }

  /** Tints the time in which another thread kept a call waiting, and draws an arrow from there. @param {Span} span */
  cause(span) {
    const cause = causeOf(span, this.timeline.tracks);
    if (!cause || span.lane.track.isFolded) return;
    const { pen, palette } = this;
    const { track } = cause;
    const [left, right] = [this.x(cause.start), this.x(cause.end)];
    pen.fillStyle = pen.strokeStyle = palette.accent;
    pen.globalAlpha = FADED / 2;
    pen.fillRect(left, track.y, Math.max(2, right - left), track.bottom - track.y);
    pen.globalAlpha = 1;
    const down = track.y < span.lane.y ? 1 : -1;
    const [x, y] = [this.x(span.lane.end(span.index)), span.lane.y + (down > 0 ? 0 : ROW_HEIGHT)];
    pen.beginPath();
    pen.moveTo(right, down > 0 ? track.bottom : track.y);
    pen.lineTo(x, y);
    pen.stroke();
    this.polygon(palette.accent, [
      [x, y],
      [x - 4, y - 7 * down],
      [x + 4, y - 7 * down],
    ]);
  }

  /** @param {string} color @param {number[][]} corners */
  polygon(color, corners) {
    this.pen.fillStyle = color;
    this.pen.beginPath();
    for (const [x, y] of corners) this.pen.lineTo(x, y);
    this.pen.fill();
  }

  makeHatching() {
    const tile = Object.assign(element("canvas"), { width: 6, height: 6 });
    const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
    pen.fillStyle = this.palette.paper;
    pen.globalAlpha = 0.7;
    for (let x = 0; x < 6; x++) pen.fillRect(x, 5 - x, 1, 1);
    return /** @type {CanvasPattern} */ (this.pen.createPattern(tile, "repeat"));
  }
}
