// The lines on which samples fell, beside the text of their file.

import { colourOf } from "#colours";
import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { sum } from "#maths";
import { matches, searchText } from "#search";
import { Code, noText } from "#source/code";
import { placeInAddress } from "#source/program";
import { state, update } from "#state";
import { figure } from "#ui/columns";
import { table } from "#ui/table";
import { Empty, FilePath, Loading, Name, Panel } from "#ui/widgets";

/** @import {SourcePlace} from "#source/program" */

/** @typedef {{file: number, estimate: number, one?: SampledLine, children: Item[]}} Item */

/**
 * The place in the address, else the selected function's costliest line, else the costliest of all.
 * @param {SampledLines} sampled
 * @returns {SourcePlace | undefined}
 */
function lineToShow({ files }) {
  const all = files.flatMap(({ lines }, file) => lines.map((one) => ({ ...one, file })));
  const wanted = all.filter((one) => !state.fn || one.function === state.fn);
  const costliest = wanted.sort((a, b) => b.estimate - a.estimate)[0];
  return placeInAddress(files.map(({ path }) => path)) ?? costliest;
}

/** @type {(sampled: SampledLines, file: number, one: SampledLine) => void} */
const select = ({ files }, file, one) =>
  update({ fn: one.function, file: `${files[file].path}:${one.line}` });

/** @type {(sampled: SampledLines, place: SourcePlace) => unknown} */
function text(sampled, { file, line }) {
  const { path, found, lines } = sampled.files[file];
  if (!found) {
    return html`<${Empty} title="This file is not here" commands=${["tau view --workspace path/to/project"]}>
      Start the viewer in a folder that holds the program's source, or name that folder.
    <//>`;
  }
  const text = part(`lines/${file}`);
  if (text === undefined) return html`<${Loading} />`;
  if (text === null) return noText();
  /** @param {number} number */
  const describe = (number) => {
    const here = lines.filter((one) => one.line === number);
    if (here.length === 0) return {};
    const estimate = sum(here, (one) => one.estimate);
    const margin = html`<button class="margin" onClick=${() => select(sampled, file, here[0])}>
      <b>${format.estimate(format.inUnit(estimate, sampled.unit))}</b>
      <b>${format.percent(estimate / sampled.total)}</b>
      <b>${format.count(sum(here, (one) => one.samples))}</b>
    </button>`;
    return { margin, colour: colourOf(here[0].function) };
  };
  const titles = ["Estimate", "Share", "Samples"];
  return html`<${Code} key=${path} ...${{ path, line, text, titles, describe }} />`;
}

/** @param {SampledLines} sampled */
export function sampledLines(sampled) {
  const { files, unit } = sampled;
  const place = lineToShow(sampled);
  /** @type {Item[]} */
  const items = files.map(({ path, lines }, file) => {
    const found = lines.filter((one) => matches(one.function) || matches(path));
    const children = found.map((one) => ({ file, estimate: one.estimate, one, children: [] }));
    return { file, estimate: sum(found, (one) => one.estimate), children };
  });
  /** @type {(name: string, item: Item) => import("preact").ComponentChildren} */
  const show = (name, { one }) =>
    one
      ? html`<span class="line muted">${one.line}</span><${Name} name=${one.function} />`
      : html`<${FilePath} path=${name} />`;
  const nameOf = (/** @type {Item} */ { one, file }) => one?.line ?? files[file].path;
  const list = table({
    label: "Sampled lines",
    rows: items.filter((item) => item.children.length > 0),
    main: true,
    sort: "-Estimate",
    keyOf: (item) => item.one ?? item.file,
    childrenOf: (item) => item.children,
    startsOpen: (item) => item.file === place?.file || searchText() !== "",
    isSelected: ({ file, one }) => file === place?.file && one?.line === place.line,
    onSelect: ({ file, one }) =>
      one
        ? select(sampled, file, one)
        : update({ file: `${files[file].path}:${files[file].lines[0].line}` }),
    columns: [
      { title: "File and line", value: nameOf, show, text: true, folds: true, least: 100 },
      figure(
        "Estimate",
        (item) => item.estimate,
        (value) => format.estimate(format.inUnit(value, unit)),
      ),
    ],
  });
  return html`<div class="beside">
    <div class="list">${list}</div>
    ${
      place
        ? html`<${Panel} title=${html`<${FilePath} path=${files[place.file].path} />`} class="grows">
            ${text(sampled, place)}
          <//>`
        : html`<${Empty} title="No sampled line">
            No sample fell on a known line of <${Name} name=${state.fn} plain />. Choose a line from the list.
          <//>`
    }
  </div>`;
}
