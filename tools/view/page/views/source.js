// The browsers of the program's source: files, calls, traits and instantiations.

import { part } from "#data";
import { html } from "#html";
import { files } from "#source/files";
import { graph } from "#source/graph";
import { whyNoFigures, costColumn } from "#source/program";
import { matches } from "#search";
import { selecting } from "#ui/columns";
import { Choice, chosen, Empty, FilePath, Link, Loading, Name } from "#ui/widgets";
import { table } from "#ui/table";

const TABS = { files: "Files", graph: "Call graph", traits: "Traits", generics: "Instantiations" };

/**
 * @typedef {object} Item
 * @property {string} name
 * @property {string} [timer]
 * @property {string} tag
 * @property {number | null} file
 * @property {number} line
 * @property {Cost | null} [cost]
 * @property {Item[]} children
 */

/**
 * @param {Database} database
 * @param {string} title of the names
 * @param {Item[]} items
 * @param {import("#ui/table").Column<Item>[]} figures
 * @returns {import("#ui/table").Options<Item>}
 */
function tree(database, title, items, figures) {
  /** @type {(name: string, item: Item) => import("preact").ComponentChildren} */
  const show = (name, { timer, tag, cost }) =>
    html`<${Name} name=${name} of=${timer} plain=${!cost} />${tag && html`<span class="tag">${tag}</span>`}`;
  const place = (/** @type {Item} */ { file, line }) =>
    file === null ? null : `${database.files[file]}:${line}`;
  const link = (/** @type {string} */ file) =>
    html`<${Link} to=${{ tab: "files", file }}><${FilePath} path=${file} /><//>`;
  return {
    label: title,
    rows: items.filter((item) => [item, ...item.children].some(({ name }) => matches(name))),
    main: true,
    keyOf: (item) => `${item.name} ${item.tag} ${place(item)}`,
    childrenOf: (item) => item.children,
    startsOpen: (item) => item.file !== null,
    columns: [
      { title, value: (item) => item.name, show, text: true, folds: true },
      ...figures,
      { title: "Place", value: place, show: link, text: true, width: 300 },
    ],
  };
}

/** @param {Database} database */
function traits(database) {
  /** @type {(trait: Trait, tag: string) => Item} */
  const item = ({ path, file, line }, tag) => ({ name: path, tag, file, line, children: [] });
  const items = database.traits.map((trait) => {
    const above = database.traits.filter(({ path }) => trait.supertraits.includes(path));
    const below = database.traits.filter(({ supertraits }) => supertraits.includes(trait.path));
    const children = [
      ...above.map((one) => item(one, "supertrait")),
      ...below.map((one) => item(one, "subtrait")),
      ...trait.implementors.map((one) => ({ ...one, tag: "impl", children: [] })),
    ];
    return { ...item(trait, trait.file === null ? "defined elsewhere" : ""), children };
  });
  const own = items.toSorted((a, b) => Number(a.file === null) - Number(b.file === null));
  return table(tree(database, "Trait", own, []));
}

/** @param {Database} database */
function generics(database) {
  const items = database.functions
    .filter((one) => one.generic)
    .map((one) => {
      const { timer } = one;
      const common = { timer, tag: "", file: null, line: 0, children: [] };
      const children = one.instantiations.map((row) => ({ ...common, ...row }));
      return { ...one, name: one.path, timer, tag: whyNoFigures(one), children };
    });
  const costOf = (/** @type {Item} */ item) => item.cost;
  const figures = [
    costColumn("Exclusive", "exclusive", costOf),
    costColumn("Inclusive", "inclusive", costOf),
    costColumn("Calls", "calls", costOf),
  ];
  return table({
    ...tree(database, "Generic function", items, figures),
    ...selecting((/** @type {Item} */ item) => item.timer ?? ""),
    sort: "-Exclusive",
  });
}

export function Source() {
  const database = part("source");
  if (database === undefined) return html`<${Loading} />`;
  if (!database?.files.length) {
    return html`<${Empty} title="No source" commands=${["tau view --workspace path/to/project"]}>
      Start the viewer inside the Cargo workspace that the program was built from, or name it.
    <//>`;
  }
  const tab = chosen("tab", TABS);
  const note =
    tab === "graph" ? "Bold calls were measured; dashed ones are guessed from a name" : "";
  return html`<div class="toolbar">
      <${Choice} field="tab" choices=${TABS} />
      <span class="muted">All threads</span><span class="muted hint">${note}</span>
    </div>
    ${{ files, graph, traits, generics }[tab](database)}`;
}
