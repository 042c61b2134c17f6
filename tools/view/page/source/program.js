// Ties the program database to the selection.

import * as format from "#format";
import { run } from "#run";
import { state, update } from "#state";
import { figure } from "#ui/columns";

const namesByPlace = new Map(run.functions.map((one) => [format.place(one), one.name]));

/**
 * The name under which the run knows a function, which a hand-placed timer may have chosen.
 * @param {Database} database
 * @param {SourceFunction} one
 */
export function timerOf({ files }, { path, file, line, cost }) {
  return (cost && namesByPlace.get(`${files[file].path}:${line}`)) || path;
}

/**
 * The selected function, or else the costliest.
 * @param {Database} database
 * @returns {SourceFunction | undefined}
 */
export function focusOf(database) {
  const cost = (/** @type {SourceFunction} */ one) => one.cost?.exclusive ?? -1;
  const named = database.functions.filter((one) => timerOf(database, one) === state.fn);
  return (named.length > 0 ? named : database.functions).toSorted((a, b) => cost(b) - cost(a))[0];
}

/**
 * @param {Database} database
 * @param {SourceFunction} one
 */
export function select(database, one) {
  update({ fn: timerOf(database, one), file: `${database.files[one.file].path}:${one.line}` });
}

/**
 * Why a function has no figures.
 * @param {SourceFunction} one
 */
export function absence({ cost, skipped }) {
  return cost ? "" : skipped ? `not timed: ${skipped.replaceAll("_", " ")}` : "never ran";
}

/**
 * @template Row
 * @param {string} title
 * @param {keyof Cost} field
 * @param {(row: Row) => Partial<Cost> | null | undefined} costOf
 */
export function costColumn(title, field, costOf) {
  const show = field === "calls" ? format.count : format.time;
  return figure(title, (/** @type {Row} */ row) => costOf(row)?.[field] ?? null, show);
}
