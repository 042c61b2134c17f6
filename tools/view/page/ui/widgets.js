// Small components that several views use.

import { colourOf, heat } from "#colours";
import { html } from "#html";
import { printable, shortName } from "#names";
import { addressOf, state, update } from "#state";

/** @typedef {import("preact").ComponentChildren} Children */

/** @param {{colour: string}} props */
export const Swatch = ({ colour }) => html`<i class="swatch" style=${{ background: colour }} />`;

/**
 * A name, shortened, in the colour of its function.
 * @param {{name: string, of?: string, plain?: boolean, note?: string}} props
 */
export function Name({ name, of = name, plain, note }) {
  const [path, head, tail] = shortName(name);
  // However long the tail is, the first few letters of the head stay. Half a `ch` is a narrow letter.
  const maxWidth = `calc(100% - ${Math.min(head.length, 20) * 0.45}ch)`;
  return html`<span class="name" title=${printable(note ? `${name} at ${note}` : name)}>
    ${!plain && html`<${Swatch} colour=${colourOf(of)} />`}
    <span class="path"><bdi>${path}</bdi></span>
    <span class="own"><span class="start">${head}</span><span class="tail" style=${{ maxWidth }}>${tail}</span></span>
  </span>`;
}

/**
 * A file's path. Where it does not fit, its folders are cut and its name stays.
 * @param {{path: string}} props
 */
export function FilePath({ path }) {
  const start = Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1;
  return html`<span class="name" title=${path}>
    <span class="path"><bdi>${path.slice(0, start)}</bdi></span>
    <span class="own"><span class="start">${path.slice(start)}</span></span>
  </span>`;
}

/** @param {{texts: string[]}} props */
export const Notices = ({ texts }) =>
  texts.map((text) => html`<p class="notice">${printable(text)}</p>`);

/**
 * What a view's figures come to, in sentences. The `notes` are about what they lack.
 * @param {{texts: string[], notes: string[], children?: Children}} props
 */
export const Sentences = ({ texts, notes, children }) =>
  texts.length + notes.length > 0 &&
  html`<div class="summary">
    <p>${printable(texts.join(" "))} <span class="muted">${printable(notes.join(" "))}</span></p>
    ${children}
  </div>`;

/** @param {{to: Partial<import("#state").State>, children: Children, class?: string}} props */
export function Link({ to, children, ...rest }) {
  /** @param {MouseEvent} event */
  const follow = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    update(to);
  };
  return html`<a href=${addressOf(to)} onClick=${follow} ...${rest}>${children}</a>`;
}

/**
 * The key in `choices` that a field of the state names, or else the first key.
 * @template {string} Key
 * @param {keyof import("#state").State} field
 * @param {Record<Key, string>} choices
 */
export function chosen(field, choices) {
  const key = Object.hasOwn(choices, state[field]) ? state[field] : Object.keys(choices)[0];
  return /** @type {Key} */ (key);
}

/**
 * A row of buttons that set a field of the state.
 * @param {{field: keyof import("#state").State, choices: Record<string, string>, value?: string}} props
 */
export function Choice({ field, choices, value = chosen(field, choices) }) {
  const button = (/** @type {string[]} */ [key, title]) =>
    html`<button aria-pressed=${key === value} onClick=${() => update({ [field]: key })}>
      ${title}
    </button>`;
  return html`<div class="choice" role="group">${Object.entries(choices).map(button)}</div>`;
}

/** @param {{share: number, children: Children, colour?: string}} props */
export function Bar({ share, colour, children }) {
  const width = `${Math.min(1, share || 0) * 100}%`;
  return html`<span class="bar">
    <span class="track"><i style=${{ width, background: colour }} /></span><span>${children}</span>
  </span>`;
}

/** @param {{low: string, high: string, colour?: (share: number) => string}} props */
export function Scale({ low, high, colour = heat }) {
  const stops = Array.from({ length: 11 }, (_, i) => colour(i / 10));
  const background = `linear-gradient(to right, ${stops.join()})`;
  return html`<span class="scale">${low}<i style=${{ background }} />${high}</span>`;
}

/** @param {{title: Children, aside?: Children, children: Children, class?: string}} props */
export function Panel({ title, aside, children, class: kind = "" }) {
  return html`<section class="panel ${kind}">
    <header><h2>${title}</h2>${aside}</header>
    ${children}
  </section>`;
}

/** @param {{rows: ([string, Children] | false)[]}} props */
export function Facts({ rows }) {
  const shown = rows.filter((row) => row !== false);
  return html`<dl class="facts">
    ${shown.map(([label, value]) => html`<dt>${label}</dt><dd>${value}</dd>`)}
  </dl>`;
}

/**
 * A view without data, which says how to record some.
 * @param {{title: string, commands?: string[], children: Children}} props
 */
export function Empty({ title, commands, children }) {
  return html`<div class="empty">
    <h2>${title}</h2>
    <p>${children}</p>
    ${commands && html`<pre>${commands.join("\n")}</pre>`}
  </div>`;
}

export const NotInFile = () =>
  html`<${Empty} title="Not in this file" commands=${["tau view"]}>
    The run is too large for a file to describe every thread in full. Choose all threads, or serve
    the run.
  <//>`;

export const Loading = () => html`<div class="empty loading" aria-busy="true">Loading…</div>`;

export const NoSource = () =>
  html`<${Empty} title="Not in this workspace">
    <${Name} name=${state.fn} plain /> has no source here. Choose a function from the list.
  <//>`;
