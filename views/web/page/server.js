// The page's side of `tracer view --serve`. It asks for:
//
//     status                     a `Status`
//     overview                   the `PageData` of the whole trace, or null until the server has read it all
//     stretch?from=...&to=...    a `Stretch`
//     source?name=...&source=... the `Source` of a function, or null until the server has looked them up

/**
 * @typedef {object} Status
 * @property {string} program
 * @property {string[]} paths Of the traces.
 * @property {string} origin
 * @property {number} start
 * @property {number} end
 * @property {boolean} isRecording
 * @property {number} version It grows whenever the trace has changed.
 * @property {number} overviewVersion The version that the overview was made from, or zero.
 * @property {number} sourcesVersion Likewise.
 * @property {string} failure
 */

const COUNTING = "counting the calls…";
const BUSY_POLL_MS = 250;
const IDLE_POLL_MS = 1000;
/** On either side, this share of the view is loaded too, so that a small move needs nothing new. */
const LOAD_MARGIN = 0.25;

/** Whether the page is served, and has no figures on the whole trace yet. @param {PageData} data */
function isCounting({ status }) {
  return status?.overviewVersion === 0;
}

/** @param {string} path @param {Record<string, string>} fields */
async function ask(path, fields = {}) {
  const response = await fetch(`${path}?${new URLSearchParams(fields)}`).catch(() => {
    throw new Error("The server has gone, so the page can load nothing more.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {unknown} trouble An error, a text, or nothing. */
function showTrouble(trouble) {
  part("#trouble").textContent = trouble instanceof Error ? trouble.message : `${trouble}`;
  part("#trouble").hidden = !trouble;
}

/** @param {Status} status @returns {PageData} */
function emptyOverview({ program, paths, origin, start }) {
  const losses = { mergedCalls: 0, droppedCalls: 0, lostEndings: {}, lostValues: 0 };
  return {
    traces: paths.map((path) => ({ program, path, info: [], crashes: 0, firstCrash: "" })),
    command: "",
    pageName: "",
    functions: [],
    timeline: { origin, start, ...losses, capacity: 0, counters: [], culled: [], deadlocks: [], threads: [] },
    graph: Array(8).fill(0),
    notes: ["That is known once the calls have been counted."],
    warnings: [],
  };
}

/** Keeps the page's data up with the view, and with the trace. */
class Server {
  static async connect() {
    return new Server(await ask("status"));
  }

  /** @param {Status} status */
  constructor(status) {
    /** Its `overviewVersion` is that of the overview that has been fetched. */
    this.status = { ...status, overviewVersion: 0 };
    this.overview = emptyOverview(status);
    /** @type {Stretch | undefined} */
    this.stretch = undefined;
    this.isLoading = false;
    /** @type {(data: PageData) => void} */
    this.show = () => {};
  }

  /** @returns {PageData} */
  data() {
    const { overview, status, stretch } = this;
    const timeline = stretch
      ? new StretchMerger(overview, status.overviewVersion, stretch).merge()
      : overview.timeline;
    return { ...overview, timeline, status, stretch };
  }

  /** Returns once the first view is loaded. @param {Timeline} timeline @param {(data: PageData) => void} show */
  async follow(timeline, show) {
    this.show = show;
    timeline.onMove = () => queueMicrotask(() => this.loadView(timeline));
    await this.loadView(timeline);
    this.keepPolling(timeline);
  }

  /** @param {Timeline} timeline */
  async keepPolling(timeline) {
    for (let failure = ""; ;) {
      try {
        await this.poll();
        if (failure !== this.status.failure) showTrouble((failure = this.status.failure));
        await this.loadView(timeline);
      } catch (error) {
        showTrouble((failure = error instanceof Error ? error.message : `${error}`));
      }
      const { version, sourcesVersion, isRecording } = this.status;
      const isBusy = sourcesVersion < version && !isRecording && !failure;
      await new Promise((wake) => setTimeout(wake, isBusy ? BUSY_POLL_MS : IDLE_POLL_MS));
      // A page that no one sees doesn't keep the server reading.
      while (document.hidden)
        await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    }
  }

  async poll() {
    /** @type {Status} */
    const status = await ask("status");
    if (JSON.stringify(status) === JSON.stringify(this.status)) return;
    if (status.overviewVersion !== this.status.overviewVersion) {
      this.overview = await ask("overview");
      resolveTimes(this.overview.timeline);
    }
    this.status = status;
    this.show(this.data());
  }

  /** @param {Timeline} timeline */
  needsStretch(timeline) {
    const { stretch } = this;
    if (timeline.last === timeline.first) return false;
    if (!coversView(stretch, timeline) || stretch.version < this.status.version) return true;
    const [from, to] = this.stretchFor(timeline);
    return to - from < 0.8 * (stretch.to - stretch.from) && lacksCalls(stretch);
  }

  /** @param {Timeline} timeline */
  stretchFor({ from, to, first, last }) {
    const margin = LOAD_MARGIN * (to - from);
    return [Math.max(first, Math.floor(from - margin)), Math.min(last, Math.ceil(to + margin))];
  }

  /** One request at a time, so that a quick hand doesn't queue up views that it has left. @param {Timeline} timeline */
  async loadView(timeline) {
    if (this.isLoading) return;
    this.isLoading = true;
    try {
      while (this.needsStretch(timeline)) {
        part("#timeline").ariaBusy = "true";
        const [from, to] = this.stretchFor(timeline);
        /** @type {Stretch} */
        const stretch = await ask("stretch", { from: `${from}`, to: `${to}` });
        resolveTimes(stretch);
        this.stretch = stretch;
        this.show(this.data());
      }
    } catch (error) {
      showTrouble(error);
    }
    part("#timeline").ariaBusy = "false";
    this.isLoading = false;
  }
}
