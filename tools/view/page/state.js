// The state that all views share. It is kept in the address, so that any view can be linked to.

const DEFAULTS = {
  view: "overview",
  /** The tab within the view. */
  tab: "",
  /** The name of the selected function. */
  fn: "",
  /** The selected native frame in the sampled call tree. `fn` is then the timer that it ran in. */
  frame: "",
  /** The selected thread, as node.context.thread. */
  thread: "",
  search: "",
  metric: "",
  /** The sample source that the call tree shows in place of the timers' figures. */
  samples: "",
  /** The memory space on screen. If empty, the heap. */
  space: "",
  /** The process whose memory is drawn over time, as node.context, unless a thread is selected. */
  process: "",
  colour: "function",
  measure: "exclusive",
  /** The column that the view's main table is sorted by. A leading minus sign means descending. */
  sort: "",
  /** The index of the selected bar of the histogram. */
  bin: "",
  /** The node that the flame graph is zoomed to. */
  root: "",
  /** The time on screen, as `from,to`. */
  time: "",
  /** The selection in the timeline, as `from,to,first lane,end lane`. */
  range: "",
  /** The selected arrow in the timeline: see `encodeArrow`. */
  arrow: "",
  /** The layers that the timeline leaves out, separated by commas. */
  hide: "",
  /** The source on screen, as `path` or `path:line`. If empty, that of the selected function. */
  file: "",
};

/** @typedef {typeof DEFAULTS} State */

/**
 * When a field changes, the fields listed for it no longer mean what they did, and are reset.
 * @type {Partial<Record<keyof State, (keyof State)[]>>}
 */
const RESETS = {
  view: ["tab", "sort", "root", "bin", "frame"],
  fn: ["file", "bin", "frame"],
  tab: ["bin"],
  thread: ["root"],
  metric: ["root", "bin"],
  measure: ["bin"],
  search: ["bin"],
  samples: ["root", "frame"],
  space: ["root"],
  range: ["arrow"],
  arrow: ["range"],
};

/** Changes less than this many milliseconds apart belong to one gesture, such as a drag. */
const GESTURE_PAUSE = 300;

/** @type {Readonly<State>} */
export let state = parse();

/**
 * Scroll positions and the like, which do not belong in a link. They are kept in the browser's
 * history entry, so that Reload and Back restore them.
 * @type {Record<string, any>}
 */
let remembered = history.state ?? {};

let listener = () => {};
let pendingSave = 0;
let lastSaveRequest = -Infinity;
let lastZoom = -Infinity;

/** @returns {State} */
function parse() {
  const given = new URLSearchParams(location.hash.slice(1));
  const pairs = Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value]);
  return Object.fromEntries(pairs);
}

/**
 * The state that `changes` would lead to.
 * @param {Partial<State>} changes
 * @returns {State}
 */
function changed(changes) {
  const fields = /** @type {(keyof State)[]} */ (Object.keys(changes));
  const outdated = fields.flatMap((key) =>
    changes[key] === state[key] ? [] : (RESETS[key] ?? []),
  );
  const resets = Object.fromEntries(outdated.map((key) => [key, DEFAULTS[key]]));
  return { ...state, ...resets, ...changes };
}

/**
 * The changes that lead to exactly `target`, with no zoom, search or selection left over.
 * @param {Partial<State>} target
 */
export const exactly = (target) => ({ ...DEFAULTS, colour: state.colour, ...target });

/** @param {Partial<State>} changes */
export function addressOf(changes) {
  const pairs = Object.entries(changed(changes));
  const unusual = pairs.filter(([key, value]) => value !== Reflect.get(DEFAULTS, key));
  return `#${new URLSearchParams(unusual)}`;
}

function save() {
  clearTimeout(pendingSave);
  history.replaceState(remembered, "", addressOf({}));
}

/** Browsers limit how often the history may change, so a gesture is saved at its start and end. */
function saveSoon() {
  clearTimeout(pendingSave);
  if (performance.now() - lastSaveRequest > GESTURE_PAUSE) save();
  else pendingSave = setTimeout(save, GESTURE_PAUSE / 3);
  lastSaveRequest = performance.now();
}

/**
 * Changes the state and draws the page again. Another view, tab or zoom gets a new history entry,
 * so that Back undoes it.
 * @param {Partial<State>} changes
 */
export function update(changes) {
  const next = changed(changes);
  const leaves = next.view !== state.view || next.tab !== state.tab;
  const zooms = next.time !== state.time;
  const startsZoom = zooms && performance.now() - lastZoom > GESTURE_PAUSE;
  if (zooms) lastZoom = performance.now();
  if (leaves || startsZoom || next.root !== state.root) {
    save();
    if (leaves) remembered = {};
    state = next;
    history.pushState(remembered, "", addressOf({}));
  } else {
    state = next;
    saveSoon();
  }
  refresh();
}

/**
 * What `remember` last stored under `key` in this history entry.
 * @param {string} key
 */
export const recall = (key) => remembered[key];

/** @type {(key: string, value: unknown) => void} */
export function remember(key, value) {
  remembered[key] = value;
  saveSoon();
}

/** Draws the page again. */
export function refresh() {
  listener();
}

/** @param {() => void} redraw */
export function onChange(redraw) {
  listener = redraw;
  addEventListener("popstate", () => {
    clearTimeout(pendingSave);
    [state, remembered, lastZoom] = [parse(), history.state ?? {}, -Infinity];
    refresh();
  });
}

/**
 * The numbers in a field of the state, if it holds exactly `count` of them.
 * @param {string} text
 * @param {number} count
 */
export function numbersIn(text, count) {
  const numbers = text.split(",").map(Number.parseFloat);
  return numbers.length === count && numbers.every(Number.isFinite) ? numbers : undefined;
}
