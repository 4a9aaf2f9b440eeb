const key = "spangraph.theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");

const system = () => (systemDark.matches ? "dark" : "light");

/** Sets the theme, and tells the charts, which CSS cannot repaint. */
function apply() {
  document.documentElement.style.colorScheme = localStorage.getItem(key) ?? system();
  dispatchEvent(new Event("themechange"));
}

export function followTheme() {
  systemDark.addEventListener("change", apply);
  apply();
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme() {
  const next = document.documentElement.style.colorScheme === "dark" ? "light" : "dark";
  if (next === system()) localStorage.removeItem(key);
  else localStorage.setItem(key, next);
  apply();
}
