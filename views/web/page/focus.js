const NO_FUNCTION = -1;

/** What all the views share: the picked function, the search and the theme. */
class Focus {
  /** @param {PageData} data @param {boolean} isDark */
  constructor(data, isDark) {
    this.data = data;
    this.tracks = makeTracks(data);
    this.picked = NO_FUNCTION;
    this.search = new Search("", data, this.tracks);
    this.palette = new Palette(data.functions, isDark);
    /** @type {(() => void)[]} */
    this.listeners = [];
  }

  /** For a served page, which keeps getting more. `announce` must follow. @param {PageData} data */
  replaceData(data) {
    const picked = this.data.functions[this.picked];
    const folds = new Map(this.tracks.map(({ id, isFolded }) => [id, isFolded]));
    this.data = data;
    this.tracks = makeTracks(data);
    for (const track of this.tracks) track.isFolded = folds.get(track.id) ?? track.isFolded;
    this.picked = (picked && indexByIdentity(data.functions).get(identityOf(picked))) ?? NO_FUNCTION;
    this.search = new Search(this.search.query, data, this.tracks);
    this.palette = new Palette(data.functions, this.palette.isDark);
  }

  /** @param {number} func */
  pick(func) {
    this.picked = func;
    this.announce();
  }

  /** @param {string} query */
  searchFor(query) {
    if (query !== this.search.query) this.search = new Search(query, this.data, this.tracks);
    this.pick(NO_FUNCTION);
  }

  /** @param {boolean} isDark */
  setTheme(isDark) {
    this.palette = new Palette(this.data.functions, isDark);
    this.announce();
  }

  /** While something is picked or searched for, all else is faded. @param {number} func */
  standsOut(func) {
    if (this.picked !== NO_FUNCTION) return func === this.picked;
    return !this.search.query || this.search.findsOnlyThreads || this.search.functions[func] === true;
  }

  /** The same for one call, which the search may find or not by its values. @param {Lane} lane @param {number} index */
  callStandsOut(lane, index) {
    const { search } = this;
    const func = lane.func(index);
    if (search.findsOnlyThreads && this.picked === NO_FUNCTION)
      return search.found.has(lane.track.heading.span(0));
    const isFoundByValue = (/** @type {number} */ func) => search.functions[func] && !search.isNamed[func];
    // Going from match to match picks each one's function, which shouldn't fade the other matches.
    if (isFoundByValue(this.picked)) return search.found.has(lane.spans[index]);
    return this.standsOut(func) && (!isFoundByValue(func) || search.found.has(lane.spans[index]));
  }

  announce() {
    for (const listener of this.listeners) listener();
  }
}
