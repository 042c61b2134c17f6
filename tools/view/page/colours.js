// One colour for each function or group, the same in every view.
//
// The hues follow Paul Tol's "light" scheme, made for labelled cells and for colour-blind readers.
// They go to the costliest functions first; later ones get a paler or a darker tone.

import { functionNamed, run } from "#run";
import { state } from "#state";

/** This hue gets no darker tone, which would look like the first hue. */
const CYAN = 0x99ddff;
const HUES = [0x77aadd, 0xee8866, 0x44bb99, 0xeedd88, 0xffaabb, CYAN, 0xbbcc33, 0xb39ddb];

/** For the root, for idle time, and for all that is too small to name. */
export const NEUTRAL = "#b9c0ca";
/** The colour of text that is drawn on any of these colours. */
export const LABEL_COLOUR = "#14181f";

/**
 * @param {number} from a colour as 0xRRGGBB
 * @param {number} to
 * @param {number} share
 */
function mix(from, to, share) {
  const channel = (/** @type {number} */ shift) =>
    Math.round(((from >> shift) & 255) * (1 - share) + ((to >> shift) & 255) * share);
  return `#${[16, 8, 0].map((shift) => channel(shift).toString(16).padStart(2, "0")).join("")}`;
}

const PALETTE = [
  ...HUES.map((hue) => mix(hue, 0, 0)),
  ...HUES.slice(0, 4).map((hue) => mix(hue, 0xffffff, 0.55)),
  ...HUES.slice(1).flatMap((hue) => (hue === CYAN ? [] : mix(hue, 0x202040, 0.2))),
];

/** @param {number} rank */
const nth = (rank) => PALETTE[rank % PALETTE.length];

/** @param {Iterable<string>} names in the order in which they get colours */
function palette(names) {
  const colours = new Map(Array.from(new Set(names), (name, rank) => [name, nth(rank)]));
  return (/** @type {string} */ name) => {
    if (!colours.has(name)) colours.set(name, nth(colours.size));
    return colours.get(name) ?? NEUTRAL;
  };
}

/** @param {RunFunction} one */
const isNeutral = (one) => one.root || one.idle;

const byCost = run.functions.filter((one) => !isNeutral(one)).sort((a, b) => b.cost - a.cost);
const functionColour = palette(byCost.map((entry) => entry.name));
const groupColour = palette(byCost.map((entry) => entry.group));
const useOfTime = palette(["computing", "locks", "I/O", "allocating", "MPI", "OpenMP"]);

/** @param {string} title of a use of the wall time */
export const colourOfUse = (title) => (title === "idle" ? NEUTRAL : useOfTime(title));

/** @param {string} name of a function */
export function colourOf(name) {
  const entry = functionNamed(name);
  // The analyses put time that is no function's in brackets, as in "(not running)".
  if (entry ? isNeutral(entry) : name.startsWith("(")) return NEUTRAL;
  if (state.colour !== "group") return functionColour(name);
  return entry ? groupColour(entry.group) : NEUTRAL;
}

const VIRIDIS = [0x440154, 0x414487, 0x2a788e, 0x22a884, 0x7ad151, 0xfde725];
const HEAT = Array.from({ length: 101 }, (_, i) => {
  const stop = Math.min(4, Math.floor(i / 20));
  return mix(VIRIDIS[stop], VIRIDIS[stop + 1], i / 20 - stop);
});

/** @param {number} share from 0 to 1 */
export const heat = (share) => HEAT[Math.round(share * 100)] ?? HEAT[0];

/** @param {number} change from -1, in blue, to 1, in orange */
export const diverging = (change) =>
  mix(0xdfe2e7, change < 0 ? 0x4f9be0 : 0xf07c3c, Math.abs(change));
