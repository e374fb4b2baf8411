/** Browsers refuse to change the address more than about ten times in a second. */
const SAVE_DELAY_MS = 250;

/** Keeps the view in the address after `#`, so that it survives a reload, Back, and being sent to someone. */
class Address {
  /** @param {Focus} focus @param {Tabs} tabs */
  constructor(focus, tabs) {
    this.focus = focus;
    this.tabs = tabs;
    /** What the user is in the middle of. All that it changes is one step of the history. */
    this.activity = "";
    this.isNewStep = false;
    this.timer = 0;
    this.saved = "";
    this.isAsOpened = true;
    const early = { capture: true, passive: true };
    addEventListener("pointerdown", (event) => event.isPrimary && this.begin(""), early);
    addEventListener("wheel", () => this.begin("moving"), early);
    addEventListener("keydown", (event) => this.begin(activityOf(event)), early);
    for (const type of ["keyup", "click", "dblclick", "pointerup"]) addEventListener(type, () => this.save());
    for (const type of ["keydown", "input", "wheel", "scroll"])
      addEventListener(type, () => (this.timer ||= setTimeout(() => this.save(), SAVE_DELAY_MS)), early);
    addEventListener("popstate", () => this.restore());
    this.restore();
  }

  /** @param {string} activity Empty for one that is a step each time. */
  begin(activity) {
    if (activity && activity === this.activity) return;
    this.save();
    this.activity = activity;
    this.isNewStep = true;
  }

  describeView() {
    const { focus, tabs } = this;
    const fields = new URLSearchParams();
    if (tabs.current !== tabs.first) fields.set("view", tabs.current);
    if (focus.search.query) fields.set("search", focus.search.query);
    const func = focus.data.functions[focus.picked];
    if (func) fields.set("function", func.name);
    if (func && this.findFunction(fields) !== focus.picked) fields.set("source", func.source);
    for (const chart of new Set([tabs.timeline, tabs.chart])) chart?.save(fields);
    return fields.toString();
  }

  /** By name, so that the address also suits the page of a later run. @param {URLSearchParams} fields */
  findFunction(fields) {
    const [name, source] = [fields.get("function"), fields.get("source")];
    return this.focus.data.functions.findIndex(
      (func) => func.name === name && (source ?? func.source) === func.source,
    );
  }

  save() {
    clearTimeout(this.timer);
    this.timer = 0;
    const view = this.describeView();
    if (view === this.saved) return;
    const url = Object.assign(new URL(location.href), { hash: view });
    this.saved = view;
    this.isAsOpened = false;
    if (this.isNewStep) history.pushState(null, "", url);
    else history.replaceState(null, "", url);
    this.isNewStep = false;
  }

  /** What has changed since `save` wasn't the user's doing, and is no step. */
  accept() {
    this.saved = this.describeView();
  }

  /** The address may be mistyped or for another page, so what doesn't fit is passed over. */
  restore() {
    const { focus, tabs } = this;
    const fields = new URLSearchParams(location.hash.slice(1));
    tabs.searchFor(fields.get("search") ?? "");
    tabs.show(tabs.views.find(({ id }) => id === fields.get("view"))?.id ?? tabs.first);
    focus.picked = this.findFunction(fields);
    for (const chart of new Set([tabs.timeline, tabs.chart])) chart?.restore(fields);
    focus.announce();
    this.accept();
    this.activity = "";
    this.isNewStep = false;
  }
}

/** @param {KeyboardEvent} event */
function activityOf({ key, target }) {
  if (target === part("#search") && key !== "Enter" && key !== "Escape") return "typing";
  if (/^(Arrow|Page|[nN]$|Shift)/.test(key)) return "selecting";
  return /^[wsad+=-]$/.test(key) ? "moving" : "";
}

/** A field such as `3.0.12`. Empty unless it is only whole numbers. @param {URLSearchParams} fields @param {string} name */
function numbersIn(fields, name) {
  const numbers = fields.get(name)?.split(".").map(Number) ?? [];
  return numbers.every(Number.isSafeInteger) ? numbers : [];
}
