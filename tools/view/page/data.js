// Loads the parts of a run's data, from this file or from the server, when they are first needed.

import { addShortNames } from "#names";
import { refresh } from "#state";

/** Whether this page is a written file, which has no server to ask. */
export const isFile = document.getElementById("part/run") !== null;

/** The HTTP status with which the server says that the run has no such part. */
const NO_CONTENT = 204;

/** A request to the server failed. Unlike other errors, this is not a bug in the page. */
export class ServerError extends Error {}

/** @returns {never} */
function noAnswer() {
  throw new ServerError("The server does not answer. Is tau view still running?");
}

/**
 * @param {string} name
 * @returns {Promise<ArrayBuffer | null>} null if the run has no such part
 */
async function bytesOf(name) {
  if (isFile) {
    const text = document.getElementById(`part/${name}`)?.textContent;
    if (!text) return null;
    const packed = atob(text);
    const bytes = new Uint8Array(packed.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = packed.charCodeAt(i);
    const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(unpacked).arrayBuffer();
  }
  const response = await fetch(name).catch(noAnswer);
  if (response.status === NO_CONTENT) return null;
  if (!response.ok) throw new ServerError(await response.text().catch(noAnswer));
  return response.arrayBuffer().catch(noAnswer);
}

/**
 * @param {string} name
 * @returns {Promise<any>} the part's JSON, or null if the run has no such part
 */
export async function load(name) {
  const bytes = await bytesOf(name);
  const json = bytes && JSON.parse(new TextDecoder().decode(bytes));
  if (json?.names) addShortNames(json.names);
  return json;
}

/** @type {Map<string, {value?: any, error?: unknown}>} */
const cache = new Map();

/**
 * The result of `start`, or undefined until it has finished. The page is then drawn again.
 * A failure is thrown to every caller, until `forgetFailures` is called.
 * @template T
 * @param {string} key
 * @param {() => Promise<T>} start
 * @returns {T | undefined}
 */
export function cached(key, start) {
  if (!cache.has(key)) {
    cache.set(key, {});
    start()
      .then((value) => cache.set(key, { value }))
      .catch((error) => cache.set(key, { error }))
      .finally(refresh);
  }
  const { value, error } = cache.get(key) ?? {};
  if (error) throw error;
  return value;
}

/** Lets the requests that failed be made again. */
export function forgetFailures() {
  for (const [key, { error }] of cache) if (error) cache.delete(key);
}

/**
 * @template {keyof Parts} Name
 * @param {Name} name
 * @returns {Parts[Name] | null | undefined} undefined while it loads, null if there is none
 */
export function part(name) {
  return cached(name, () => load(name));
}

/**
 * A part that is a column of numbers.
 * @param {string} name
 */
export function column(name) {
  return cached(name, async () => new Float64Array((await bytesOf(name)) ?? new ArrayBuffer(0)));
}
