// Keyboard and mouse handling that applies to the whole page.

import { useLayoutEffect } from "preact/hooks";

/**
 * Whether the focused element needs this key for itself.
 * @param {KeyboardEvent} event
 */
function belongsToTarget({ target, key }) {
  if (target instanceof HTMLInputElement) return key !== "Escape";
  return target instanceof HTMLSelectElement && key.startsWith("Arrow");
}

/**
 * Runs shortcuts for as long as the calling component is shown, wherever the focus is.
 * @param {Record<string, () => void>} actions by `KeyboardEvent.key`, in lower case
 */
export function useShortcuts(actions) {
  useLayoutEffect(() => {
    /** @param {KeyboardEvent} event */
    const onKeyDown = (event) => {
      const action = actions[event.key.toLowerCase()];
      const isModified = event.ctrlKey || event.metaKey || event.altKey;
      if (!action || isModified || event.defaultPrevented || belongsToTarget(event)) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });
}

/**
 * The first click of a double-click may open the side panel and so move everything. The second
 * would then hit something that the user never aimed at. In that case this drops the second click,
 * and sends the double-click to the element that got the first.
 */
export function protectDoubleClicks() {
  const hasPanel = () => document.querySelector("aside") !== null;
  /** @type {{target: EventTarget | null, hadPanel: boolean} | undefined} */
  let first;
  /** @param {MouseEvent} event */
  const filter = (event) => {
    if (event.type === "mousedown" && event.detail === 1) {
      first = { target: event.target, hadPanel: hasPanel() };
    }
    if (event.detail < 2 || !first || first.hadPanel === hasPanel()) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.type === "click") first.target?.dispatchEvent(new MouseEvent("dblclick"));
  };
  for (const type of /** @type {const} */ (["mousedown", "click", "dblclick"])) {
    addEventListener(type, filter, { capture: true });
  }
}
