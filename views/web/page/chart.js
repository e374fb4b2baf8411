const ROW_HEIGHT = 18;
const FADED = 0.38;

/** @typedef {{title: string, facts: Facts}} Description */

/**
 * Sizes a canvas in CSS pixels, and clears it.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
function prepareCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/**
 * Writes as much of `text` as fits in a box of one row. Namespaces are the first to go.
 * @param {CanvasRenderingContext2D} pen @param {string} text
 * @param {number} x @param {number} y @param {number} width
 */
function drawLabel(pen, text, x, y, width) {
  const room = width - 8;
  if (room < 18) return;
  const isTooLong = () => text.length > room / 3 || pen.measureText(text).width > room;
  while (/^\w+::/.test(text) && isTooLong()) text = text.slice(text.indexOf("::") + 2);
  let shown = text.slice(0, room / 3);
  for (let length = shown.length, needed; (needed = pen.measureText(shown).width) > room;) {
    length = Math.min(length - 1, Math.floor((length * room) / needed));
    shown = `${text.slice(0, length)}…`;
  }
  pen.fillText(shown, x + 4, y + ROW_HEIGHT / 2);
}

/**
 * A canvas that scrolls up and down, with a tooltip, a selection and a caption.
 * @template Item What can be pointed at.
 */
class Chart {
  /** @param {HTMLElement} section @param {Focus} focus @param {string} label */
  constructor(section, focus, label) {
    this.focus = focus;
    this.canvas = element("canvas");
    this.content = element("div", "", this.canvas);
    this.scroller = element("div", "chart", this.content);
    this.caption = element("p", "caption");
    /** @type {Item | undefined} */
    this.selected = undefined;
    this.isDrawPending = false;
    Object.assign(this.scroller, { tabIndex: 0, role: "application", ariaLabel: label });
    section.append(this.scroller, this.caption);

    focus.listeners.push(() => this.invalidate());
    new ResizeObserver(() => this.invalidate()).observe(this.scroller);
    this.scroller.addEventListener("scroll", () => this.invalidate());
    this.scroller.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !this.press(event.key)) return;
      event.preventDefault();
      part("#tooltip").hidden = true;
      this.invalidate();
    });
    this.canvas.addEventListener("pointermove", (event) => this.hover(event));
    this.canvas.addEventListener("pointerleave", () => (part("#tooltip").hidden = true));
    this.canvas.addEventListener("click", (event) => this.click(event));
    this.canvas.addEventListener("dblclick", (event) => this.zoomTo(this.itemUnder(event)));
  }

  get width() {
    return this.scroller.clientWidth;
  }

  invalidate() {
    if (this.isDrawPending) return;
    this.isDrawPending = true;
    requestAnimationFrame(() => {
      this.isDrawPending = false;
      if (this.width > 0) this.draw(prepareCanvas(this.canvas, this.width, this.scroller.clientHeight));
    });
  }

  /** @param {MouseEvent} event */
  itemUnder(event) {
    const box = this.canvas.getBoundingClientRect();
    return this.itemAt(event.clientX - box.left, event.clientY - box.top);
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const item = event.buttons ? undefined : this.itemUnder(event);
    const tooltip = part("#tooltip");
    tooltip.hidden = !item;
    if (!item) return;
    const { title, facts } = this.describe(item);
    tooltip.replaceChildren(element("strong", "", title), factList(facts));
    tooltip.style.left = "0"; // Where it has its natural width.
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - width - 6))}px`;
    const below = event.clientY + 18;
    tooltip.style.top = `${below + height < innerHeight ? below : below - 30 - height}px`;
  }

  /** @param {MouseEvent} event */
  click(event) {
    this.select(this.itemUnder(event));
  }

  /** Also picks its function everywhere. @param {Item | undefined} item */
  select(item) {
    this.selected = item;
    this.focus.pick(item ? this.functionOf(item) : NO_FUNCTION);
    if (item) part("#spoken").textContent = this.sentence(item);
  }

  /** The selection, unless another view has picked something else since. */
  get current() {
    return this.selected && this.functionOf(this.selected) === this.focus.picked ? this.selected : undefined;
  }

  /** @param {Item} item */
  sentence(item) {
    const { title, facts } = this.describe(item);
    return [title, ...facts.filter(([, value]) => value).map((fact) => fact.join(" "))].join(" · ");
  }

  /**
   * @param {number} y Of a row, in the content. @param {number} covered The height of what stays at the top.
   */
  scrollToRow(y, covered = 0) {
    const { scrollTop, clientHeight } = this.scroller;
    this.scroller.scrollTop = Math.min(y - covered, Math.max(scrollTop, y + 2 * ROW_HEIGHT - clientHeight));
  }

  /** @abstract @param {CanvasRenderingContext2D} _pen */
  draw(_pen) {}

  /** @abstract @param {number} _x @param {number} _y On the canvas. @returns {Item | undefined} */
  itemAt(_x, _y) {
    return undefined;
  }

  /** @abstract @param {Item} _item @returns {Description} */
  describe(_item) {
    return { title: "", facts: [] };
  }

  /** @abstract @param {Item} _item */
  functionOf(_item) {
    return NO_FUNCTION;
  }

  /** @abstract @param {Item | undefined} _item Without one, shows everything. */
  zoomTo(_item) {}

  /** @abstract @param {string} _key @returns {boolean} Whether it is one of this chart's keys. */
  press(_key) {
    return false;
  }
}
