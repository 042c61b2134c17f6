// The timeline: a lane for each thread, with its calls, messages, waits and counters.

import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { sum } from "#maths";
import { state, update } from "#state";
import { arrowsOf } from "#timeline/arrows";
import { draw } from "#timeline/draw";
import { gestures, zoom, zoomToSelection } from "#timeline/gestures";
import { finestDetail, isBusy, windowOf } from "#timeline/layers";
import { Panels } from "#timeline/panels";
import { tipAt } from "#timeline/pick";
import * as geometry from "#timeline/scene";
import { Utilisation } from "#timeline/utilisation";
import { Canvas, useSize } from "#ui/canvas";
import { Choice, chosen, Empty, Loading, Swatch } from "#ui/parts";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

/** @import {Scene} from "#timeline/scene" */

const TABS = { nested: "Nested", compact: "Compact" };
/** With more lanes than this, each opens as one row. */
const MOST_NESTED = 12;

const FEATURES = /** @type {const} */ ([
  ["arrows", "Arrows", "text"],
  ["waits", "Waits", "waiting"],
  ["path", "Critical path", "path"],
  ["counters", "Counters", "accent"],
  ["tables", "Tables", "muted"],
]);

/** @param {Scene} scene of which only what it has can be switched off */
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
 * @param {number} arrowsLeft
 */
function toolbar(scene, tab, arrowsLeft) {
  const area = geometry.selection(scene.outline);
  const facts = [
    format.plural(scene.outline.events, "event"),
    scene.waits === undefined && "looking for messages and waits…",
    !state.thread &&
      geometry.hasManyCounters(scene.outline.lanes) &&
      "select a thread for its counters",
    arrowsLeft > 0 && `zoom in for ${format.count(arrowsLeft)} more arrows`,
  ];
  return html`<div class="toolbar">
    <${Choice} field="tab" choices=${TABS} value=${tab} />
    ${switches(scene)}
    <span class="muted brief">${facts.filter(Boolean).join(" · ")}</span>
    <div class="choice hint" role="group">
      ${area && area.to > area.from && html`<button onClick=${() => zoomToSelection(scene)}>Selection</button>`}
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
  return { outline, waits, places, shown, ...span, width, scroll, calls, overlay };
}

/** @param {{outline: Outline}} props */
function Lanes({ outline }) {
  const tab = state.tab || outline.lanes.length <= MOST_NESTED ? chosen("tab", TABS) : "compact";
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
  const [scroll, setScroll] = useState(0);
  useLayoutEffect(() => scroller.current?.focus(), []);
  useLayoutEffect(() => {
    const place = places.find(({ lane }) => lane.id === state.thread);
    const hidden = place && (place.top < scroll || place.top + place.height > scroll + size.height);
    if (hidden && size.height > 0) scroller.current?.scrollTo(0, place.top);
  }, [state.thread, size.height > 0]);

  const scene = sceneOf(outline, places, size, scroll);
  const arrows = arrowsOf(scene);
  const { onKeyDown, ...byPointer } = gestures(scene, pointer, fold);
  const height = `${geometry.RULER + sum(places, (place) => place.height)}px`;
  return html`<div class="contents" onKeyDown=${onKeyDown}>
      ${toolbar(scene, tab, arrows.left)}
      ${
        finestDetail() > 0 &&
        html`<p class="notice">
        This trace is too large for a file, which holds summaries down to${" "}
        ${format.time(finestDetail())}. Open the run with <code>tau view</code> for every call.
      </p>`
      }
      <${Utilisation} scene=${scene} />
      <div class="lanes" ref=${scroller} tabindex="0" aria-busy=${isBusy() || !scene.calls}
        onScroll=${() => setScroll(scroller.current?.scrollTop ?? 0)}>
        <div style=${{ height }}>
          <${Canvas} label="Timeline" style=${{ height: `${size.height}px` }} ...${byPointer}
            draw=${(/** @type {import("#ui/canvas").Pen} */ pen) => draw(pen, scene, arrows.lines, size.height)}
            tip=${(/** @type {import("#ui/canvas").Point} */ point) => tipAt(scene, arrows.lines, point)} />
        </div>
      </div>
    </div>
    <${Panels} outline=${outline} waits=${scene.waits} area=${geometry.selection(outline)} />`;
}

export function Timeline() {
  const outline = part("timeline");
  if (outline === undefined) return html`<${Loading} />`;
  if (!outline?.lanes.length) {
    const commands = ["tau run --trace -- ./app", "cargo tau run --trace --release"];
    return html`<${Empty} title="No trace" commands=${commands}>
      This run has a profile only. Record a trace to see each call, message and wait in time.
    <//>`;
  }
  return html`<${Lanes} outline=${outline} />`;
}
