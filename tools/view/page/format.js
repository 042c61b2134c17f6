// Formats numbers with their units, as `tau-text` does. The test `format` compares the two.

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} value below 1,000 */
const threeDigits = (value) =>
  value.toFixed(Math.abs(value) < 9.995 ? 2 : Math.abs(value) < 99.95 ? 1 : 0);

/**
 * Three digits of a value, in the largest of `units` that leaves a whole part.
 * @param {number} value
 * @param {string[]} units each `base` times the one before
 */
function scaled(value, units, base = 1000) {
  let step = 0;
  while (step < units.length - 1 && Math.abs(value) >= 999.5 * base ** step) step++;
  const digits = value / base ** step;
  const whole = Math.abs(digits) >= 999.5 || (step === 0 && Number.isInteger(digits));
  return `${whole ? grouped.format(digits) : threeDigits(digits)} ${units[step]}`;
}

/** @param {number} nanoseconds */
export const time = (nanoseconds) =>
  nanoseconds === 0 ? "0" : scaled(nanoseconds, ["ns", "µs", "ms", "s"]);

/** @param {number} value */
export const bytes = (value) => scaled(value, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"], 1024);

/** @param {number} value */
export const count = (value) => grouped.format(value);

/** @param {number} share */
export const percent = (share) => (Number.isFinite(share) ? `${(share * 100).toFixed(1)}%` : "");

/** @param {number} value */
export function number(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size < 0.01 && size > 0)) return value.toExponential(2).replace("+", "");
  if (Number.isInteger(value) || size >= 999.5) return count(value);
  return size >= 1 ? threeDigits(value) : value.toFixed(size >= 0.1 ? 3 : 4);
}

/** @param {number} value of a counter */
const events = (value) =>
  Math.abs(value) < 1e6 ? number(value) : scaled(value, ["", "k", "M", "G", "T", "P"]);

/**
 * @param {number} value
 * @param {Unit} unit
 */
export const inUnit = (value, unit) => ({ ns: time, bytes, count: events })[unit](value);

/**
 * @param {number} value
 * @param {(value: number) => string} show
 */
export const signed = (value, show) =>
  (value > 0 ? "+" : value < 0 ? "−" : "") + show(Math.abs(value));

/**
 * A figure with the sign of an estimate, if it is one.
 * @param {string} text
 */
export const estimate = (text, isOne = true) => (isOne ? `≈\u202f${text}` : text);

/**
 * @param {number} value
 * @param {string} noun
 */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {{file: string, line: number}} place */
export const place = ({ file, line }) => (file && line ? `${file}:${line}` : file);

/**
 * A point in time, with enough digits to tell it from one that is `step` nanoseconds away.
 * @param {number} nanoseconds
 * @param {number} step
 * @param {number} largest the latest moment shown with it, which chooses the unit
 */
export function moment(nanoseconds, step, largest = nanoseconds) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, largest)) / 3));
  const decimals = Math.max(0, 3 * power - Math.floor(Math.log10(Math.max(1, step))));
  const digits = (nanoseconds / 1000 ** power).toFixed(decimals);
  const spaced = digits.replace(/\.\d+/, (fraction) =>
    fraction.replace(/\d{3}(?=\d)/g, "$&\u202f"),
  );
  return `${spaced} ${["ns", "µs", "ms", "s"][power]}`;
}
