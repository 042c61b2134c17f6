// Scroll positions that survive Reload and Back.

import { recall, remember } from "#state";
import { useLayoutEffect, useState } from "preact/hooks";

/**
 * Tracks how far an element is scrolled down. Once the element has its final size, it is scrolled
 * to where it was before a reload.
 * @param {{current: HTMLElement | null}} ref
 * @param {string} name tells the element from the others in its view
 * @param {boolean} isLaidOut
 * @returns {{top: number, onScroll: () => void}}
 */
export function useScroll(ref, name, isLaidOut) {
  const [top, setTop] = useState(0);
  const key = `scroll ${name}`;
  useLayoutEffect(() => {
    if (!isLaidOut || !ref.current) return;
    ref.current.scrollTop = recall(key) ?? ref.current.scrollTop;
    setTop(ref.current.scrollTop);
  }, [isLaidOut]);
  const onScroll = () => {
    if (!ref.current) return;
    setTop(ref.current.scrollTop);
    remember(key, ref.current.scrollTop);
  };
  return { top, onScroll };
}
