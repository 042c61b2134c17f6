// A table of who waits for whom. A row unfolds into all its causes.

import * as format from "#format";
import { html } from "#html";
import { printable } from "#names";
import { matches, searchText } from "#search";
import { state, update } from "#state";
import { figure, name, selecting } from "#ui/columns";
import { table } from "#ui/table";
import { Link, Name } from "#ui/widgets";

/** @import {Column} from "#ui/table" */

/**
 * A place with its main cause, or below it just one cause.
 * @typedef {{waiter: Waiter, cause: Blame | undefined, isPlace: boolean}} Line
 */

/**
 * The part of the timeline around a span of time.
 * @param {number[]} span
 */
export function around([start, end]) {
  const margin = Math.max(end - start, 1000) / 2;
  return `${Math.max(0, Math.round(start - margin))},${Math.round(end + margin)}`;
}

/** @param {Waiter} waiter */
const waitedFor = ({ kind, call, object }) =>
  printable([object || kind.replace(/^(for|at) /, ""), call].filter(Boolean).join(" in "));

/** @type {(value: unknown, line: Line) => import("preact").ComponentChildren} */
function intoTimeline(_, { waiter, cause }) {
  const [fn, thread] = [cause?.function ?? waiter.function, cause?.thread ?? ""];
  const to = { view: "timeline", fn, thread, time: waiter.example ? around(waiter.example) : "" };
  const stop = (/** @type {Event} */ event) => event.stopPropagation();
  return html`<span onClick=${stop}><${Link} to=${{ ...to, range: "", hide: "" }}>Timeline<//></span>`;
}

/**
 * @param {string} label
 * @param {Waiter[]} waiters
 * @param {{brief?: boolean, hasTrace?: boolean}} options
 */
export function waiterTable(label, waiters, { brief, hasTrace }) {
  const isFound = (/** @type {Waiter} */ one) =>
    [one.function, one.call, one.object, ...one.causes.map((it) => it.function)].some(matches);
  /** @type {Line[]} */
  const rows = waiters
    .filter(isFound)
    .map((waiter) => ({ waiter, cause: waiter.causes[0], isPlace: true }));
  /** @type {<T>(value: (waiter: Waiter) => T) => (line: Line) => T | null} */
  const ofPlace = (value) => (line) => (line.isPlace ? value(line.waiter) : null);
  const causeOf = (/** @type {Line} */ line) => line.cause?.function ?? "";
  const hasCauses = waiters.some((one) => one.causes.length > 0);
  /** @type {Column<Line>["show"]} */
  const waitingIn = (name, { waiter: { place, still_waiting: open } }) =>
    html`<${Name} name=${name} note=${place} />
      ${open > 0 && html`<span class="tag" title="At the last record">${open} still waiting</span>`}`;
  /** @type {Column<Line>["show"]} */
  const causedBy = (name, { cause }) =>
    name &&
    html`<span onClick=${(/** @type {Event} */ event) => {
      event.stopPropagation();
      update({ fn: name });
    }} class="own-target"><${Name} name=${name} note=${cause?.place} /></span>`;
  return table({
    label,
    rows,
    main: !brief,
    sort: "-Time",
    keyOf: ({ waiter, cause, isPlace }) => (isPlace ? waiter : cause),
    childrenOf: ({ waiter, isPlace }) =>
      isPlace && waiter.causes.length > 1
        ? waiter.causes.map((cause) => ({ waiter, cause, isPlace: false }))
        : [],
    startsOpen: ({ waiter }) =>
      waiter.causes
        .slice(1)
        .some((it) => (searchText() ? matches(it.function) : it.function === state.fn)),
    ...selecting((/** @type {Line} */ line) =>
      line.isPlace ? line.waiter.function : causeOf(line),
    ),
    columns: [
      {
        title: "Waiting in",
        value: ofPlace((one) => one.function),
        show: waitingIn,
        text: true,
        folds: true,
      },
      !brief &&
        waiters.some((one) => one.who) && {
          title: "Who",
          value: ofPlace((one) => one.who),
          text: true,
          width: 96,
        },
      { title: "For", value: ofPlace(waitedFor), text: true },
      figure(
        "Time",
        (line) => (line.isPlace ? line.waiter.time : (line.cause?.time ?? null)),
        format.time,
        "Summed over the threads that waited",
      ),
      !brief && {
        ...figure(
          "Count",
          ofPlace((one) => one.waits),
        ),
        width: 62,
      },
      hasCauses && { ...name("Caused by", causeOf), show: causedBy },
      hasCauses && {
        title: "On",
        value: (line) => line.cause?.who ?? null,
        text: true,
        width: 104,
      },
      hasCauses &&
        !brief && {
          ...figure("Share", (line) => line.cause?.share ?? null, format.percent),
          width: 68,
        },
      hasTrace === true && {
        title: "Show",
        value: () => 0,
        show: intoTimeline,
        width: 72,
        text: true,
      },
    ],
  });
}
