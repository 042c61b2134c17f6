// Columns and behaviour that many tables share.

import { colourOf } from "#colours";
import * as format from "#format";
import { html } from "#html";
import { state, update } from "#state";
import { Bar, FilePath, Name } from "#ui/widgets";

/** @import {Column} from "#ui/table" */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {(value: number, row: Row) => string} show
 * @param {string} [help]
 * @returns {Column<Row>}
 */
export function figure(title, value, show = format.count, help) {
  const width = Math.max(84, title.length * 7 + 30);
  return { title, value, show, width, help };
}

/**
 * A share, drawn as a bar in the colour of its function.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {(row: Row) => string} functionOf
 * @returns {Column<Row>}
 */
export function share(title, value, functionOf) {
  /** @type {Column<Row>["show"]} */
  const show = (part, row) =>
    html`<${Bar} share=${part} colour=${colourOf(functionOf(row))}>${format.percent(part)}<//>`;
  return { title, value, show, width: 132 };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} value
 * @param {(row: Row) => string} functionOf
 * @returns {Column<Row>}
 */
export function name(title, value, functionOf = value) {
  /** @type {Column<Row>["show"]} */
  const show = (text, row) => text && html`<${Name} name=${text} of=${functionOf(row)} />`;
  return { title, value, show, text: true };
}

/**
 * @template Row
 * @param {(row: Row) => string} value a file and a line, or ""
 * @returns {Column<Row>}
 */
export function place(value) {
  const show = (/** @type {string} */ path) => html`<${FilePath} path=${path} />`;
  return { title: "Place", value, show, text: true, least: 100 };
}

/**
 * Ties the rows of a table to the selected function.
 * @template Row
 * @param {(row: Row) => string} functionOf
 */
export function selecting(functionOf) {
  return {
    isSelected: (/** @type {Row} */ row) => state.fn !== "" && functionOf(row) === state.fn,
    onSelect: (/** @type {Row} */ row) => update({ fn: functionOf(row) }),
  };
}
