// Every thread side by side: stacked bars, a heat map or a histogram.

import { colourOf, NEUTRAL } from "#colours";
import * as format from "#format";
import { html } from "#html";
import { largest, sum } from "#maths";
import {
  amount,
  amountText,
  functionNamed,
  cells,
  countsInTotal,
  functionOf,
  functions,
  profile,
  run,
  scope,
  thread,
  threadTitle,
  wholeProfile,
} from "#run";
import { matches, searchText } from "#search";
import { state, update } from "#state";
import { heatMap } from "#ui/heatmap";
import { binsOf, Histogram } from "#ui/histogram";
import { Bar, Choice, chosen, Loading, Name, Panel, Scale, Swatch } from "#ui/widgets";
import { table } from "#ui/table";
import { withTooltip } from "#ui/tooltip";
import { profileTable } from "#views/functions";
import { useMemo } from "preact/hooks";

const TABS = { bars: "Bars", heat: "Heat map", histogram: "Histogram" };
const MEASURES = { exclusive: "Exclusive", inclusive: "Inclusive", calls: "Calls" };
/** With more threads than this, the view opens as a heat map. */
const MAX_BARS = 128;
/** How many functions get a part of each bar, and how many a row of the heat map. */
const [MAX_STACKED, MAX_MAPPED] = [16, 40];

/** @typedef {{thread: number, values: Float64Array, total: number, busy: number}} Line */
/** @typedef {{names: string[], lines: Line[], show: (value: number) => string}} Grid */

/**
 * The values of some functions on every thread. A line's `total` covers these and all functions that
 * match the search. Its `busy` is what shares refer to: all functions, without idle time.
 * @param {NonNullable<ReturnType<typeof cells>>} source
 * @param {string[]} names
 * @returns {Line[]}
 */
function linesOf({ starts, owners, values }, names) {
  const columns = new Int32Array(run.functions.length).fill(-1);
  names.forEach((name, column) => (columns[functions.get(name) ?? -1] = column));
  const counted = run.functions.map(({ name }, index) => columns[index] >= 0 || matches(name));
  return run.threads.map((_, thread) => {
    const line = { thread, values: new Float64Array(names.length), total: 0, busy: 0 };
    for (let cell = starts[thread]; cell < starts[thread + 1]; cell++) {
      if (columns[owners[cell]] >= 0) line.values[columns[owners[cell]]] = values[cell];
      if (counted[owners[cell]]) line.total += values[cell];
      if (!run.functions[owners[cell]].idle) line.busy += values[cell];
    }
    return line;
  });
}

/**
 * The functions that match the search, and the selected one, the largest first.
 * @param {keyof Cost} measure
 */
function ranked(measure) {
  /** @type {{function: number, size: number, spread?: Spread}[]} */
  const all = run.functions.map(({ cost }, index) => ({ function: index, size: cost }));
  // A function that ran only on logical tracks has no row, and keeps its cost as its size.
  for (const row of wholeProfile()?.rows ?? []) all[row.function] = { ...row, size: row[measure] };
  const found = all.filter(
    (one) => functionOf(one) === state.fn || (one.size > 0 && matches(functionOf(one))),
  );
  return found.sort((a, b) => b.size - a.size);
}

/**
 * @param {string} where
 * @param {string[]} names
 * @param {{values: ArrayLike<number>, total: number, busy: number}} line
 * @param {number} scale the value that fills the whole width
 */
function stack(where, names, { values, total, busy }, scale) {
  /** @type {(name: string, value: number) => unknown} */
  const segment = (name, value) => {
    const style = {
      width: `${(value / scale) * 100}%`,
      background: name ? colourOf(name) : undefined,
    };
    const index = functions.get(name);
    const hasShare = index !== undefined && busy > 0 && countsInTotal({ function: index });
    const rows = [
      [where, amountText(value, functionNamed(name))],
      hasShare && ["Share", format.percent(value / busy)],
    ];
    /** @param {MouseEvent} event */
    const select = (event) => {
      event.stopPropagation();
      update({ fn: name });
    };
    const kind = `${name ? "" : "rest"} ${state.fn && name !== state.fn ? "dim" : ""}`;
    return html`<i class=${kind} style=${style} onClick=${select}
      ...${withTooltip(() => ({ title: name || "All other functions", rows }))} />`;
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
  const spreads = new Map(ranked("exclusive").map((row) => [functionOf(row), row.spread]));
  const statistics = /** @type {const} */ ([
    ["Mean", "mean_of_all"],
    ["Deviation", "deviation"],
  ]).map(([title, field]) => ({
    title,
    values: names.map((name) => spreads.get(name)?.[field] ?? 0),
    total: sum(spreads.values(), (spread) => spread?.[field] ?? 0),
    busy: title === "Mean" ? (wholeProfile()?.total ?? 0) / run.thread_count : 0,
  }));
  const scale = largest([...lines, ...statistics], (line) => line.total);
  const pinned = statistics.map(
    ({ title, ...line }) => html`<div role="row" class="pinned">
      <div role="gridcell" class="text">${title}</div>
      <div role="gridcell" class="text">${stack(title, names, line, scale)}</div>
      <div role="gridcell" class="figure">${title === "Mean" && amount(line.total)}</div>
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
        show: (_, line) => stack(run.threads[line.thread].id, names, line, scale),
        help: "Sorts by the selected function",
        text: true,
      },
      { title: "Total", value: (line) => line.total, show: amount, width: 90 },
    ]),
  });
  return html`<ul class="legend" aria-label="Legend">
      ${names.map(item)}
      ${
        spreads.size > names.length &&
        html`<li><${Swatch} colour="var(--rest)" />${format.plural(spreads.size - names.length, "other")}</li>`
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
function binned({ lines }) {
  const items = lines.map((line) => ({ name: run.threads[line.thread].id, value: line.values[0] }));
  const bins = binsOf(items);
  return { bins, selected: state.bin ? bins[Number(state.bin)] : undefined };
}

/** @param {Grid} grid of one function */
function histogram(grid) {
  const [{ names, show }, { bins, selected }] = [grid, binned(grid)];
  const onSelect = (/** @type {number} */ index) =>
    update({ fn: names[0], bin: bins[index] === selected ? "" : String(index) });
  return html`<${Panel} title=${html`Threads by <${Name} name=${names[0]} />`} class="grows">
    <${Histogram} colour=${colourOf(names[0])} ...${{ bins, selected, show, onSelect }} />
  <//>`;
}

/**
 * Lists every thread, or only those in the selected bar of the histogram.
 * @param {Grid} grid of one function
 */
function acrossThreads(grid) {
  const [{ names, lines, show }, bin] = [grid, state.bin && binned(grid).selected];
  const [name] = names;
  const inBin = bin && new Set(bin.items.map((item) => item.name));
  const where = bin ? `from ${show(bin.low)} to ${show(bin.high)}` : "on every thread";
  const most = largest(lines, (line) => line.values[0]);
  const colour = functions.has(name) ? colourOf(name) : NEUTRAL;
  const title = MEASURES[chosen("measure", MEASURES)];
  return html`<${Panel} title=${html`<${Name} name=${name} /> ${where}`}>
    ${table({
      label: "One function on every thread",
      rows: inBin ? lines.filter((line) => inBin.has(run.threads[line.thread].id)) : lines,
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
  const isEstimate = names.some((name) => functionNamed(name)?.estimated);
  const show = (/** @type {number} */ value) => format.estimate(amount(value), isEstimate);
  return lines && { names, lines, show: measure === "calls" ? format.number : show };
}

export function Nodes() {
  const tab = state.tab || run.threads.length <= MAX_BARS ? chosen("tab", TABS) : "heat";
  const measure = chosen("measure", MEASURES);
  // Only exclusive values add up, so only they are stacked.
  const upper = tab === "bars" ? "exclusive" : measure;
  const found = ranked(upper).map(functionOf);
  const one = functions.has(state.fn) ? [state.fn] : found.slice(0, 1);
  const limit = tab === "bars" ? MAX_STACKED : MAX_MAPPED;
  const names =
    tab === "histogram" ? one : found.filter((name, i) => i < limit || name === state.fn);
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
    ${names.length > 0 ? { bars, heat, histogram }[tab](grid) : html`<p class="none">${searchText() ? "Nothing matches the search." : "All values are zero."}</p>`}
    ${
      (functions.has(state.fn) || thread() >= 0) &&
      html`<div class="below">
      ${functions.has(state.fn) && acrossThreads(single)} ${thread() >= 0 && threadProfile()}
    </div>`
    }`;
}
