// Connects the workspace's functions with the selected function and the file on screen.

import * as format from "#format";
import { callsText, functionNamed } from "#run";
import { state, update } from "#state";
import { figure } from "#ui/columns";

/** @typedef {{file: number, line: number}} SourcePlace */

/**
 * The place in the address, if it is in one of these files.
 * @param {string[]} files
 * @returns {SourcePlace | undefined}
 */
export function placeInAddress(files) {
  const [, path, line] = /^(.*?)(?::(\d+))?$/s.exec(state.file) ?? [];
  const file = files.indexOf(path);
  return file < 0 ? undefined : { file, line: Number(line ?? 1) };
}

/**
 * The place that the Source view should show: the one in the address, else that of the selected
 * function, else that of the costliest function. Undefined if the selected function has no source.
 * @param {Database} database
 * @returns {SourcePlace | undefined}
 */
export function placeToShow({ files, functions, timers }) {
  const given = placeInAddress(files);
  if (given) return given;
  if (state.fn) {
    const timer = timers.find(({ name }) => name === state.fn);
    return timer ?? functions.find((one) => one.timer === state.fn);
  }
  const cost = (/** @type {SourceFunction} */ one) => one.cost?.exclusive ?? -1;
  return functions.toSorted((a, b) => cost(b) - cost(a))[0] ?? { file: 0, line: 1 };
}

/**
 * The innermost function whose text includes a place.
 * @param {SourceFunction[]} functions
 * @param {SourcePlace} place
 */
export function functionAt(functions, { file, line }) {
  const around = functions.filter(
    (one) => one.file === file && one.line <= line && line <= one.end_line,
  );
  return around.sort((a, b) => a.line - b.line).at(-1);
}

/**
 * @param {Database} database
 * @param {SourceFunction} one
 */
export function select(database, one) {
  update({ fn: one.timer, file: `${database.files[one.file]}:${one.line}` });
}

/**
 * Why a function has no figures, or "" if it has some.
 * @param {SourceFunction} one
 */
export function whyNoFigures({ cost, skipped }) {
  return cost ? "" : skipped ? `not timed: ${skipped}` : "never ran";
}

/**
 * A time of a timer's, with a sign if it is an estimate.
 * @param {number} value
 * @param {string} timer
 */
export const timeOf = (value, timer) =>
  format.estimate(format.time(value), functionNamed(timer)?.estimated === true);

/**
 * @template Row
 * @param {string} title
 * @param {keyof Cost} field
 * @param {(row: Row) => Partial<Cost> | null | undefined} costOf
 * @param {(row: Row) => string | undefined} timerOf
 */
export function costColumn(title, field, costOf, timerOf) {
  /** @type {(value: number, row: Row) => string} */
  const show = (value, row) =>
    field === "calls"
      ? callsText(value, functionNamed(timerOf(row) ?? ""))
      : timeOf(value, timerOf(row) ?? "");
  return figure(title, (/** @type {Row} */ row) => costOf(row)?.[field] ?? null, show);
}
