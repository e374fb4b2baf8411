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
    pen.fillStyle = palette.panel;
    pen.fillRect(0, track.y, this.width, THREAD_HEIGHT);
    pen.fillStyle = palette.rule;
    pen.fillRect(0, track.y, this.width, 1);
    const title = `${track.isFolded ? "▸" : "▾"}  ${track.title}`;
    pen.fillStyle = palette.ink;
    pen.fillText(title, 14, track.y + THREAD_HEIGHT / 2 + 1);
    this.marks(track, 20 + pen.measureText(title).width);
    if (track.isFolded) return;
    track.counters.forEach((samples, index) =>
      this.counter(samples, track.y + THREAD_HEIGHT + index * COUNTER_HEIGHT),
    );
    for (const spans of [...track.bursts, ...track.calls]) {
      if (spans.y + ROW_HEIGHT < this.top || spans.y > this.bottom) continue;
      this.row(spans, false);
      this.row(spans, true);
    }
  }

  /** Draws each pixel once, however many calls share it. @param {Spans} spans @param {boolean} standingOut */
  row(spans, standingOut) {
    let drawnTo = -Infinity;
    for (
      let index = spans.firstFrom(this.from);
      index < spans.length && spans.start(index) <= this.to;
      index++
    ) {
      if (this.focus.standsOut(spans.func(index)) !== standingOut) continue;
      const left = Math.max(Math.round(this.x(spans.start(index))), drawnTo);
      const right = Math.max(
        Math.round(this.x(spans.end(index))),
        Math.round(this.x(spans.start(index))) + 1,
      );
      this.pen.globalAlpha = standingOut ? 1 : FADED;
      if (right > drawnTo) this.box(spans, index, left, right - left);
      if (spans.remarks[index]) this.ending(spans.remark(index).ending, right, spans.y);
      drawnTo = Math.max(drawnTo, right);
    }
    this.pen.globalAlpha = 1;
  }

  /** @param {Spans} spans @param {number} index @param {number} left @param {number} width */
  box(spans, index, left, width) {
    const { pen, palette } = this;
    const func = spans.func(index);
    const { name, kind } = this.functions[func];
    const isBurst = spans.calls(index) > 1;
    const solid = width > 3 ? width - 1 : width;
    // A burst is as tall as it is busy.
    const busy = isBurst ? spans.ownTime(index) / Math.max(1, spans.end(index) - spans.start(index)) : 1;
    const height = Math.max(3, Math.round((ROW_HEIGHT - 1) * busy));
    pen.fillStyle = palette.functions[func];
    pen.fillRect(left, spans.y, solid, height);
    if (kind === "schedule" || (isBurst && width > 3)) {
      pen.fillStyle = this.hatching;
      pen.fillRect(left, spans.y, solid, height);
    }
    if (width < 26) return;
    const { values, result } = spans.remark(index);
    const label = name + (values && `(${values})`) + (result && ` = ${result}`);
    if (pen.globalAlpha < 1) pen.globalAlpha = 2 * FADED;
    pen.fillStyle = palette.ink;
    const hidden = Math.max(0, -left);
    drawLabel(
      pen,
      isBurst ? formatCount(spans.calls(index), "call") : label,
      left + hidden,
      spans.y,
      width - hidden,
    );
  }

  /**
   * A corner at the end of a call that didn't return.
   * @param {string} ending @param {number} x @param {number} y
   */
  ending(ending, x, y) {
    if (!ending) return;
    this.polygon(ending === "unwound" ? this.palette.worse : this.palette.faint, [
      [x, y],
      [x, y + 8],
      [x - 8, y],
    ]);
  }

  /** @param {Track} track @param {number} titleEnd */
  marks(track, titleEnd) {
    const y = track.y + THREAD_HEIGHT / 2 + 1;
    let drawnTo = -Infinity;
    track.marks.forEach((mark, index) => {
      const x = this.x(startOf(mark));
      if (x < drawnTo) return;
      drawnTo = x + 3;
      this.polygon(this.palette.accent, [
        [x, y - 5],
        [x + 5, y],
        [x, y + 5],
        [x - 5, y],
      ]);
      const next = index + 1 < track.marks.length ? this.x(startOf(track.marks[index + 1])) : this.width;
      const label = mark.spans.remark(mark.index).values || this.functions[mark.spans.func(mark.index)].name;
      if (x > titleEnd) drawLabel(this.pen, label, x + 4, y - ROW_HEIGHT / 2, next - x - 6);
    });
  }

  /** @param {Span[]} samples @param {number} y */
  counter(samples, y) {
    const { pen, palette } = this;
    const values = samples.map(({ spans, index }) => Number(spans.remark(index).values) || 0);
    const least = values.reduce((a, b) => Math.min(a, b), 0);
    const most = values.reduce((a, b) => Math.max(a, b), 0);
    const base = y + COUNTER_HEIGHT;
    const level = (/** @type {number} */ value) =>
      base - 1 - ((COUNTER_HEIGHT - 5) * (value - least)) / (most - least || 1);
    pen.beginPath();
    pen.moveTo(this.x(startOf(samples[0])), base);
    samples.forEach((sample, index) => {
      pen.lineTo(this.x(startOf(sample)), level(values[index]));
      pen.lineTo(
        index + 1 < samples.length ? this.x(startOf(samples[index + 1])) : this.width,
        level(values[index]),
      );
    });
    pen.lineTo(this.width, base);
    pen.fillStyle = palette.accent;
    pen.globalAlpha = FADED;
    pen.fill();
    pen.globalAlpha = 1;
    pen.fillStyle = palette.ink;
    const { name } = this.functions[samples[0].spans.func(samples[0].index)];
    pen.fillText(
      `${name.replace("counter:", "")} (${formatCount(least)} to ${formatCount(most)})`,
      14,
      y + 11,
    );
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
  outline({ spans, index }) {
    if (spans.track.isFolded) return;
    const left = Math.round(this.x(spans.start(index)));
    this.pen.strokeStyle = this.palette.ink;
    this.pen.strokeRect(
      left - 0.5,
      spans.y - 0.5,
      Math.max(2, Math.round(this.x(spans.end(index))) - left),
      ROW_HEIGHT,
    );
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
