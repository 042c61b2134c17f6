// Decodes the marks (slices, arrows and counter values) that `src/timeline/marks.rs` sends.

import { partitionPoint } from "#maths";

/** A row of slices is a flat array of these fields, in order of time. */
export const [START, END, KIND, COUNT, IDLE, FIELDS] = [0, 1, 2, 3, 4, 5];

/** @typedef {{start: number, end: number, kind: number, count: number}} Slice */
/** @typedef {{time: number, min: number, max: number, last: number}} Sample */
/**
 * @typedef {object} Arrow
 * @property {number} sent
 * @property {number} arrived
 * @property {number} sender
 * @property {number} receiver
 * @property {number} bytes
 * @property {number | null} tag null for a hand-off between threads
 * @property {number} count
 */
/** @typedef {{slices: Float64Array[], pauses: Float64Array, arrows: Arrow[], counters: Sample[][]}} Marks */
/** @typedef {{pixel: number, lanes: Map<number, Marks>}} Window */

/** @param {number[]} numbers */
function slices(numbers) {
  const row = Float64Array.from(numbers);
  for (let at = 0, after = 0; at < row.length; at += FIELDS) {
    row[at + START] += after;
    after = row[at + END] += row[at + START];
  }
  return row;
}

/**
 * Decodes marks that are points in time. Each has `fields` numbers, of which the first is the time
 * since the previous mark.
 * @template T
 * @param {number[]} numbers
 * @param {number} fields
 * @param {(time: number, rest: number[]) => T} make
 */
function points(numbers, fields, make) {
  let time = 0;
  return Array.from({ length: numbers.length / fields }, (_, i) =>
    make((time += numbers[i * fields]), numbers.slice(i * fields + 1, (i + 1) * fields)),
  );
}

/**
 * @param {SentWindow} sent
 * @returns {Window}
 */
export function decode({ pixel, first, lanes }) {
  const marks = lanes.map((lane) => ({
    slices: lane.slices.map(slices),
    pauses: slices(lane.pauses),
    arrows: points(lane.arrows, 8, (at, [sent, arrived, sender, receiver, bytes, tag, count]) => {
      return {
        sent: at - sent,
        arrived: at - arrived,
        sender,
        receiver,
        bytes,
        tag: tag === 0 ? null : (tag - 1) | 0,
        count,
      };
    }),
    counters: lane.counters.map((row) =>
      points(row, 4, (time, [min, max, last]) => ({ time, min, max, last })),
    ),
  }));
  return { pixel, lanes: new Map(marks.map((lane, i) => [first + i, lane])) };
}

/**
 * The offset of the first slice that ends at `time` or later.
 * @param {Float64Array} row
 * @param {number} time
 */
export function seek(row, time) {
  return partitionPoint(row.length / FIELDS, (i) => row[i * FIELDS + END] < time) * FIELDS;
}

/**
 * The slice that is open at `time`, or else one within `slack` of it.
 * @param {Float64Array | undefined} row
 * @param {number} time
 * @returns {Slice | undefined}
 */
export function sliceAt(row, time, slack = 0) {
  if (!row) return undefined;
  let at = seek(row, time);
  while (row[at + END] === time) at += FIELDS;
  if (!(row[at + START] <= time) && slack > 0) at = seek(row, time - slack);
  if (!(row[at + START] <= time + slack)) return undefined;
  const [start, end, kind, count] = row.subarray(at, at + FIELDS);
  return { start, end, kind, count };
}

/**
 * The calls open at a moment, the outermost first.
 * @param {Marks | undefined} marks
 * @param {number} time
 */
export function stackAt(marks, time) {
  const stack = [];
  for (const row of marks?.slices ?? []) {
    const slice = sliceAt(row, time);
    if (!slice) break;
    stack.push(slice);
  }
  return stack;
}
