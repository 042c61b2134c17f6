// The profile of a selected range, counted by the same rules as `tau report`.

import * as format from "#format";
import { html } from "#html";
import { sum } from "#maths";
import { functionNamed } from "#run";
import { matches } from "#search";
import { finestDetail, totalsOf } from "#timeline/queries";
import { figure, selecting, share } from "#ui/columns";
import { table } from "#ui/table";
import { Loading, Name, Panel } from "#ui/widgets";

/** @typedef {Label & Cost & {children: RangeRow[]}} RangeRow */

/**
 * Adds up the slices by function, with a child row for each instantiation. A slice's time is added
 * to its own timer and taken from its caller's exclusive time.
 * @param {Outline} outline
 * @param {RangeTotals} totals
 * @param {LaneRole[]} roles the lanes that count
 */
function rowsOf({ kinds, labels }, totals, roles) {
  /** @type {Map<string | number, RangeRow>} */
  const known = new Map();
  /** @type {(key: string | number, label: Label, siblings: RangeRow[]) => RangeRow} */
  const rowFor = (key, label, siblings) => {
    let row = known.get(key);
    if (!row) {
      known.set(key, (row = { ...label, calls: 0, inclusive: 0, exclusive: 0, children: [] }));
      siblings.push(row);
    }
    return row;
  };
  /** @type {RangeRow[]} */
  const rows = [];
  /** @type {(region: number, calls: number, exclusive: number, inclusive: number[]) => void} */
  const add = (region, calls, exclusive, inclusive) => {
    const { name, function: of } = labels[region];
    const parent = rowFor(of, { name: of, function: of }, rows);
    const own = name === of ? [] : [rowFor(region, labels[region], parent.children)];
    [parent, ...own].forEach((row, level) => {
      row.calls += calls;
      row.exclusive += exclusive;
      row.inclusive += inclusive[level];
    });
  };
  for (const role of roles) {
    // The time that a worker spends outside all timers is idle, and belongs to no row.
    const isIdleRoot = (/** @type {number} */ region) =>
      role !== "main" && functionNamed(labels[region].function)?.root;
    for (const [kind, [begun, time] = [0, 0]] of Object.entries(totals[role])) {
      const { region, caller, in_same_function, recursive, resumed } = kinds[Number(kind)];
      const own = isIdleRoot(region) ? 0 : time;
      add(region, resumed ? 0 : begun, own, [in_same_function ? 0 : own, recursive ? 0 : own]);
      if (caller === null) continue;
      if (isIdleRoot(caller)) add(caller, 0, 0, [time, time]);
      else add(caller, 0, -time, [0, 0]);
    }
  }
  // Estimates from a file's summaries can give callees more time than their caller had.
  for (const row of known.values()) row.exclusive = Math.max(0, row.exclusive);
  return rows;
}

/** @param {RangeRow} row */
const isIdle = (row) => functionNamed(row.function)?.idle;

/** @param {RangeRow[]} rows */
function rangeTable(rows) {
  const total = sum(rows, (row) => (isIdle(row) ? 0 : row.exclusive));
  /** @type {(name: string, row: RangeRow) => import("preact").ComponentChildren} */
  const show = (name, row) =>
    html`<${Name} name=${name} of=${row.function} />
      ${isIdle(row) && html`<span class="tag" title="Not part of the total">idle</span>`}`;
  return table({
    label: "Profile of the range",
    rows: rows.filter((row) => matches(row.name)),
    sort: "-Exclusive",
    keyOf: (row) => row.name,
    childrenOf: (row) => row.children,
    ...selecting((/** @type {RangeRow} */ row) => row.function),
    columns: [
      { title: "Function", value: (row) => row.name, show, text: true, folds: true },
      share(
        "Share",
        (row) => (isIdle(row) ? null : row.exclusive / total),
        (row) => row.function,
      ),
      figure("Exclusive", (row) => row.exclusive, format.time),
      figure("Inclusive", (row) => row.inclusive, format.time),
      figure("Calls", (row) => row.calls, format.count, "Calls begun in the range"),
    ],
  });
}

/**
 * Logical tracks count only if the range covers nothing else.
 * @param {Outline} outline
 * @param {import("#timeline/queries").Area} area
 */
export function rangeProfile(outline, area) {
  const lanes = outline.lanes.slice(area.first, area.end);
  const threads = lanes.filter(({ role }) => role !== "track").length;
  const where = threads ? format.plural(threads, "thread") : format.plural(lanes.length, "track");
  const totals = totalsOf(outline, area);
  const rows = totals && rowsOf(outline, totals, threads ? ["main", "worker"] : ["track"]);
  const estimated = finestDetail() > 0 && html`<span class="tag">estimated from summaries</span>`;
  return html`<${Panel} title=${`${format.time(area.to - area.from)} on ${where}`}
    aside=${estimated} class="wider">${rows ? rangeTable(rows) : html`<${Loading} />`}<//>`;
}
