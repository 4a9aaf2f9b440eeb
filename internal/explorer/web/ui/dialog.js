import { h } from "../lib/dom.js";
import { button } from "./controls.js";

/**
 * Shows a form in a modal dialog, and gives its values, or null if it is dismissed.
 * @param {string} title
 * @param {Child} body
 * @param {{action: string, danger?: boolean, below?: Child}} options What is `below` comes after the buttons, so that Enter presses none of its own.
 * @returns {Promise<Record<string, string> | null>}
 */
export function ask(title, body, { action, danger = false, below }) {
  const dialog = h("dialog", { "aria-label": title });
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", title),
    body,
    h(
      "footer",
      button(null, "Cancel", () => dialog.close()),
      h(danger ? "button.button.danger" : "button.button.primary", { value: "yes" }, action),
    ),
    below,
  );
  document.body.appendChild(dialog).append(form);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      const values = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
      dialog.remove();
      resolve(dialog.returnValue === "yes" ? Object.fromEntries(values) : null);
    });
  });
}
