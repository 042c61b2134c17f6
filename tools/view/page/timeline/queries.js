// Fetches windows of the timeline, from the server or from the zoom levels that a written file holds.

import { cached, isFile, load, part } from "#data";
import { refresh } from "#state";
import { COUNT, decode, END, FIELDS, IDLE, KIND, seek, START } from "#timeline/marks";

/** @import {Window} from "#timeline/marks" */
/** @typedef {"calls" | "waits"} Layer */
/** @typedef {{from: number, to: number, first: number, end: number}} Area a time span on some lanes */

/**
 * Sends one request at a time, so that a drag does not queue up requests that nobody waits for.
 * @template T
 */
class Requester {
  busy = false;
  /** @type {{name: string, value: T} | undefined} */
  last;
  /** @type {unknown} */
  error;

  /** @param {(json: any) => T} read */
  constructor(read) {
    this.read = read;
  }

  /**
   * The part called `name`, or undefined until it has arrived. A failure is thrown to one caller.
   * @param {string} name
   */
  get(name) {
    const { error } = this;
    this.error = undefined;
    if (error) throw error;
    if (this.last?.name === name) return this.last.value;
    if (!this.busy) {
      this.busy = true;
      load(name)
        .then((json) => (this.last = { name, value: this.read(json) }))
        .catch((failure) => (this.error = failure))
        .finally(() => {
          this.busy = false;
          refresh();
        });
    }
    return undefined;
  }
}

const requesters = {
  calls: new Requester(decode),
  waits: new Requester(decode),
  moment: new Requester(decode),
  totals: new Requester((/** @type {RangeTotals} */ totals) => totals),
};

/**
 * The name of the coarsest embedded level that is fine enough, or else of the finest.
 * @param {Layer} layer
 * @param {number} pixel in nanoseconds
 */
function level(layer, pixel) {
  const pixels = part(`${layer}/levels`);
  if (!pixels) return undefined;
  const enough = pixels.findIndex((own) => own <= pixel);
  return `${layer}/level/${enough < 0 ? pixels.length - 1 : enough}`;
}

/** @param {string | undefined} name */
const embedded = (name) => (name ? cached(name, () => load(name).then(decode)) : undefined);

/** @type {Partial<Record<Layer, Window>>} */
const lastLevel = {};

/**
 * The marks in an area. Until they have arrived, `window` is the previous one and `isCurrent` is
 * false. Its marks are still drawn at their true times, but they may not fill the screen.
 * @param {Layer} layer
 * @param {Area} area
 * @param {number} pixel in nanoseconds
 */
export function windowOf(layer, { from, to, first, end }, pixel) {
  if (isFile) {
    const current = embedded(level(layer, pixel));
    return { window: (lastLevel[layer] = current ?? lastLevel[layer]), isCurrent: !!current };
  }
  const numbers = [Math.floor(from), Math.ceil(to), Math.floor(pixel), first, end];
  const current = requesters[layer].get(`${layer}/window/${numbers.join("/")}`);
  return { window: requesters[layer].last?.value, isCurrent: !!current };
}

/**
 * The calls around one moment of one lane, in all the detail there is; undefined while they load.
 * @param {number} time
 * @param {number} lane
 */
export function momentOf(time, lane) {
  if (isFile) return embedded(level("calls", 0));
  return requesters.moment.get(`calls/window/${time}/${time}/0/${lane}/${lane + 1}`);
}

/** The width of the finest bundles in a written file; 0 where every single call is available. */
export function finestDetail() {
  return (isFile && part("calls/levels")?.at(-1)) || 0;
}

/**
 * The calls begun and the time covered in an area; undefined while they load. For a written file,
 * this does what `Layer::totals` does in the server.
 * @param {Outline} outline
 * @param {Area} area
 * @returns {RangeTotals | undefined}
 */
export function totalsOf(outline, { from, to, first, end }) {
  if (!isFile) return requesters.totals.get(`calls/totals/${from}/${to}/${first}/${end}`);
  const lanes = embedded(level("calls", 0))?.lanes;
  if (!lanes) return undefined;
  /** @type {RangeTotals} */
  const totals = { main: {}, worker: {}, track: {} };
  for (let lane = first; lane < end; lane++) {
    const byKind = totals[outline.lanes[lane].role];
    for (const row of lanes.get(lane)?.slices ?? []) {
      for (let at = seek(row, from); row[at + START] < to; at += FIELDS) {
        const [start, stop] = [row[at + START], row[at + END]];
        const inside = Math.min(stop, to) - Math.max(start, from);
        if (inside === 0 && start < from) continue;
        const total = (byKind[row[at + KIND]] ??= [0, 0]);
        total[0] += start >= from ? row[at + COUNT] : 0;
        total[1] += inside * (1 - row[at + IDLE] / (stop - start || 1));
      }
    }
  }
  return totals;
}
