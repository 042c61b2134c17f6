// A sortable table whose rows may fold. Only the rows on screen are rendered, so it can be long.

import { html } from "#html";
import { clamp, largest, sum } from "#maths";
import { searchText } from "#search";
import { recall, refresh, remember, state, update } from "#state";
import { useSize } from "#ui/canvas";
import { useScroll } from "#ui/scroll";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

/** The height of a row, in pixels. */
const ROW = 26;
/** The smallest width of a column of names, and the width of a digit, in pixels. */
const [NAME_WIDTH, DIGIT] = [130, 8];

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string | null} value what it is sorted by; null shows nothing
 * @property {(value: any, row: Row) => import("preact").ComponentChildren} [show]
 * @property {number} [width] in pixels; a column without one takes the room that is left
 * @property {number} [least] the least room that such a column needs
 * @property {boolean} [text] whether it is aligned to the left, and sorts upwards at first
 * @property {boolean} [folds] whether it holds the rows' indentation and their fold buttons
 * @property {string} [help]
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {string} label
 * @property {Row[]} rows
 * @property {(Column<Row> | false)[]} columns
 * @property {string} [sort] the title of a column, after a minus sign to sort downwards
 * @property {boolean} [main] whether its order is kept in the address
 * @property {(row: Row) => unknown} [keyOf] identifies a row from one rendering to the next
 * @property {(row: Row) => Row[]} [childrenOf]
 * @property {(row: Row) => boolean} [startsOpen]
 * @property {(row: Row) => boolean} [isSelected]
 * @property {(row: Row) => void} [onSelect]
 * @property {import("preact").ComponentChildren} [pinned] rows that stay under the titles when it scrolls
 */

/**
 * @template Row
 * @typedef {{row: Row, depth: number, open: boolean | undefined}} Line
 */

/**
 * A typed way to make a `Table`, whose properties an `html` template would not check.
 * @template Row
 * @param {Options<Row>} options
 */
export const table = (options) => html`<${Table} key=${options.label} ...${options} />`;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {string} sort
 * @returns {(a: Row, b: Row) => number}
 */
function comparison(columns, sort) {
  const column = columns.find(({ title }) => title === sort.replace(/^-/, ""));
  const sign = sort.startsWith("-") ? -1 : 1;
  return (a, b) => {
    const [x, y] = [column?.value(a) ?? -Infinity, column?.value(b) ?? -Infinity];
    return x < y ? -sign : x > y ? sign : 0;
  };
}

/**
 * The rows that are not folded away, in order.
 * @template Row
 * @param {Options<Row>} options
 * @param {(a: Row, b: Row) => number} order
 * @param {(row: Row) => boolean} isOpen
 */
function linesOf({ rows, childrenOf }, order, isOpen) {
  /** @type {Line<Row>[]} */
  const lines = [];
  const reversed = (/** @type {Row[]} */ some) => some.toSorted(order).reverse();
  const pending = reversed(rows).map((row) => ({ row, depth: 0 }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const children = childrenOf?.(next.row) ?? [];
    const open = children.length > 0 ? isOpen(next.row) : undefined;
    lines.push({ ...next, open });
    for (const row of open ? reversed(children) : []) pending.push({ row, depth: next.depth + 1 });
  }
  return lines;
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {string} sort
 * @param {(sort: string) => void} setSort
 */
function heading({ title, text, help }, sort, setSort) {
  const order = sort === title ? "ascending" : sort === `-${title}` ? "descending" : undefined;
  const descends = order ? order === "ascending" : !text;
  return html`<div role="columnheader" aria-sort=${order} class=${text ? "text" : "figure"}>
    <button title=${help} onClick=${() => setSort(descends ? `-${title}` : title)}>${title}</button>
  </div>`;
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Line<Row>} line
 * @param {(row: Row) => void} toggle
 */
function cell(column, { row, depth, open }, toggle) {
  const value = column.value(row);
  /** @param {MouseEvent} event */
  const fold = (event) => {
    event.stopPropagation();
    toggle(row);
  };
  const marginLeft = `${Math.min(depth, 40) * 14}px`;
  return html`<div role="gridcell" class=${column.text ? "text" : "figure"}>
    ${column.folds && html`<span class="fold" style=${{ marginLeft }} data-open=${open} onClick=${fold} />`}
    ${value !== null && (column.show ? column.show(value, row) : html`<span title=${value}>${value}</span>`)}
  </div>`;
}

/**
 * A column's width, which grows to fit its largest figure, since a clipped number would be misread.
 * @template Row
 * @param {Column<Row>} column
 * @param {Row[]} rows
 */
function widthOf({ width, text, value, show = String }, rows) {
  if (!width || text || rows.length === 0) return width;
  const most = largest(rows, (row) => Math.abs(Number(value(row))) || 0);
  const shown = show(most, rows[0]);
  return typeof shown === "string" ? Math.max(width, shown.length * DIGIT + 16) : width;
}

/**
 * The line that the arrow keys move from, or -1. It is the selected row. Where several rows or none
 * are selected, it is the one that was last chosen in this table.
 * @template Row
 * @param {Line<Row>[]} lines
 * @param {Options<Row>} options
 * @param {{index: number, key: unknown}} chosen
 */
function cursorOf(lines, { keyOf = (row) => row, isSelected }, chosen) {
  const moved = lines.findIndex(({ row }) => keyOf(row) === chosen.key);
  const last = moved < 0 ? chosen.index : moved;
  if (lines[last] && (!isSelected || isSelected(lines[last].row))) return last;
  const selected = lines.findIndex(({ row }) => isSelected?.(row));
  return selected < 0 ? moved : selected;
}

/**
 * @template Row
 * @param {Options<Row>} options
 */
function Table(options) {
  const { label, keyOf = (row) => row, startsOpen, isSelected, onSelect } = options;
  const columns = options.columns.filter((column) => column !== false);
  const chosenSort = (options.main ? state.sort : recall(`sort ${label}`)) ?? "";
  const hasColumn = columns.some(({ title }) => title === chosenSort.replace(/^-/, ""));
  const sort = hasColumn ? chosenSort : (options.sort ?? "");
  /** @param {string} sort */
  const setSort = (sort) => {
    if (options.main) return update({ sort });
    remember(`sort ${label}`, sort);
    return refresh();
  };
  const [folds, setFolds] = useState(/** @type {Map<unknown, boolean>} */ (new Map()));
  const isOpen = (/** @type {Row} */ row) => folds.get(keyOf(row)) ?? startsOpen?.(row) ?? false;
  const toggle = (/** @type {Row} */ row) => setFolds(new Map(folds).set(keyOf(row), !isOpen(row)));
  const lines = useMemo(
    () => linesOf(options, comparison(columns, sort), isOpen),
    [options.columns, options.rows, sort, folds],
  );

  const widths = useMemo(
    () => columns.map((column) => widthOf(column, options.rows)),
    [options.columns, options.rows],
  );

  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const { height } = useSize(ref);
  const [chosen, setChosen] = useState({ index: -1, key: /** @type {unknown} */ (undefined) });
  const cursor = useMemo(() => cursorOf(lines, options, chosen), [lines, chosen]);
  /** @param {number} index */
  const reveal = (index) => {
    const box = ref.current;
    if (!box) return;
    const hidden =
      (box.firstElementChild?.clientHeight ?? 0) + (index + 1) * ROW - box.clientHeight;
    box.scrollTop = clamp(box.scrollTop, hidden, index * ROW);
  };
  // A row that was selected elsewhere is scrolled into view.
  useLayoutEffect(() => {
    if (cursor >= 0) reveal(cursor);
  }, [state.fn, state.frame, state.thread, state.file]);
  const { top, onScroll } = useScroll(ref, label, height > 0);

  /** @param {number} index */
  const choose = (index) => {
    setChosen({ index, key: keyOf(lines[index].row) });
    reveal(index);
    onSelect?.(lines[index].row);
  };
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => {
    const page = Math.floor(height / ROW) - 1;
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      Home: -lines.length,
      End: lines.length,
    };
    const line = lines[cursor];
    if (event.key in steps && lines.length > 0) {
      choose(clamp(cursor + Reflect.get(steps, event.key), 0, lines.length - 1));
    } else if (line?.open !== undefined && event.key === (line.open ? "ArrowLeft" : "ArrowRight")) {
      toggle(line.row);
    } else return;
    event.preventDefault();
  };

  const first = clamp(Math.floor(top / ROW) - 4, 0, Math.max(0, lines.length - 1));
  const shown = lines.slice(first, first + Math.ceil(height / ROW) + 8);
  const style = {
    "--columns": widths.map((width) => (width ? `${width}px` : "minmax(0, 1fr)")).join(" "),
    "--least": `${sum(
      columns.map(({ least = NAME_WIDTH }, i) => widths[i] ?? least),
      Number,
    )}px`,
  };
  const body = { height: `${lines.length * ROW}px`, paddingTop: `${first * ROW}px` };
  return html`<div class="table" ref=${ref} role="treegrid" aria-label=${label} tabindex="0"
    aria-rowcount=${lines.length + 1} style=${style} onKeyDown=${onKeyDown}
    aria-activedescendant=${cursor < 0 ? undefined : `${label} ${cursor}`.replaceAll(" ", "-")}
    onScroll=${onScroll}>
    <div class="head" role="rowgroup">
      <div role="row">${columns.map((column) => heading(column, sort, setSort))}</div>
      ${options.pinned}
    </div>
    <div class="body" role="rowgroup" style=${body}>
      ${shown.map(
        (line, i) => html`<div role="row" id=${`${label} ${first + i}`.replaceAll(" ", "-")}
          aria-rowindex=${first + i + 2} aria-level=${line.depth + 1} aria-expanded=${line.open}
          aria-selected=${isSelected?.(line.row)} class=${first + i === cursor ? "cursor" : ""}
          onClick=${() => choose(first + i)}>
          ${columns.map((column) => cell(column, line, toggle))}
        </div>`,
      )}
    </div>
    ${lines.length === 0 && html`<p class="none">${searchText() ? "Nothing matches the search." : "None."}</p>`}
  </div>`;
}
