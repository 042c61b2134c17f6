// The files and their functions, beside the text.

import { colourOf } from "#colours";
import { part } from "#data";
import { html } from "#html";
import { sum } from "#maths";
import { callsText, functionNamed } from "#run";
import { Code, noText } from "#source/code";
import { whyNoFigures, costColumn, functionAt, placeToShow, select, timeOf } from "#source/program";
import { matches, searchText } from "#search";
import { update } from "#state";
import { FilePath, Loading, Name, NoSource, Panel } from "#ui/widgets";
import { table } from "#ui/table";

/** @typedef {{name: string, file: number, cost: Partial<Cost> | null, one?: SourceFunction, children: Item[]}} Item */

/**
 * @param {Database} database
 * @returns {Item[]}
 */
function itemsOf({ files, functions }) {
  const members = files.map(() => /** @type {Item[]} */ ([]));
  for (const one of functions) {
    if (matches(one.path) || (one.timer && matches(one.timer)) || matches(files[one.file])) {
      members[one.file].push({ name: one.path, file: one.file, cost: one.cost, one, children: [] });
    }
  }
  const items = members.map((children, file) => {
    const ran = children.some(({ cost }) => cost);
    const cost = ran ? { exclusive: sum(children, ({ cost }) => cost?.exclusive ?? 0) } : null;
    return { name: files[file], file, cost, children };
  });
  return items.filter(({ name, children }) => children.length > 0 || matches(name));
}

/** @type {(database: Database, one: SourceFunction) => unknown} */
function margin(database, one) {
  const { cost } = one;
  const figures = cost && [
    timeOf(cost.exclusive, one.timer),
    timeOf(cost.inclusive, one.timer),
    callsText(cost.calls, functionNamed(one.timer)),
  ];
  return html`<button class="margin" onClick=${() => select(database, one)}>
    ${figures ? figures.map((text) => html`<b>${text}</b>`) : html`<em>${whyNoFigures(one)}</em>`}
  </button>`;
}

/** @type {(database: Database, file: number, line: number) => unknown} */
function text(database, file, line) {
  const text = part(`source/${file}`);
  if (text === undefined) return html`<${Loading} />`;
  if (text === null) return noText();
  const own = database.functions.filter((one) => one.file === file);
  /** @param {number} number */
  const describe = (number) => {
    const inside = own.findLast((one) => one.cost && one.line <= number && number <= one.end_line);
    const begins = own.find((one) => one.line === number);
    return { margin: begins && margin(database, begins), colour: inside && colourOf(inside.timer) };
  };
  const [path, titles] = [database.files[file], ["Exclusive", "Inclusive", "Calls"]];
  return html`<${Code} key=${path} ...${{ path, line, text, titles, describe }} />`;
}

/** @param {Database} database */
export function files(database) {
  const place = placeToShow(database);
  const current = place && functionAt(database.functions, place);
  /** @type {(name: string, item: Item) => import("preact").ComponentChildren} */
  const show = (name, { one }) =>
    one
      ? html`<${Name} name=${name} of=${one.timer} plain=${!one.cost} />
          ${!one.cost && html`<span class="tag" title=${whyNoFigures(one)}>${whyNoFigures(one).split(":")[0]}</span>`}`
      : html`<${FilePath} path=${name} />`;
  const list = table({
    label: "Files and functions",
    rows: itemsOf(database),
    main: true,
    sort: "-Exclusive",
    keyOf: (item) => item.one ?? item.file,
    childrenOf: (item) => item.children,
    startsOpen: (item) => item.file === place?.file || searchText() !== "",
    isSelected: (item) => item.one !== undefined && item.one === current,
    onSelect: (item) => (item.one ? select(database, item.one) : update({ file: item.name })),
    columns: [
      { title: "File and function", value: (item) => item.name, show, text: true, folds: true },
      costColumn(
        "Exclusive",
        "exclusive",
        (item) => item.cost,
        (item) => item.one?.timer,
      ),
    ],
  });
  return html`<div class="beside">
    <div class="list">${list}</div>
    ${
      place
        ? html`<${Panel} title=${html`<${FilePath} path=${database.files[place.file]} />`} class="grows">
            ${text(database, place.file, place.line)}
          <//>`
        : html`<${NoSource} />`
    }
  </div>`;
}
