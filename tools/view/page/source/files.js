// The files and their functions, beside the text.

import { part } from "#data";
import { html } from "#html";
import { sum } from "#maths";
import { Code } from "#source/code";
import { absence, costColumn, focusOf, select, timerOf } from "#source/program";
import { matches, state, update } from "#state";
import { Empty, Loading, Name, Panel } from "#ui/parts";
import { table } from "#ui/table";

/** @typedef {{name: string, file: number, cost: Partial<Cost> | null, one?: SourceFunction, children: Item[]}} Item */

/** @param {Database} database */
function placeOnScreen(database) {
  const [, path, line] = /^(.*?)(?::(\d+))?$/s.exec(state.file) ?? [];
  const file = database.files.findIndex((one) => one.path === path);
  return file >= 0
    ? { file, line: Number(line ?? 1) }
    : (focusOf(database) ?? { file: 0, line: 1 });
}

/**
 * @param {Database} database
 * @returns {Item[]}
 */
function itemsOf({ files, functions }) {
  const members = files.map(() => /** @type {Item[]} */ ([]));
  for (const one of functions) {
    if (matches(one.path) || matches(files[one.file].path)) {
      members[one.file].push({ name: one.path, file: one.file, cost: one.cost, one, children: [] });
    }
  }
  const items = members.map((children, file) => {
    const ran = children.some(({ cost }) => cost);
    const cost = ran ? { exclusive: sum(children, ({ cost }) => cost?.exclusive ?? 0) } : null;
    return { name: files[file].path, file, cost, children };
  });
  return items.filter(({ name, children }) => children.length > 0 || matches(name));
}

/** @type {(database: Database, file: number, line: number) => unknown} */
function text(database, file, line) {
  const source = part(`source/${file}`);
  if (source === undefined) return html`<${Loading} />`;
  if (source !== null)
    return html`<${Code} key=${file} text=${source} ...${{ database, file, line }} />`;
  return html`<${Empty} title="No source text" commands=${["tau view -o report.html --with-source"]}>
    A written file holds source text only when you ask for it, and none of a file over 4 MB.
  <//>`;
}

/** @param {Database} database */
export function files(database) {
  const { file, line } = placeOnScreen(database);
  /** @type {(name: string, item: Item) => import("preact").ComponentChildren} */
  const show = (name, { one }) =>
    one
      ? html`<${Name} name=${name} of=${timerOf(database, one)} plain=${!one.cost} />
          ${!one.cost && html`<span class="tag" title=${absence(one)}>${absence(one).split(":")[0]}</span>`}`
      : html`<span title=${name}>${name}</span>`;
  const list = table({
    label: "Files and functions",
    rows: itemsOf(database),
    main: true,
    sort: "-Exclusive",
    keyOf: (item) => item.one ?? item.file,
    childrenOf: (item) => item.children,
    startsOpen: (item) => item.file === file || state.search !== "",
    isSelected: (item) => item.file === file && item.one?.line === line,
    onSelect: (item) => (item.one ? select(database, item.one) : update({ file: item.name })),
    columns: [
      { title: "File and function", value: (item) => item.name, show, text: true, folds: true },
      costColumn("Exclusive", "exclusive", (item) => item.cost),
    ],
  });
  return html`<div class="beside">
    <div class="list">${list}</div>
    <${Panel} title=${database.files[file].path} class="grows">${text(database, file, line)}<//>
  </div>`;
}
