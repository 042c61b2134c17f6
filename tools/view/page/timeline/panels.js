// The tables under the timeline: about the selection, or else about waits and the critical path.

import * as format from "#format";
import { html } from "#html";
import { sum } from "#maths";
import { threadTitle } from "#run";
import { matches, state, update } from "#state";
import { finestDetail, momentOf, tallyOf } from "#timeline/layers";
import { stackAt } from "#timeline/marks";
import { labelOf, shows } from "#timeline/scene";
import { figure, name, selecting, share } from "#ui/columns";
import { Panel } from "#ui/parts";
import { table } from "#ui/table";

/** @import {Area, Tally} from "#timeline/layers" */

/**
 * Adds up the time of each kind of slice by timer.
 * @param {Outline} outline
 * @param {Tally} tally
 */
function profileOf({ kinds, labels }, tally) {
  /** @type {Map<number, Label & {calls: number, inclusive: number, exclusive: number}>} */
  const rows = new Map();
  const rowOf = (/** @type {number} */ region) => {
    const row = rows.get(region) ?? { ...labels[region], calls: 0, inclusive: 0, exclusive: 0 };
    rows.set(region, row);
    return row;
  };
  for (const [kind, [begun, time]] of Object.entries(tally)) {
    const { region, caller, recursive, resumed } = kinds[Number(kind)];
    const row = rowOf(region);
    row.calls += resumed ? 0 : begun;
    row.inclusive += recursive ? 0 : time;
    row.exclusive += time;
    if (caller !== null) rowOf(caller).exclusive -= time;
  }
  return Array.from(rows.values(), (row) => ({ ...row, exclusive: Math.max(0, row.exclusive) }));
}

/** @type {(outline: Outline, area: Area) => unknown} */
function rangeProfile(outline, area) {
  const rows = profileOf(outline, tallyOf(area) ?? {});
  const total = sum(rows, (row) => row.exclusive);
  const title = `${format.time(area.to - area.from)} on ${format.plural(area.end - area.first, "thread")}`;
  const estimated = finestDetail() > 0 && html`<span class="tag">estimated from summaries</span>`;
  return html`<${Panel} title=${title} aside=${estimated} class="wide">
    ${table({
      label: "Profile of the range",
      rows: rows.filter((row) => matches(row.name)),
      sort: "-Exclusive",
      ...selecting((/** @type {typeof rows[0]} */ row) => row.function),
      columns: [
        name(
          "Function",
          (row) => row.name,
          (row) => row.function,
        ),
        share(
          "Share",
          (row) => row.exclusive / total,
          (row) => row.function,
        ),
        figure("Exclusive", (row) => row.exclusive, format.time),
        figure("Inclusive", (row) => row.inclusive, format.time),
        figure("Calls", (row) => row.calls, format.count, "Calls begun in the range"),
      ],
    })}
  <//>`;
}

/** @type {(outline: Outline, area: Area) => unknown} */
function callStack(outline, { from, first, end }) {
  const selected = outline.lanes.findIndex(({ id }) => id === state.thread);
  const lane = selected >= first && selected < end ? selected : first;
  const stack = stackAt(momentOf(from, lane)?.lanes.get(lane), from);
  const rows = stack.map((slice) => ({ ...slice, ...labelOf(outline, slice.kind) }));
  const title = `Call stack of ${threadTitle(outline.lanes[lane])} at ${format.moment(from, 1)}`;
  const close = html`<button class="icon" aria-label="Clear the selection"
    onClick=${() => update({ range: "" })}>×</button>`;
  return html`<${Panel} title=${title} aside=${close}>
    ${table({
      label: "Call stack",
      rows,
      ...selecting((/** @type {typeof rows[0]} */ row) => row.function),
      columns: [
        name(
          "Function",
          (row) => (row.count > 1 ? `mostly ${row.name}` : row.name),
          (row) => row.function,
        ),
        figure("Open for", (row) => (row.count > 1 ? null : from - row.start), format.time),
        figure("Duration", (row) => (row.count > 1 ? null : row.end - row.start), format.time),
      ],
    })}
  <//>`;
}

/** @param {Waits} waits */
function waitsAndPath({ causes, path }) {
  const causeTable = table({
    label: "Waits",
    rows: causes,
    sort: "-Lost",
    ...selecting((/** @type {WaitCause} */ row) => row.waiting_in.name),
    columns: [
      figure("Lost", (row) => row.lost, format.time, "Summed over the threads that waited"),
      { title: "Kind", value: (row) => row.kind.replace("_", " "), text: true, width: 130 },
      name("Waiting in", (row) => row.waiting_in.name),
      name("Call", (row) => row.call ?? ""),
      name("Caused by", (row) => row.causes[0]?.name ?? ""),
    ],
  });
  const pathTable = table({
    label: "Critical path",
    rows: path.filter((row) => row.on_path > 0),
    sort: "-Time",
    ...selecting((/** @type {PathShare} */ row) => row.name),
    columns: [
      name("Function", (row) => row.name),
      share(
        "Share",
        (row) => row.share,
        (row) => row.name,
      ),
      figure("Time", (row) => row.on_path, format.time),
      figure("Most gain", (row) => row.most_gain, format.time, "If it took no time at all"),
    ],
  });
  return html`${causes.length > 0 && html`<${Panel} title="Waits" class="wide">${causeTable}<//>`}
    <${Panel} title="Critical path">${pathTable}<//>`;
}

/** @param {{outline: Outline, waits: Waits | null | undefined, area: Area | undefined}} props */
export function Panels({ outline, waits, area }) {
  if (area) {
    return html`<div class="below">
      ${area.to > area.from && rangeProfile(outline, area)} ${callStack(outline, area)}
    </div>`;
  }
  return waits?.path.length && shows("tables")
    ? html`<div class="below">${waitsAndPath(waits)}</div>`
    : null;
}
