// The tables under the timeline: about the selection, or else about waits and the critical path.

import * as format from "#format";
import { html } from "#html";
import { threadTitle } from "#run";
import { matches } from "#search";
import { state, update } from "#state";
import { selectedArrow } from "#timeline/arrows";
import { zoomToSelection } from "#timeline/gestures";
import { describeArrow } from "#timeline/pick";
import { momentOf } from "#timeline/queries";
import { rangeProfile } from "#timeline/range";
import { stackAt } from "#timeline/marks";
import { labelOf, shows } from "#timeline/scene";
import { figure, name, selecting, share } from "#ui/columns";
import { waiterTable } from "#ui/waiters";
import { Facts, Loading, Panel } from "#ui/widgets";
import { table } from "#ui/table";

/** @import {Area} from "#timeline/queries" */

const closeButton = () =>
  html`<button class="icon" aria-label="Clear the selection"
    onClick=${() => update({ range: "", arrow: "" })}>×</button>`;

/** @type {(outline: Outline, area: Area) => unknown} */
function callStack(outline, { from, first, end }) {
  const selected = outline.lanes.findIndex(({ id }) => id === state.thread);
  const lane = selected >= first && selected < end ? selected : first;
  const moment = momentOf(from, lane);
  const stack = stackAt(moment?.lanes.get(lane), from);
  const rows = stack.map((slice) => ({ ...slice, ...labelOf(outline, slice.kind) }));
  const title = `Call stack of ${threadTitle(outline.lanes[lane])} at ${format.moment(from, 1)}`;
  if (!moment) return html`<${Panel} title=${title} aside=${closeButton()}><${Loading} /><//>`;
  return html`<${Panel} title=${title} aside=${closeButton()}>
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

/** @type {(outline: Outline, arrow: import("#timeline/marks").Arrow) => unknown} */
function arrowDetails(outline, arrow) {
  const { title, rows } = describeArrow(outline, arrow);
  const times = [
    ["Sent at", format.moment(arrow.sent, 1)],
    ["Arrived at", format.moment(arrow.arrived, 1)],
  ];
  const zoom = html`<button class="button" onClick=${() => zoomToSelection(outline)}>Zoom to it</button>`;
  const { sent, sender } = arrow;
  return html`<${Panel} title=${title} aside=${zoom}>
      <div class="padded"><${Facts} rows=${[...rows, ...times]} /></div>
    <//>
    ${callStack(outline, { from: sent, to: sent, first: sender, end: sender + 1 })}`;
}

/** @param {Waits} waits */
function waitsAndPath({ places, path }) {
  const causeTable = waiterTable("Waits", places, { brief: true });
  const pathTable = table({
    label: "Critical path",
    rows: path.filter((row) => matches(row.name)),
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
      figure(
        "Saved if free",
        (row) => row.most_gain,
        format.time,
        "How much shorter the run would be if this took no time",
      ),
    ],
  });
  return html`${places.length > 0 && html`<${Panel} title="Waits" class="wide">${causeTable}<//>`}
    <${Panel} title="Critical path">${pathTable}<//>`;
}

/** @param {{outline: Outline, waits: Waits | null | undefined, area: Area | undefined}} props */
export function Panels({ outline, waits, area }) {
  const arrow = selectedArrow(outline);
  if (arrow) return html`<div class="below">${arrowDetails(outline, arrow)}</div>`;
  if (area) {
    return html`<div class="below">
      ${area.to > area.from && rangeProfile(outline, area)} ${callStack(outline, area)}
    </div>`;
  }
  return waits?.path.length && shows("tables")
    ? html`<div class="below">${waitsAndPath(waits)}</div>`
    : null;
}
