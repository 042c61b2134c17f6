// The light and dark themes. The page follows the system's, unless the user has chosen the other.

import { refresh } from "#state";

const STORAGE_KEY = "tau-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (systemIsDark.matches ? "dark" : "light");

/**
 * Uses the browser's storage, which is denied to a page in a sandboxed frame.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

/** @param {string} theme */
function apply(theme) {
  document.documentElement.dataset.theme = theme;
  refresh();
}

export function toggleTheme() {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  withStorage((storage) =>
    theme === systemTheme() ? storage.removeItem(STORAGE_KEY) : storage.setItem(STORAGE_KEY, theme),
  );
  apply(theme);
}

export function startTheme() {
  const applyCurrent = () =>
    apply(withStorage((storage) => storage.getItem(STORAGE_KEY)) ?? systemTheme());
  systemIsDark.addEventListener("change", applyCurrent);
  applyCurrent();
}
