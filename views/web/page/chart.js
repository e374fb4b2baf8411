const ROW_HEIGHT = 18;
const FADED = 0.38;
const LONGEST_TITLE = 160;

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
 * Drops whole namespaces from the front of a name until it fits, or has none left.
 * @param {CanvasRenderingContext2D} pen @param {string} name @param {number} room
 */
function dropScopes(pen, name, room) {
  const isTooLong = () => name.length > room / 3 || pen.measureText(name).width > room;
  while (/^\w+::/.test(name) && isTooLong()) name = name.slice(name.indexOf("::") + 2);
  return name;
}

/**
 * Writes as much of `text` as fits in a box of one row. Namespaces are the first to go.
 * @param {CanvasRenderingContext2D} pen @param {string} text
 * @param {number} x @param {number} y @param {number} width
 */
function drawLabel(pen, text, x, y, width) {
  const room = width - 8;
  if (room < 18) return;
  text = dropScopes(pen, text, room);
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
    /** @type {(() => void) | undefined} Waits for a drawing, since a hidden chart can't scroll. */
    this.pendingScroll = undefined;
    this.gestures = new Gestures(this.canvas, this);
    Object.assign(this.scroller, { tabIndex: 0, role: "application", ariaLabel: label });
    section.append(this.scroller, this.caption);

    focus.listeners.push(() => this.invalidate());
    new ResizeObserver(() => this.invalidate()).observe(this.scroller);
    this.scroller.addEventListener("scroll", () => this.invalidate());
    this.canvas.addEventListener("pointermove", (event) => this.hover(event));
    this.canvas.addEventListener("pointerleave", () => (part("#tooltip").hidden = true));
    this.canvas.addEventListener("click", (event) => this.gestures.hasMoved || this.click(event));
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
      if (this.width === 0) return;
      this.caption.replaceChildren(...this.captionText()); // Its height decides the chart's.
      this.layOut();
      this.pendingScroll?.();
      this.pendingScroll = undefined;
      this.draw(prepareCanvas(this.canvas, this.width, this.scroller.clientHeight));
    });
  }

  /** @param {string} key @returns {boolean} Whether it is one of this chart's keys. */
  takeKey(key) {
    const { selected } = this;
    if (!this.press(key)) return false;
    if (this.selected !== selected) this.scroller.focus();
    part("#tooltip").hidden = true;
    this.invalidate();
    return true;
  }

  /** @param {number} _right @param {number} down */
  drag(_right, down) {
    this.scroller.scrollTop -= down;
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
    tooltip.replaceChildren(
      element("strong", "", shorten(title, 2 * LONGEST_TITLE)),
      factList(facts.map(([name, value]) => [name, shorten(value, 2 * LONGEST_TITLE)])),
    );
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
    return [
      shorten(title, LONGEST_TITLE),
      ...facts.filter(([, value]) => value).map((fact) => fact.join(" ")),
    ].join(" · ");
  }

  /** The selection, or else the first thing of the function that another view has picked. */
  get startingPoint() {
    const { picked } = this.focus;
    return this.current ?? (picked === NO_FUNCTION ? undefined : this.itemsOf(picked)[0]);
  }

  /** Goes to the next match of the search, or else of the picked function. @param {1 | -1} direction */
  findNext(direction) {
    const { search, picked } = this.focus;
    const items = search.query ? this.matches() : picked === NO_FUNCTION ? [] : this.itemsOf(picked);
    const at = this.current ? items.indexOf(this.current) : -1;
    const next = items.at(at < 0 ? Math.min(direction, 0) : (at + direction) % items.length);
    if (next) this.goTo(next, true);
  }

  /** @param {string} noun @param {string} plural */
  countMatches(noun = "match", plural = "matches") {
    const items = this.matches();
    const at = this.current ? items.indexOf(this.current) : -1;
    return (at < 0 ? "" : `${formatCount(at + 1)} of `) + formatCount(items.length, noun, plural);
  }

  /**
   * Brings a row into sight, with room for its callees beneath it.
   * @param {number} y In the content. @param {number} bottom Where the rows that may be its callees end.
   * @param {number} covered The height of what stays at the top.
   */
  scrollToRow(y, bottom, covered = 0) {
    this.pendingScroll = () => {
      const { scrollTop, clientHeight } = this.scroller;
      const end = Math.min(bottom, y + 0.75 * (clientHeight - covered));
      this.scroller.scrollTop = Math.min(y - covered, Math.max(scrollTop, end - clientHeight));
    };
    this.invalidate();
  }

  /** @abstract Gives the content its height. */
  layOut() {}

  /** @abstract @returns {(string | Node)[]} */
  captionText() {
    return [];
  }

  /** @abstract What the search finds. @returns {Item[]} */
  matches() {
    return [];
  }

  /** @abstract @param {number} _func @returns {Item[]} */
  itemsOf(_func) {
    return [];
  }

  /** @abstract Selects it, and brings it into sight. @param {Item} _item @param {boolean} _enlarges If it is tiny. */
  goTo(_item, _enlarges) {}

  /** @abstract @param {number} _factor @param {number} _x @param {number} _y */
  pinch(_factor, _x, _y) {}

  /** @abstract Adds what isn't as it was at first. @param {URLSearchParams} _fields Of the address. */
  save(_fields) {}

  /** @abstract @param {URLSearchParams} _fields */
  restore(_fields) {}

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
