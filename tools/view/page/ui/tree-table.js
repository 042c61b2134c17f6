// A tree of frames as a table that unfolds.

import { html } from "#html";
import { matches, state } from "#state";
import { selecting, share } from "#ui/columns";
import { Name } from "#ui/parts";
import { table } from "#ui/table";

/** @import {Frame} from "#ui/flame" */

/** A branch with at least this share of the whole is unfolded at first. */
const UNFOLDED = 0.05;

/**
 * The frames that `wanted` holds for, and those above them.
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
    state.search ? matches(frame.name) : frame.function === state.fn,
  );
  const shown = (/** @type {Frame} */ frame) =>
    !state.search || found.has(frame) || above.has(frame);
  /** @type {(name: string, frame: F) => import("preact").ComponentChildren} */
  const title = (name, frame) => html`<${Name} name=${name} of=${frame.function} />${tag(frame)}`;
  return table({
    label: "Call tree",
    rows: [root].filter(shown),
    main: true,
    sort: "-Inclusive",
    keyOf: (frame) => `${state.thread} ${state.samples} ${frame.id}`,
    childrenOf: (frame) => /** @type {F[]} */ (frame.children).filter(shown),
    startsOpen: (frame) => above.has(frame) || frame.value >= root.value * UNFOLDED,
    ...selecting((/** @type {F} */ frame) => frame.function),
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
