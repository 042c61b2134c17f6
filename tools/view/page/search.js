// The search box's rule, which is the same in every view.

import { shortName } from "#names";
import { functionNamed } from "#run";
import { state } from "#state";

/** The text to look for, or "" if there is no search. */
export const searchText = () => state.search.trim().toLowerCase();

/**
 * Whether the search finds a name, as it is written in full or as it is shown. A generic function
 * is also found by the names of its instantiations.
 * @param {string} name
 */
export function matches(name) {
  const text = searchText();
  const contains = (/** @type {string} */ full) =>
    [full, shortName(full).join("")].some((form) => form.toLowerCase().includes(text));
  return !text || contains(name) || (functionNamed(name)?.instantiations.some(contains) ?? false);
}
