// A tree of frames as a table that unfolds.

import { html } from "#html";
import { matches, searchText } from "#search";
import { state } from "#state";
import { share } from "#ui/columns";
import { isSelected, select } from "#ui/flame";
import { Name } from "#ui/widgets";
import { table } from "#ui/table";

/** @import {Frame} from "#ui/flame" */

/** A branch with at least this share of the whole is unfolded at first. */
const UNFOLDED_SHARE = 0.05;

/**
 * The frames that are `wanted`, and all their ancestors.
 * @param {Frame[]} frames
 * @param {(frame: Frame) => boolean} wanted
 */
function leadingTo(frames, wanted) {
  const [found, above] = [new Set(frames.filter(wanted)), new Set()];
  for (const frame of frames.toReversed()) {
    if (found.has(frame) || above.has(frame)) above.add(frame.parent);
  }
  return { found, above };
}

/**
 * @template {Frame & {children: F[]}} F
 * @param {F[]} frames by id, the root first
 * @param {(frame: F) => import("preact").ComponentChildren} tag what follows a frame's name
 * @param {import("#ui/table").Column<F>[]} figures the columns after the share, "Inclusive" first
 */
export function treeTable(frames, tag, figures) {
  const [root] = frames;
  const { found, above } = leadingTo(frames, (frame) =>
    searchText() ? matches(frame.name) : isSelected(frame),
  );
  const shown = (/** @type {Frame} */ frame) =>
    !searchText() || found.has(frame) || above.has(frame);
  /** @type {(name: string, frame: F) => import("preact").ComponentChildren} */
  const title = (name, frame) => html`<${Name} name=${name} of=${frame.function} />${tag(frame)}`;
  return table({
    label: "Call tree",
    rows: [root].filter(shown),
    main: true,
    sort: "-Inclusive",
    keyOf: (frame) => `${state.thread} ${state.samples} ${frame.id}`,
    childrenOf: (frame) => /** @type {F[]} */ (frame.children).filter(shown),
    startsOpen: (frame) => above.has(frame) || frame.value >= root.value * UNFOLDED_SHARE,
    isSelected,
    onSelect: select,
    columns: [
      { title: "Call path", value: (frame) => frame.name, show: title, text: true, folds: true },
      share(
        "Share",
        (frame) => frame.value / root.value,
        (frame) => frame.function,
      ),
      ...figures,
    ],
  });
}
