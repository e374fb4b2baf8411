/** The colours of one theme, for canvases. A function has the same one in every view. */
class Palette {
  /** @param {FunctionData[]} functions @param {boolean} isDark */
  constructor(functions, isDark) {
    document.documentElement.classList.toggle("dark", isDark);
    const style = getComputedStyle(document.documentElement);
    const read = (/** @type {string} */ name) => style.getPropertyValue(name);
    this.isDark = isDark;
    this.paper = read("--paper");
    this.panel = read("--panel");
    this.rule = read("--rule");
    this.ink = read("--ink");
    this.faint = read("--faint");
    this.accent = read("--accent");
    this.picked = read("--picked");
    this.worse = read("--worse");
    this.caution = read("--caution");
    this.neutral = isDark ? "#3a414d" : "#d9dde3";
    this.functions = functions.map((func) => this.colorOf(func));
  }

  /** @param {FunctionData} func */
  colorOf(func) {
    if (["schedule", "await", "merged"].includes(func.kind)) return this.neutral;
    if (func.kind === "wait") return this.isDark ? "#6b5320" : "#f0cd84";
    if (func.kind === "gap") return this.isDark ? "#4a4436" : "#e6dfcc";
    if (func.kind === "mark" || func.kind === "counter") return this.accent;
    let hash = 0;
    for (let i = 0; i < func.name.length; i++) hash = Math.imul(hash ^ func.name.charCodeAt(i), 0x9e3779b1);
    if (func.kind === "kernel") return `hsl(215 20% ${(this.isDark ? 32 : 62) + ((hash >>> 8) % 12)}%)`;
    const hue = 22 + ((hash >>> 16) % 300); // Red is for calls that were unwound.
    const saturation = (this.isDark ? 42 : 68) * (func.kind === "library" ? 0.45 : 1);
    return `hsl(${hue} ${saturation}% ${(this.isDark ? 31 : 74) + ((hash >>> 8) % 8)}%)`;
  }

  /**
   * Red for growth and blue for a fall, in full from a factor of three.
   * @param {number} before @param {number} after
   */
  ofChange(before, after) {
    const strength = before === after ? 0 : Math.min(1, Math.abs(Math.log(after / before)) / Math.log(3));
    const lightness = this.isDark ? 25 + 17 * strength : 88 - 20 * strength;
    return `hsl(${after > before ? 5 : 212} ${(this.isDark ? 65 : 90) * Math.sqrt(strength)}% ${lightness}%)`;
  }
}
