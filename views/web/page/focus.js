const NO_FUNCTION = -1;

/** What all the views share: the picked function, the search and the theme. */
class Focus {
  /** @param {PageData} data */
  constructor(data) {
    this.data = data;
    this.picked = NO_FUNCTION;
    this.query = "";
    this.matches = data.functions.map(() => true);
    this.palette = new Palette(data.functions, matchMedia("(prefers-color-scheme: dark)").matches);
    /** @type {(() => void)[]} */
    this.listeners = [];
  }

  /** @param {number} func */
  pick(func) {
    this.picked = func;
    this.announce();
  }

  /** Case matters only if the query has a capital. @param {string} query */
  search(query) {
    const ignoresCase = query === query.toLowerCase();
    this.query = query;
    this.matches = this.data.functions.map(({ name }) =>
      (ignoresCase ? name.toLowerCase() : name).includes(query),
    );
    this.pick(NO_FUNCTION);
  }

  /** @param {boolean} isDark */
  setTheme(isDark) {
    this.palette = new Palette(this.data.functions, isDark);
    this.announce();
  }

  /** While something is picked or searched for, all else is faded. @param {number} func */
  standsOut(func) {
    return this.picked === NO_FUNCTION ? !this.query || this.matches[func] : func === this.picked;
  }

  announce() {
    for (const listener of this.listeners) listener();
  }
}
