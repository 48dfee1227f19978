// Light or dark: the system's choice, until the user makes their own.

const STORED = "braid.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** Tells of each `change`. */
export const theme = new EventTarget();

export const isDark = () => (localStorage.getItem(STORED) ?? (systemIsDark.matches ? "dark" : "light")) === "dark";

function apply() {
  document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
  theme.dispatchEvent(new Event("change"));
}

export function toggleTheme() {
  // Choosing what the system has goes back to following it.
  if (isDark() === systemIsDark.matches) localStorage.setItem(STORED, isDark() ? "light" : "dark");
  else localStorage.removeItem(STORED);
  apply();
}

/** One of the style sheet's colours, for a canvas. @param {string} name */
export function themeColor(name) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

systemIsDark.addEventListener("change", apply);
window.addEventListener("storage", apply);
apply();
