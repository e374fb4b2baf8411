// The picked function's source, on a served page.

/**
 * @typedef {object} Source
 * @property {Listing[]} listings Several functions may have one name.
 * @property {number} [definitions] How many do.
 * @property {boolean} [hasCallSites]
 * @property {string} [problem]
 */

/**
 * @typedef {object} Listing
 * @property {string} file
 * @property {number} line The first.
 * @property {{text: string, calls?: number, time?: number, callees?: string}[]} lines
 * @property {string} [problem]
 */

/** @param {string | undefined} text @param {string} className */
function paragraphIf(text, className) {
  return text ? [element("p", className, ...withCode(text))] : [];
}

/** A line is tinted by its share of the costliest one's time. @param {Listing} listing @param {boolean} hasTimes */
function showListing({ file, line, lines, problem }, hasTimes) {
  const most = lines.reduce((most, { time = 0 }) => Math.max(most, time), 1);
  const rows = lines.map(({ text, calls, time, callees = "" }, index) => {
    const row = element(
      "div",
      "",
      element("span", "", hasTimes ? formatDuration(time) : ""),
      element("span", "", calls === undefined ? "" : `${formatCount(calls)}×`),
      element("span", "faint", `${line + index}`),
      element("span", "", text),
    );
    row.title = callees && `Calls ${callees}`;
    if (time)
      row.style.background = `color-mix(in srgb, var(--accent) ${4 + (22 * time) / most}%, transparent)`;
    return row;
  });
  const title = element("p", "file", `${file.slice(file.lastIndexOf("/") + 1)}:${line}`);
  title.title = file;
  return [title, ...paragraphIf(problem, "caution"), element("div", "listing", ...rows)];
}

class SourcePanel {
  /** @param {Focus} focus */
  constructor(focus) {
    this.focus = focus;
    this.panel = part("#source");
    this.shown = "";
    this.version = 0;
    focus.listeners.push(() => this.update().catch(showTrouble));
  }

  async update() {
    const { functions, status } = this.focus.data;
    const func = functions[this.focus.picked];
    const wanted = func && ["function", "future"].includes(func.kind) ? identityOf(func) : "";
    const version = status?.sourcesVersion ?? 0;
    if (wanted === this.shown && version === this.version) return;
    if (wanted !== this.shown) this.panel.replaceChildren(element("p", "faint", "Looking for the source…"));
    [this.shown, this.version, this.panel.hidden] = [wanted, version, !wanted];
    if (!wanted) return;
    /** @type {Source | null} */
    const source = await ask("source", { name: func.name, source: func.source });
    if (source && wanted === this.shown) this.show(source, status?.start !== status?.end);
  }

  /** @param {Source} source @param {boolean} hasTimes */
  show({ listings, definitions = 0, hasCallSites, problem }, hasTimes) {
    const others = definitions - listings.length;
    const lacksCounts = !hasCallSites && listings.some(({ lines }) => lines.length > 0);
    this.panel.replaceChildren(
      ...paragraphIf(problem, "faint"),
      ...listings.flatMap((listing) => showListing(listing, hasTimes)),
      ...paragraphIf(others > 0 ? `${formatCount(others, "more function")} of this name.` : "", "faint"),
      ...paragraphIf(lacksCounts ? "`record --srcline` adds the calls that each line makes." : "", "faint"),
    );
  }
}
