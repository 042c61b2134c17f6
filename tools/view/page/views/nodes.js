// Every thread side by side: stacked bars, a heat map or a histogram.

import { colourOf, NEUTRAL } from "#colours";
import * as format from "#format";
import { html } from "#html";
import { largest, sum } from "#maths";
import {
  amount,
  cells,
  functionOf,
  functions,
  profile,
  run,
  scope,
  thread,
  threadTitle,
  wholeProfile,
} from "#run";
import { matches, state, update } from "#state";
import { heatMap } from "#ui/heatmap";
import { Histogram } from "#ui/histogram";
import { Bar, Choice, chosen, Loading, Name, Panel, Scale, Swatch } from "#ui/parts";
import { table } from "#ui/table";
import { tipped } from "#ui/tooltip";
import { profileTable } from "#views/functions";
import { useMemo } from "preact/hooks";

const TABS = { bars: "Bars", heat: "Heat map", histogram: "Histogram" };
const MEASURES = { exclusive: "Exclusive", inclusive: "Inclusive", calls: "Calls" };
/** With more threads than this, the view opens as a heat map. */
const MOST_BARS = 128;
/** How many functions get a part of each bar, and how many a row of the heat map. */
const [STACKED, MAPPED] = [16, 40];

/** @typedef {{thread: number, values: Float64Array, total: number}} Line */
/** @typedef {{names: string[], lines: Line[], show: (value: number) => string}} Grid */

/**
 * The values of some functions on every thread, with each thread's total over all that match the
 * search.
 * @param {NonNullable<ReturnType<typeof cells>>} source
 * @param {string[]} names
 * @returns {Line[]}
 */
function linesOf({ starts, owners, values }, names) {
  const columns = new Int32Array(run.functions.length).fill(-1);
  names.forEach((name, column) => (columns[functions.get(name) ?? -1] = column));
  const counted = run.functions.map(({ name }) => matches(name));
  return run.threads.map((_, thread) => {
    const line = { thread, values: new Float64Array(names.length), total: 0 };
    for (let cell = starts[thread]; cell < starts[thread + 1]; cell++) {
      if (columns[owners[cell]] >= 0) line.values[columns[owners[cell]]] = values[cell];
      if (counted[owners[cell]]) line.total += values[cell];
    }
    return line;
  });
}

/**
 * The functions that match the search, the largest first.
 * @param {keyof Cost} measure
 */
function ranked(measure) {
  /** @type {{function: number, size: number, spread?: Spread}[]} */
  const all = run.functions.map(({ cost }, index) => ({ function: index, size: cost }));
  // Those left as they are ran on logical tracks only, which are no part of the run's profile.
  for (const row of wholeProfile()?.rows ?? []) all[row.function] = { ...row, size: row[measure] };
  const found = all.filter((one) => one.size > 0 && matches(functionOf(one)));
  return found.sort((a, b) => b.size - a.size);
}

/**
 * @param {string} where
 * @param {string[]} names
 * @param {ArrayLike<number>} values
 * @param {number} total
 * @param {number} scale
 */
function stack(where, names, values, total, scale) {
  /** @type {(name: string, value: number) => unknown} */
  const segment = (name, value) => {
    const style = {
      width: `${(value / scale) * 100}%`,
      background: name ? colourOf(name) : undefined,
    };
    const rows = [
      [where, amount(value)],
      ["Share", format.percent(value / total)],
    ];
    /** @param {MouseEvent} event */
    const select = (event) => {
      event.stopPropagation();
      update({ fn: name });
    };
    const kind = `${name ? "" : "rest"} ${state.fn && name !== state.fn ? "dim" : ""}`;
    return html`<i class=${kind} style=${style} onClick=${select}
      ...${tipped(() => ({ title: name || "All other functions", rows }))} />`;
  };
  const rest = total - sum(Array.from(values), (value) => value);
  return html`<div class="stack">
    ${names.map((name, i) => values[i] > 0 && segment(name, values[i]))}
    ${rest > total * 1e-9 && segment("", rest)}
  </div>`;
}

/**
 * @param {(import("#ui/table").Column<Line>)[]} columns
 * @returns {Pick<import("#ui/table").Options<Line>, "columns" | "isSelected" | "onSelect">}
 */
function byThread(columns) {
  const show = (/** @type {number} */ index) =>
    html`<span>${threadTitle(run.threads[index])}</span>`;
  const selected = thread();
  return {
    columns: [
      { title: "Thread", value: (line) => line.thread, show, text: true, width: 170 },
      ...columns,
    ],
    isSelected: (line) => line.thread === selected,
    onSelect: (line) => update({ thread: run.threads[line.thread].id }),
  };
}

/** @param {Grid} grid */
function bars({ names, lines }) {
  const spreads = ranked("exclusive").map((row) => row.spread);
  const statistics = /** @type {const} */ ([
    ["Mean", "mean_of_all"],
    ["Deviation", "deviation"],
  ]).map(([title, field]) => ({
    title,
    values: spreads.slice(0, names.length).map((spread) => spread?.[field] ?? 0),
    total: sum(spreads, (spread) => spread?.[field] ?? 0),
  }));
  const scale = largest([...lines, ...statistics], (line) => line.total);
  const pinned = statistics.map(
    ({ title, values, total }) => html`<div role="row" class="pinned">
      <div role="gridcell" class="text">${title}</div>
      <div role="gridcell" class="text">${stack(title, names, values, total, scale)}</div>
      <div role="gridcell" class="figure">${title === "Mean" && amount(total)}</div>
    </div>`,
  );
  const item = (/** @type {string} */ name) =>
    html`<li><button aria-pressed=${name === state.fn}
      onClick=${() => update({ fn: name === state.fn ? "" : name })}><${Name} name=${name} /></button></li>`;
  const threads = table({
    label: "Threads",
    rows: lines,
    main: true,
    sort: "Thread",
    pinned: run.thread_count > 1 && pinned,
    ...byThread([
      {
        title: "Exclusive, by function",
        value: (line) => line.values[Math.max(0, names.indexOf(state.fn))] ?? 0,
        show: (_, line) =>
          stack(run.threads[line.thread].id, names, line.values, line.total, scale),
        help: "Sorts by the selected function",
        text: true,
      },
      { title: "Total", value: (line) => line.total, show: amount, width: 90 },
    ]),
  });
  return html`<ul class="legend" aria-label="Legend">
      ${names.map(item)}
      ${
        spreads.length > names.length &&
        html`<li><${Swatch} colour="var(--rest)" />${format.plural(spreads.length - names.length, "other")}</li>`
      }
    </ul>
    ${threads}`;
}

/** @param {Grid} grid */
function heat({ names, lines, show }) {
  const most = names.map((_, row) => largest(lines, (line) => line.values[row]));
  const label = (/** @type {number} */ index) => run.threads[index].id;
  return heatMap({
    label: "Heat map of functions and threads",
    rows: {
      title: "",
      count: names.length,
      label: (row) => names[row],
      selected: names.indexOf(state.fn),
    },
    columns: { title: "Thread", count: lines.length, label, selected: thread() },
    gutter: 240,
    forEach: (visit) =>
      lines.forEach(({ thread, values }) =>
        values.forEach((value, row) => value > 0 && visit(row, thread, value / most[row])),
      ),
    text: (row, column) => show(lines[column].values[row]),
    tip: (row, column) => ({
      title: names[row],
      rows: [
        [threadTitle(run.threads[column]), show(lines[column].values[row])],
        ["Largest", show(most[row])],
      ],
    }),
    onSelect: (row, column) => update({ fn: names[row], thread: label(column) }),
  });
}

/** @param {Grid} grid of one function */
function histogram({ names: [name], lines, show }) {
  const items = lines.map((line) => ({ name: run.threads[line.thread].id, value: line.values[0] }));
  return html`<${Panel} title=${html`Threads by <${Name} name=${name} />`} class="grows">
    <${Histogram} items=${items} colour=${colourOf(name)} show=${show} />
  <//>`;
}

/** @param {Grid} grid of one function */
function acrossThreads({ names: [name], lines, show }) {
  const most = largest(lines, (line) => line.values[0]);
  const colour = functions.has(name) ? colourOf(name) : NEUTRAL;
  const title = MEASURES[chosen("measure", MEASURES)];
  return html`<${Panel} title=${html`<${Name} name=${name} /> on every thread`}>
    ${table({
      label: "One function on every thread",
      rows: lines,
      sort: "Thread",
      ...byThread([
        {
          title,
          value: (line) => line.values[0],
          show: (value) => html`<${Bar} share=${value / most} colour=${colour}>${show(value)}<//>`,
        },
      ]),
    })}
  <//>`;
}

function threadProfile() {
  const figures = profile();
  const close = html`<button class="icon" aria-label="Show all threads"
    onClick=${() => update({ thread: "" })}>×</button>`;
  return html`<${Panel} title=${scope()} aside=${close} class="wide">
    ${figures ? profileTable(figures, "Profile of the thread") : html`<${Loading} />`}
  <//>`;
}

/**
 * @param {keyof typeof MEASURES} measure
 * @param {string[]} names
 * @returns {Grid | undefined}
 */
function useGrid(measure, names) {
  const source = cells(measure);
  const key = [source?.values, JSON.stringify(names), state.search];
  const lines = useMemo(() => source && linesOf(source, names), key);
  return lines && { names, lines, show: measure === "calls" ? format.number : amount };
}

export function Nodes() {
  const tab = state.tab || run.threads.length <= MOST_BARS ? chosen("tab", TABS) : "heat";
  const measure = chosen("measure", MEASURES);
  // Only exclusive values add up, so only they are stacked.
  const upper = tab === "bars" ? "exclusive" : measure;
  const found = ranked(upper).map(functionOf);
  const one = functions.has(state.fn) ? [state.fn] : found.slice(0, 1);
  const names = { bars: found.slice(0, STACKED), heat: found.slice(0, MAPPED), histogram: one }[
    tab
  ];
  const [grid, single] = [useGrid(upper, names), useGrid(measure, one)];
  if (!grid || !single || !wholeProfile()) return html`<${Loading} />`;
  const left = run.location_count - run.threads.length;
  return html`<div class="toolbar">
      <${Choice} field="tab" choices=${TABS} value=${tab} />
      ${(tab !== "bars" || state.fn) && html`<${Choice} field="measure" choices=${MEASURES} />`}
      <span class="muted">
        ${format.plural(run.threads.length, "thread")}${left > 0 && `, and ${format.count(left)} left out`}
      </span>
      ${tab === "heat" && html`<${Scale} low="0" high="each function's largest" />`}
    </div>
    ${names.length > 0 ? { bars, heat, histogram }[tab](grid) : html`<p class="none">Nothing matches the search.</p>`}
    ${
      (functions.has(state.fn) || thread() >= 0) &&
      html`<div class="below">
      ${functions.has(state.fn) && acrossThreads(single)} ${thread() >= 0 && threadProfile()}
    </div>`
    }`;
}
