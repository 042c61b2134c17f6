// Tables of functions, user events and async functions.

import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { amountText, callsText, countsInTotal, functionOf } from "#run";
import { isRust, lacksThreadDetail, profile, run, scope } from "#run";
import { matches, searchText } from "#search";
import { figure, name, selecting, share } from "#ui/columns";
import { NotInFile, Choice, chosen, Empty, Loading, Name } from "#ui/widgets";
import { table } from "#ui/table";

/** @import {Column} from "#ui/table" */

const TABS = { timers: "Timers", events: "User events", async: "Async" };

/** @type {Record<Mark, [string, string]>} */
const MARKS = {
  partial: ["partial", "A call was open at the last record, and is counted up to there"],
  throttled: ["throttled", "Later calls were not timed; their time is in their callers"],
  estimated: ["estimate", "From samples, or from a counter that ran for part of the time"],
  overhead: ["overhead", "The probes account for half of its exclusive time or more"],
  inclusive_at_least: ["at least", "How its timers nest is unknown, so inclusive is a lower bound"],
  no_call: ["begun elsewhere", "Its calls began on another thread"],
};

/** @type {(value: number, row: Row) => string} */
const shown = (value, row) => amountText(value, run.functions[row.function]);

/** @param {Row} row */
const nameOf = (row) => row.name ?? functionOf(row);

/** @type {(name: string, row: Row) => import("preact").ComponentChildren} */
function title(name, row) {
  const tags = row.marks.map((mark) => MARKS[mark]);
  if (row.children.length > 1) tags.unshift([`×${row.children.length}`, "Instantiations"]);
  if (!countsInTotal(row)) tags.push(["idle", "Not part of the total"]);
  return html`<${Name} name=${name} of=${functionOf(row)} />
    ${tags.map(([text, help]) => html`<span class="tag" title=${help}>${text}</span>`)}`;
}

/**
 * @param {Profile} figures
 * @returns {import("#ui/table").Options<Row>}
 */
function basics({ rows, total }) {
  const found = (/** @type {Row} */ row) => matches(nameOf(row));
  return {
    label: "Functions",
    rows: rows.filter(found),
    keyOf: (row) => `${row.function} ${row.name}`,
    childrenOf: (row) => row.children,
    // A search for a type opens the function, so that its instantiations can be seen.
    startsOpen: (row) => !nameOf(row).toLowerCase().includes(searchText()),
    sort: "-Exclusive",
    ...selecting((/** @type {Row} */ row) => functionOf(row)),
    columns: [
      { title: "Function", value: nameOf, show: title, text: true, folds: true, least: 280 },
      share(
        "Share",
        (/** @type {Row} */ row) => (countsInTotal(row) ? row.exclusive / total : null),
        functionOf,
      ),
      figure("Exclusive", (row) => row.exclusive, shown, "Without callees"),
      figure("Inclusive", (row) => row.inclusive, shown, "With callees"),
      figure(
        "Calls",
        (row) => row.calls,
        (calls, row) => callsText(calls, run.functions[row.function]),
      ),
    ],
  };
}

/**
 * A profile in a few columns.
 * @param {Profile} figures
 * @param {string} label
 * @param {number} [limit] keeps only this many of the costliest timers
 */
export function profileTable(figures, label, limit) {
  const options = basics(figures);
  const timed = options.rows.filter(countsInTotal).sort((a, b) => b.exclusive - a.exclusive);
  return table({ ...options, label, rows: limit ? timed.slice(0, limit) : options.rows });
}

/** @param {Profile} figures */
function timers(figures) {
  const options = basics(figures);
  const help = "Of the exclusive value, over the threads that ran it";
  /** @type {(title: string, field: keyof Spread, show?: typeof shown) => Column<Row>} */
  const across = (title, field, show = shown) =>
    figure(title, (row) => row.spread?.[field] ?? null, show, help);
  const spread = [
    across("Threads", "count", format.number),
    across("Min", "min"),
    across("Mean", "mean"),
    across("Max", "max"),
    across("Deviation", "deviation"),
  ];
  options.columns.push(
    figure("Per call", (row) => row.per_call, shown, "Inclusive"),
    ...(figures.rows[0]?.spread ? spread : []),
    { title: "Group", value: (row) => run.functions[row.function].group, text: true, width: 110 },
  );
  return table({ ...options, main: true });
}

/** @param {Profile} figures */
function events({ events: rows }) {
  if (lacksThreadDetail()) return html`<${NotInFile} />`;
  if (rows.length === 0) {
    const commands = isRust
      ? ['tau::event!("Iterations", count);']
      : ['TAU_REGISTER_EVENT(iterations, "Iterations");', "TAU_EVENT(iterations, count);"];
    return html`<${Empty} title="No user events" commands=${commands}>
      A user event collects the values of anything that your program counts or measures.
    <//>`;
  }
  return table({
    label: "User events",
    rows: rows.filter((row) => matches(row.name)),
    main: true,
    sort: "Event",
    columns: [
      { title: "Event", value: (row) => row.name, text: true },
      figure("Count", (row) => row.count),
      { ...figure("Min", (row) => row.min, format.number), width: 130 },
      { ...figure("Mean", (row) => row.mean, format.number), width: 130 },
      { ...figure("Max", (row) => row.max, format.number), width: 130 },
      { ...figure("Deviation", (row) => row.deviation, format.number), width: 130 },
    ],
  });
}

function futures() {
  const rows = part("futures");
  if (rows === undefined) return html`<${Loading} />`;
  if (!rows?.length && !isRust) {
    return html`<${Empty} title="No async functions ran">Only those of Rust are recorded.<//>`;
  }
  if (!rows?.length) {
    const commands = ["#[tau_profile]", "async fn handle(request: Request) { … }"];
    return html`<${Empty} title="No async functions ran" commands=${commands}>
      Time an async function, by hand or with cargo tau run, to see how long its calls were busy
      and how long they were suspended.
    <//>`;
  }
  return table({
    label: "Async functions",
    rows: rows.filter((row) => matches(row.name)),
    main: true,
    sort: "-Busy",
    ...selecting((/** @type {AsyncRow} */ row) => row.name),
    columns: [
      name("Async function", (row) => row.name),
      figure("Calls", (row) => row.calls),
      figure("Cancelled", (row) => row.cancelled),
      figure("Median", (row) => row.p50, format.time, "From first poll to end"),
      figure("p99", (row) => row.p99, format.time, "From first poll to end"),
      figure("Busy", (row) => row.busy, format.time),
      figure("Suspended", (row) => row.suspended, format.time),
      rows.some((row) => row.ready !== null) &&
        figure("Ready", (row) => row.ready, format.time, "Woken, but not yet polled"),
      figure("Polls", (row) => row.polls),
      figure("Longest poll", (row) => row.longest_poll, format.time),
      figure("Slow polls", (row) => row.slow_polls, format.count, "Polls of 10 ms or more"),
    ],
  });
}

export function Functions() {
  const tab = chosen("tab", TABS);
  const figures = profile();
  return html`<div class="toolbar">
      <${Choice} field="tab" choices=${TABS} /><span class="muted">${tab === "async" ? "All threads" : scope()}</span>
    </div>
    ${figures ? { timers, events, async: futures }[tab](figures) : html`<${Loading} />`}`;
}
