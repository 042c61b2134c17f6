// Small numeric helpers.

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => number} valueOf
 */
export function sum(items, valueOf) {
  let total = 0;
  for (const item of items) total += valueOf(item);
  return total;
}

/**
 * The largest value, or 0. Unlike `Math.max`, it takes any number of items.
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => number} valueOf
 */
export function largest(items, valueOf) {
  let most = 0;
  for (const item of items) most = Math.max(most, valueOf(item));
  return most;
}

/**
 * The first index below `length` that `isBefore` does not hold for, or `length`.
 * @param {number} length
 * @param {(index: number) => boolean} isBefore
 */
export function partitionPoint(length, isBefore) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * At most about `count` round numbers from `low` to `high`, and the step between them.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @param {number} finest
 */
export function ticks(low, high, count, finest = 0) {
  const rough = Math.max((high - low) / Math.max(1, count), finest) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return { step, values: Array.from({ length }, (_, i) => (first + i) * step) };
}
