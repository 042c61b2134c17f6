// Short forms of long names. Rust makes them (`src/names.rs`), and sends them with each part.

/** @type {Map<string, ShortName>} */
const shortNames = new Map();

/**
 * Shows control characters, and those that change the direction of text, as visible symbols.
 * @param {string} name
 */
export function printable(name) {
  return name.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 32 ? String.fromCharCode(0x2400 + code) : "\ufffd";
  });
}

/**
 * Stores the short forms that came with a part. A name keeps the first form that it was given.
 * @param {Names} names
 */
export function addShortNames(names) {
  for (const [name, [path, head, tail]] of names) {
    if (shortNames.has(name)) continue;
    shortNames.set(name, [printable(path), printable(head), printable(tail)]);
  }
}

/**
 * A name as its path, its head and its tail. Where there is too little room, the path is cut first
 * and then the head. The tail tells the name from similar ones, so it is cut last.
 * @param {string} name
 * @returns {ShortName}
 */
export const shortName = (name) => shortNames.get(name) ?? ["", printable(name), ""];
