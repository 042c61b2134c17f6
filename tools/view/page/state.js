// What the views share. It lives in the address, so that any view can be linked.

const DEFAULTS = {
  view: "overview",
  /** The tab within the view. */
  tab: "",
  /** The name of the selected function. */
  fn: "",
  /** The selected thread, as node.context.thread. */
  thread: "",
  search: "",
  metric: "",
  /** The source whose samples the call tree shows in place of measured figures. */
  samples: "",
  colour: "function",
  measure: "exclusive",
  /** The column that the view's table is sorted by, after a minus sign if it falls. */
  sort: "",
  /** The node that the flame graph is zoomed to. */
  root: "",
  /** The time on screen, as `from,to`. */
  time: "",
  /** The selection in the timeline, as `from,to,first lane,end lane`. */
  range: "",
  /** What the timeline leaves out, as a list with commas. */
  hide: "",
  /** The source on screen, as `path` or `path:line`. */
  file: "",
};

/** @typedef {typeof DEFAULTS} State */

/** @type {Readonly<State>} */
export let state = parse();

let listener = () => {};
let pendingAddress = 0;

/** @returns {State} */
function parse() {
  const given = new URLSearchParams(location.hash.slice(1));
  const pairs = Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value]);
  return Object.fromEntries(pairs);
}

/**
 * The state after some changes. Another view starts on its first tab, in its own order.
 * @param {Partial<State>} changes
 */
function changed(changes) {
  const leaves = changes.view !== undefined && changes.view !== state.view;
  return { ...state, ...(leaves && { tab: "", sort: "", root: "" }), ...changes };
}

/** @param {Partial<State>} changes */
export function addressOf(changes) {
  const pairs = Object.entries(changed(changes));
  const unusual = pairs.filter(([key, value]) => value !== Reflect.get(DEFAULTS, key));
  return `#${new URLSearchParams(unusual)}`;
}

/**
 * Only a change of view or tab is a step in the history. Browsers limit how often the address may
 * change, so the rest are written once a gesture pauses.
 * @param {Partial<State>} changes
 */
export function update(changes) {
  const next = changed(changes);
  const write = () => history.replaceState(null, "", addressOf({}));
  clearTimeout(pendingAddress);
  if (next.view !== state.view || next.tab !== state.tab) {
    write();
    history.pushState(null, "", addressOf(changes));
  } else {
    pendingAddress = setTimeout(write, 120);
  }
  state = next;
  refresh();
}

/** Draws the page again. */
export function refresh() {
  listener();
}

/** @param {() => void} redraw */
export function onChange(redraw) {
  listener = redraw;
  addEventListener("hashchange", () => {
    clearTimeout(pendingAddress);
    state = parse();
    refresh();
  });
}

/**
 * The numbers in a part of the state, if it holds `count` of them.
 * @param {string} text
 * @param {number} count
 */
export function numbersIn(text, count) {
  const numbers = text.split(",").map(Number.parseFloat);
  return numbers.length === count && numbers.every(Number.isFinite) ? numbers : undefined;
}

/**
 * Whether a name is one that the search looks for.
 * @param {string} name
 */
export function matches(name) {
  return !state.search || name.toLowerCase().includes(state.search.toLowerCase());
}
