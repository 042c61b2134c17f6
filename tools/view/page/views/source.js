// The browsers of the program's source: files, calls, traits, instantiations and sampled lines.

import { part } from "#data";
import { html } from "#html";
import { files } from "#source/files";
import { graph } from "#source/graph";
import { sampledLines } from "#source/lines";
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
  const timerOf = (/** @type {Item} */ item) => item.timer;
  const figures = [
    costColumn("Exclusive", "exclusive", costOf, timerOf),
    costColumn("Inclusive", "inclusive", costOf, timerOf),
    costColumn("Calls", "calls", costOf, timerOf),
  ];
  return table({
    ...tree(database, "Generic function", items, figures),
    ...selecting((/** @type {Item} */ item) => item.timer ?? ""),
    sort: "-Exclusive",
  });
}

export function Source() {
  const [workspace, sampled] = [part("source"), part("lines")];
  if (workspace === undefined || sampled === undefined) return html`<${Loading} />`;
  const database = workspace?.files.length ? workspace : undefined;
  if (!database && !sampled) {
    return html`<${Empty} title="No source" commands=${["tau view --workspace path/to/project"]}>
      Start the viewer in the folder that the program was built from, or name it. Sampled lines need
      a program with debug information, recorded with tau run.
    <//>`;
  }
  const tabs = /** @type {Record<keyof typeof TABS | "lines", string>} */ ({
    ...(database && TABS),
    ...(sampled && { lines: "Sampled lines" }),
  });
  const tab = chosen("tab", tabs);
  const note =
    tab === "graph" ? "Bold calls were measured; dashed ones are guessed from a name" : "";
  return html`<div class="toolbar">
      <${Choice} field="tab" choices=${tabs} />
      <span class="muted">All threads${tab === "lines" && `, estimated from samples of ${sampled?.source}`}</span>
      <span class="muted hint">${note}</span>
    </div>
    ${tab === "lines" ? sampled && sampledLines(sampled) : database && { files, graph, traits, generics }[tab](database)}`;
}
