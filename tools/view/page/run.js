// The run on screen, and its figures under the shared metric and thread.

import { column, load, part } from "#data";
import * as format from "#format";
import { state } from "#state";

/** @type {[Run, Problem[]]} */
export const [run, problems] = await Promise.all([load("run"), load("problems")]);

/** Whether the program is known to be in Rust, so that advice may name Cargo and the Rust API. */
export const isRust = run.metadata.some(([key]) => key === "Cargo Profile");

/** Each function's index in `run.functions`, by name. */
export const functions = new Map(run.functions.map(({ name }, index) => [name, index]));

/**
 * @param {string} name
 * @returns {RunFunction | undefined}
 */
export const functionNamed = (name) => run.functions[functions.get(name) ?? -1];

/** @param {{function: number}} row */
export const functionOf = (row) => run.functions[row.function].name;

/**
 * Whether a row is part of the total that shares refer to. Idle time is not.
 * @param {{function: number}} row
 */
export const countsInTotal = (row) => !run.functions[row.function].idle;

/** The index of the chosen metric. */
export function metric() {
  const index = run.metrics.findIndex(({ name }) => name === state.metric);
  return index < 0 ? run.default_metric : index;
}

/** The index of the selected thread, or -1. */
export const thread = () => run.threads.findIndex(({ id }) => id === state.thread);

/** @param {Thread} thread */
export const threadTitle = ({ id, name }) => (name ? `${id} ${name}` : id);

/** Names the threads that the figures on screen cover. */
export const scope = () =>
  thread() < 0 ? "All threads" : `Thread ${threadTitle(run.threads[thread()])}`;

/**
 * A value of the chosen metric, with its unit.
 * @param {number} value
 */
export const amount = (value) => format.inUnit(value, run.metrics[metric()].unit);

/** @type {number[] | undefined} */
let starts;

/**
 * A figure for each function on each thread. The cells of thread `t` are those from `starts[t]` up
 * to `starts[t + 1]`.
 * @param {keyof Cost} measure
 */
export function cells(measure) {
  const [counts, owners] = [column("cells/count"), column("cells/function")];
  const values = column(measure === "calls" ? "cells/calls" : `cells/${metric()}/${measure}`);
  if (!counts || !owners || !values) return undefined;
  let end = 0;
  starts ??= [0, ...Array.from(counts, (count) => (end += count))];
  return { starts, owners, values };
}

/** The figures of all threads, or undefined while they load. */
export const wholeProfile = () => part("profile")?.[metric()];

/** Whether a thread is selected, and the run has others. */
const isPartOfRun = () => thread() >= 0 && run.location_count > 1;

/** The figures of the selected thread or of all, or undefined while they load. */
export function profile() {
  if (!isPartOfRun()) return wholeProfile();
  const own = part(`profile/${state.thread}`);
  return own === null ? profileInCells(thread()) : own?.[metric()];
}

/**
 * A part about the selected thread, or about all.
 * @template {"memory" | "io"} Name
 * @param {Name} name
 */
export const partInScope = (name) =>
  /** @type {Parts[Name] | null | undefined} */ (
    part(isPartOfRun() ? `${name}/${state.thread}` : name)
  );

/**
 * A number of calls of a function, with a sign if it is a bound, or "?" if it is unknown.
 * @param {number} calls
 * @param {RunFunction | undefined} of
 * @param {number} [most] on one path, the upper bound if the calls are an estimate
 */
export function callsText(calls, of, most = 0) {
  if (of?.count === "unknown" || (of?.count === "at_least" && (most > 0 || !calls))) return "?";
  if (most > 0) return `≤\u202f${format.count(most)}`;
  return (of?.count === "at_least" ? "≥\u202f" : "") + format.count(calls);
}

/**
 * An amount of a function's, with a sign if it is an estimate.
 * @param {number} value
 * @param {RunFunction | undefined} of
 */
export const amountText = (value, of) => format.estimate(amount(value), of?.estimated === true);

/**
 * A flat profile of a thread whose full profile did not fit into the written file.
 * @param {number} thread
 * @returns {Profile | undefined}
 */
function profileInCells(thread) {
  const [calls, inclusive, exclusive] = [cells("calls"), cells("inclusive"), cells("exclusive")];
  if (!calls || !inclusive || !exclusive) return undefined;
  const [first, end] = calls.starts.slice(thread, thread + 2);
  const rows = Array.from(calls.owners.subarray(first, end), (owner, i) => ({
    function: owner,
    calls: calls.values[first + i],
    inclusive: inclusive.values[first + i],
    exclusive: exclusive.values[first + i],
    uncertainty: 0,
    per_call: null,
    shortest_call: null,
    mean_call: null,
    longest_call: null,
    marks: [],
    children: [],
  }));
  const total = rows.filter(countsInTotal).reduce((all, row) => all + row.exclusive, 0);
  return { total, rows, tree: [], edges: [], events: [] };
}

/** Whether the selected thread's tree and events are missing from this file. */
export const lacksThreadDetail = () => isPartOfRun() && part(`profile/${state.thread}`) === null;
