// Gets windows of the timeline: from the server, or from the levels that a written file holds.

import { awaited, isFile, load, part } from "#data";
import { refresh } from "#state";
import { COUNT, decode, END, FIELDS, IDLE, KIND, seek, START } from "#timeline/marks";

/** @import {Window} from "#timeline/marks" */
/** @typedef {"calls" | "waits"} Layer */
/** @typedef {{from: number, to: number, first: number, end: number}} Area a time, on some lanes */
/** @typedef {Record<number, number[]>} Tally the slices begun and the time covered, by kind */

/**
 * Asks one question at a time, and keeps the last answer to show until there is a better one.
 * @template T
 */
class Asker {
  asked = "";
  busy = false;
  /** @type {T | undefined} */
  answer;
  /** @type {unknown} */
  error;

  /** @param {(json: any) => T} read */
  constructor(read) {
    this.read = read;
  }

  /** @param {string} question */
  ask(question) {
    if (this.error) {
      const { error } = this;
      [this.error, this.asked] = [undefined, ""];
      throw error;
    }
    if (!this.busy && question !== this.asked) {
      [this.busy, this.asked] = [true, question];
      load(question)
        .then((json) => (this.answer = this.read(json)))
        .catch((error) => (this.error = error))
        .finally(() => {
          this.busy = false;
          refresh();
        });
    }
    return this.answer;
  }
}

const askers = {
  calls: new Asker(decode),
  waits: new Asker(decode),
  moment: new Asker(decode),
  tally: new Asker((/** @type {Tally} */ tally) => tally),
};

/** Whether an answer is on its way. */
export const isBusy = () => Object.values(askers).some((asker) => asker.busy);

/**
 * The coarsest embedded level that is fine enough, or else the finest.
 * @param {Layer} layer
 * @param {number} pixel
 */
function level(layer, pixel) {
  const pixels = part(`${layer}/levels`);
  if (!pixels) return undefined;
  const enough = pixels.findIndex((own) => own <= pixel);
  return `${layer}/level/${enough < 0 ? pixels.length - 1 : enough}`;
}

/** @type {Partial<Record<Layer, Window>>} */
const lastLevel = {};

/** @param {string | undefined} name */
const embedded = (name) => (name ? awaited(name, () => load(name).then(decode)) : undefined);

/**
 * The best window there is so far. The page is drawn again when a better one comes.
 * @param {Layer} layer
 * @param {Area} area
 * @param {number} pixel in nanoseconds
 */
export function windowOf(layer, { from, to, first, end }, pixel) {
  if (isFile) return (lastLevel[layer] = embedded(level(layer, pixel)) ?? lastLevel[layer]);
  const numbers = [Math.floor(from), Math.ceil(to), Math.floor(pixel), first, end];
  return askers[layer].ask(`${layer}/window/${numbers.join("/")}`);
}

/**
 * The calls around one moment of one lane, in all the detail there is.
 * @param {number} time
 * @param {number} lane
 */
export function momentOf(time, lane) {
  if (isFile) return embedded(level("calls", 0));
  return askers.moment.ask(`calls/window/${time}/${time}/0/${lane}/${lane + 1}`);
}

/** The width of the finest bundles in a written file; 0 where every call is at hand. */
export function finestDetail() {
  return (isFile && part("calls/levels")?.at(-1)) || 0;
}

/**
 * @param {Area} area
 * @returns {Tally | undefined}
 */
export function tallyOf({ from, to, first, end }) {
  if (!isFile) return askers.tally.ask(`calls/tally/${from}/${to}/${first}/${end}`);
  const lanes = embedded(level("calls", 0))?.lanes;
  if (!lanes) return undefined;
  /** @type {Tally} */
  const tally = {};
  for (const row of Array.from(lanes.values())
    .slice(first, end)
    .flatMap((lane) => lane.slices)) {
    for (let at = seek(row, from); row[at + START] < to; at += FIELDS) {
      const [start, stop] = [row[at + START], row[at + END]];
      const inside = Math.min(stop, to) - Math.max(start, from);
      if (inside === 0 && start < from) continue;
      const total = (tally[row[at + KIND]] ??= [0, 0]);
      total[0] += start >= from ? row[at + COUNT] : 0;
      total[1] += inside * (1 - row[at + IDLE] / (stop - start || 1));
    }
  }
  return tally;
}
