// Short forms of long names. The full name is always a hover or a click away.

/** Generic arguments and parameter lists longer than this are left out. */
const LONGEST_ARGUMENTS = 24;

/**
 * Shows control characters, and those that change the direction of text, as marks.
 * @param {string} name
 */
export function visible(name) {
  return name.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 32 ? String.fromCharCode(0x2400 + code) : "\ufffd";
  });
}

/**
 * Drops the module paths between brackets, or all that is there if it is still long.
 * @param {string} group with its brackets
 * @param {boolean} leads whether it opens the name, as in `<T as Trait>::method`
 */
function brief(group, leads) {
  const bare = group.replace(/\b(?:\w+::)+/g, "");
  return leads || bare.length <= LONGEST_ARGUMENTS ? bare : `${group[0]}…${group.at(-1)}`;
}

/**
 * The parts of a path, each with its arguments made brief.
 * @param {string} name
 */
function segments(name) {
  const parts = [""];
  let [depth, opened] = [0, 0];
  for (let i = 0; i < name.length; i++) {
    const closes = name[i] === ")" || (name[i] === ">" && name[i - 1] !== "-");
    if (name[i] === "<" || name[i] === "(") {
      if (depth++ === 0) opened = i;
    } else if (depth > 0) {
      if (closes && --depth === 0) {
        parts[parts.length - 1] += brief(name.slice(opened, i + 1), opened === 0);
      }
    } else if (name.startsWith("::", i) && name[i + 2] !== "<") {
      parts.push("");
      i++;
    } else {
      parts[parts.length - 1] += name[i];
    }
  }
  if (depth > 0) parts[parts.length - 1] += name.slice(opened);
  return parts;
}

/** @type {Map<string, {path: string, last: string, forms: string[]}>} */
const known = new Map();

/**
 * A name as its `path` and its `last` part, and in ever shorter `forms`.
 * @param {string} name
 */
export function shortened(name) {
  let short = known.get(name);
  if (!short) {
    const parts = segments(visible(name));
    // A closure's own name says nothing without that of its function.
    const own = parts.findLastIndex((part) => !part.startsWith("{"));
    const last = parts.splice(Math.max(0, own)).join("::");
    const path = parts.map((part) => `${part}::`);
    const forms = [path.join("") + last, (path.at(-1) ?? "") + last, last];
    known.set(name, (short = { path: path.join(""), last, forms }));
  }
  return short;
}
