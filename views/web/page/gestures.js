/** Turns one pointer that is held down into drags, and two into pinches. */
class Gestures {
  /**
   * @param {HTMLElement} surface
   * @param {{drag(right: number, down: number): void, pinch(factor: number, x: number, y: number): void}} target
   *     `factor` is above one when the fingers part, and the point is between them.
   */
  constructor(surface, target) {
    this.surface = surface;
    this.target = target;
    /** @type {Map<number, PointerEvent>} */
    this.pointers = new Map();
    this.movedPixels = 0;
    surface.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      if (this.pointers.size === 0) this.movedPixels = 0;
      this.pointers.set(event.pointerId, event);
      surface.setPointerCapture(event.pointerId);
    });
    surface.addEventListener("pointermove", (event) => this.move(event));
    for (const type of /** @type {const} */ (["pointerup", "pointercancel"]))
      surface.addEventListener(type, (event) => this.pointers.delete(event.pointerId));
  }

  /** A drag ends with a click too, which should select nothing. */
  get hasMoved() {
    return this.movedPixels > 4;
  }

  /** @param {PointerEvent} event */
  move(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return;
    this.pointers.set(event.pointerId, event);
    const [right, down] = [event.clientX - before.clientX, event.clientY - before.clientY];
    this.movedPixels += Math.abs(right) + Math.abs(down);
    this.target.drag(right / this.pointers.size, down / this.pointers.size);
    const other = [...this.pointers.values()].find((pointer) => pointer !== event);
    if (!other) return;
    const spread = (/** @type {PointerEvent} */ { clientX, clientY }) =>
      Math.max(1, Math.hypot(clientX - other.clientX, clientY - other.clientY));
    const { left, top } = this.surface.getBoundingClientRect();
    const [x, y] = [(event.clientX + other.clientX) / 2 - left, (event.clientY + other.clientY) / 2 - top];
    this.target.pinch(spread(event) / spread(before), x, y);
  }
}
