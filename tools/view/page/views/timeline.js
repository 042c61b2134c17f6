// The timeline: a lane for each thread, with its calls, messages, waits and counters.

import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { sum } from "#maths";
import { isRust } from "#run";
import { state, update } from "#state";
import { arrowsOf } from "#timeline/arrows";
import { draw } from "#timeline/draw";
import { gestures, zoom, zoomToSelection } from "#timeline/gestures";
import { finestDetail, windowOf } from "#timeline/queries";
import { Panels } from "#timeline/panels";
import { tipAt } from "#timeline/pick";
import * as geometry from "#timeline/scene";
import { Utilisation } from "#timeline/utilisation";
import { Canvas, useSize } from "#ui/canvas";
import { useShortcuts } from "#ui/input";
import { useScroll } from "#ui/scroll";
import { Choice, chosen, Empty, Loading, Swatch } from "#ui/widgets";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

/** @import {Scene} from "#timeline/scene" */

const TABS = { nested: "Nested", compact: "Compact" };
/** With more lanes than this, each opens as one row. */
const MAX_NESTED_LANES = 12;

const FEATURES = /** @type {const} */ ([
  ["arrows", "Arrows", "text"],
  ["waits", "Waits", "waiting"],
  ["path", "Critical path", "path"],
  ["counters", "Counters", "accent"],
  ["tables", "Tables", "muted"],
]);

/**
 * A button to hide each layer that the trace has.
 * @param {Scene} scene
 */
function switches({ outline, waits }) {
  const isLinked = Boolean(waits?.path.length);
  const counters = outline.lanes.some((lane) => lane.counters.length > 0);
  const has = { arrows: isLinked, waits: isLinked, path: isLinked, counters, tables: isLinked };
  return FEATURES.filter(([key]) => has[key]).map(([key, title, colour]) => {
    const hidden = FEATURES.map(([one]) => one).filter(
      (one) => geometry.shows(one) === (one === key),
    );
    return html`<button class="switch" aria-pressed=${geometry.shows(key)}
      onClick=${() => update({ hide: hidden.join() })}>
      <${Swatch} colour=${`var(--${colour})`} />${title}
    </button>`;
  });
}

/**
 * @param {Scene} scene
 * @param {keyof typeof TABS} tab
 * @param {number} omittedArrows
 */
function toolbar(scene, tab, omittedArrows) {
  const area = geometry.selection(scene.outline);
  const facts = [
    format.plural(scene.outline.events, "event"),
    scene.waits === undefined && "looking for messages and waits…",
    !state.thread &&
      geometry.hasManyCounters(scene.outline.lanes) &&
      "select a thread for its counters",
    omittedArrows > 0 && `zoom in for ${format.count(omittedArrows)} more arrows`,
  ];
  return html`<div class="toolbar" aria-busy=${scene.waits === undefined}>
    <${Choice} field="tab" choices=${TABS} value=${tab} />
    ${switches(scene)}
    ${scene.isLoading && html`<span class="tag loading">Loading…</span>`}
    <span class="muted brief">${facts.filter(Boolean).join(" · ")}</span>
    <div class="choice hint" role="group">
      ${area && area.to > area.from && html`<button onClick=${() => zoomToSelection(scene.outline)}>Selection</button>`}
      <button aria-label="Zoom out" title="S, or Ctrl+wheel" onClick=${() => zoom(scene, 0.5)}>−</button>
      <button aria-label="Zoom in" title="W, or Ctrl+wheel" onClick=${() => zoom(scene, 2)}>+</button>
      <button onClick=${() => update({ time: "" })}>All</button>
    </div>
  </div>`;
}

/**
 * @param {Outline} outline
 * @param {import("#timeline/scene").Place[]} places
 * @param {import("#ui/canvas").Size} size
 * @param {number} scroll
 * @returns {Scene}
 */
function sceneOf(outline, places, { width, height }, scroll) {
  const [first, last] = [scroll, scroll + height].map((y) => geometry.laneAt(places, y));
  const [span, waits] = [geometry.timeOnScreen(outline), part("waits")];
  const area = { ...span, first, end: last + 1 };
  const pixel = (span.to - span.from) / (width - geometry.GUTTER);
  const ready = width > geometry.GUTTER;
  const calls = ready ? windowOf("calls", area, pixel) : undefined;
  const overlay = ready && waits ? windowOf("waits", area, pixel) : undefined;
  const shown = places.slice(first, last + 1);
  const isLoading = !calls?.isCurrent || overlay?.isCurrent === false;
  const marks = { calls: calls?.window, overlay: overlay?.window, isLoading };
  return { outline, waits, places, shown, ...span, width, scroll, ...marks };
}

/** @param {{outline: Outline}} props */
function Lanes({ outline }) {
  const tab =
    state.tab || outline.lanes.length <= MAX_NESTED_LANES ? chosen("tab", TABS) : "compact";
  const [flipped, setFlipped] = useState(/** @type {number[]} */ ([]));
  const places = useMemo(
    () => geometry.placesOf(outline.lanes, (lane) => flipped.includes(lane) !== (tab === "nested")),
    [outline, tab, flipped, state.hide, state.thread],
  );
  const fold = (/** @type {number} */ lane) =>
    setFlipped(flipped.includes(lane) ? flipped.filter((one) => one !== lane) : [...flipped, lane]);

  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  const pointer = useRef(/** @type {number | undefined} */ (undefined));
  const size = useSize(scroller);
  useLayoutEffect(() => scroller.current?.focus(), []);
  useLayoutEffect(() => {
    const place = places.find(({ lane }) => lane.id === state.thread);
    const top = scroller.current?.scrollTop ?? 0;
    const bottom = top + size.height - geometry.RULER;
    const hidden = place && (place.top < top || place.top + place.height > bottom);
    if (hidden && size.height > 0) scroller.current?.scrollTo(0, place.top);
  }, [state.thread, size.height]);
  const { top: scroll, onScroll } = useScroll(scroller, "Timeline", size.height > 0);

  const scene = sceneOf(outline, places, size, scroll);
  const arrows = arrowsOf(scene);
  const { shortcuts, handlers } = gestures(scene, arrows.lines, pointer, fold);
  useShortcuts(shortcuts);
  const height = `${geometry.RULER + sum(places, (place) => place.height)}px`;
  return html`${toolbar(scene, tab, arrows.omitted)}
      ${
        finestDetail() > 0 &&
        html`<p class="notice">
        This trace is too large for a file, which holds summaries down to${" "}
        ${format.time(finestDetail())}. Open the run with <code>tau view</code> for every call.
      </p>`
      }
      <${Utilisation} scene=${scene} />
      <div class="lanes" ref=${scroller} tabindex="0" aria-busy=${scene.isLoading}
        onScroll=${onScroll}>
        <div style=${{ height }}>
          <${Canvas} label="Timeline" style=${{ height: `${size.height}px` }} ...${handlers}
            draw=${(/** @type {import("#ui/canvas").Context} */ ctx) => draw(ctx, scene, arrows.lines, size.height)}
            tip=${(/** @type {import("#ui/canvas").Point} */ point) => tipAt(scene, arrows.lines, point)} />
        </div>
      </div>
    <${Panels} outline=${outline} waits=${scene.waits} area=${geometry.selection(outline)} />`;
}

export function Timeline() {
  const outline = part("timeline");
  if (outline === undefined) return html`<${Loading} />`;
  if (!outline?.lanes.length) {
    const commands = [isRust ? "cargo tau run --trace --release" : "tau run --trace -- ./app"];
    return html`<${Empty} title="No trace" commands=${commands}>
      This run has a profile only. Record a trace to see each call, message and wait in time.
    <//>`;
  }
  return html`<${Lanes} outline=${outline} />`;
}
