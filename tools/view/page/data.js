// The parts of a run's data, from this file or from the server. Each is loaded when first needed.

import { refresh } from "#state";

/** Whether this page is a written file, with no server to ask. */
export const isFile = document.getElementById("part/run") !== null;

/**
 * @param {string} name
 * @returns {Promise<Response | null>} null if the run has no such part
 */
async function open(name) {
  if (isFile) {
    const text = document.getElementById(`part/${name}`)?.textContent;
    if (!text) return null;
    const packed = atob(text);
    const bytes = new Uint8Array(packed.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = packed.charCodeAt(i);
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  }
  const response = await fetch(name).catch(() => {
    throw new Error("The server does not answer. Is tau view still running?");
  });
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * @param {string} name
 * @returns {Promise<any>} the part's JSON, or null
 */
export async function load(name) {
  return (await (await open(name))?.json()) ?? null;
}

/** @type {Map<string, {value?: any, error?: unknown}>} */
const known = new Map();

/**
 * The result of `start`, or undefined until it is there; the page is then drawn again.
 * @template T
 * @param {string} key
 * @param {() => Promise<T>} start
 * @returns {T | undefined}
 */
export function awaited(key, start) {
  if (!known.has(key)) {
    known.set(key, {});
    start()
      .then((value) => known.set(key, { value }))
      .catch((error) => known.set(key, { error }))
      .finally(refresh);
  }
  const { value, error } = known.get(key) ?? {};
  if (error) throw error;
  return value;
}

/**
 * @template {keyof Parts} Name
 * @param {Name} name
 * @returns {Parts[Name] | null | undefined} undefined while it loads, null if there is none
 */
export function part(name) {
  return awaited(name, () => load(name));
}

/**
 * A part that is a column of numbers.
 * @param {string} name
 */
export function column(name) {
  return awaited(name, async () => {
    const bytes = await (await open(name))?.arrayBuffer();
    return new Float64Array(bytes ?? new ArrayBuffer(0));
  });
}
