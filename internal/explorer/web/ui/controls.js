import { fill, h, sleep } from "../lib/dom.js";
import { icon } from "./icons.js";

/** @import { IconName } from "./icons.js" */

/** @param {IconName | null} name @param {string} label @param {(event: MouseEvent) => unknown} onclick */
export const button = (name, label, onclick) =>
  h("button.button", { type: "button", name: label, onclick }, name && icon(name), label);

/** @param {IconName} name @param {string} label @param {(event: MouseEvent) => unknown} onclick */
export const iconButton = (name, label, onclick) =>
  h("button.icon-button", { type: "button", name: label, title: label, "aria-label": label, onclick }, icon(name));

/**
 * A value that is not among the choices, as from a link, is added to them.
 * @param {string} label
 * @param {Choice[]} choices
 * @param {string} value
 * @param {(value: string) => void} [chosen]
 */
export function select(label, choices, value, chosen) {
  const all = choices.some(([choice]) => choice === value) ? choices : [...choices, [value, value]];
  const element = h(
    "select",
    { name: label, "aria-label": label },
    all.map(([choice, text]) => h("option", { value: choice, selected: choice === value }, text)),
  );
  element.addEventListener("change", () => chosen?.(element.value));
  return element;
}

/** @param {string} label @param {Child} value @param {() => void} remove */
export const chip = (label, value, remove) =>
  h("span.chip", h("span", label), " ", h("b", value), iconButton("close", `Remove the filter ${label}`, remove));

/** @param {string} label @param {Child} control */
export const field = (label, control) => h("label.field", h("span", label), control);

/** @param {string} label @param {boolean} checked @param {(checked: boolean) => void} changed */
export function toggle(label, checked, changed) {
  const input = h("input", { type: "checkbox", role: "switch", name: label, checked });
  input.addEventListener("change", () => changed(input.checked));
  return h("label.toggle", input, label);
}

/**
 * @param {string} label
 * @param {Choice[]} choices
 * @param {string} value
 * @param {(value: string) => void} chosen
 */
export function segmented(label, choices, value, chosen) {
  const buttons = choices.map(([choice, text]) =>
    h("button", { type: "button", value: choice, "aria-pressed": choice === value, onclick: () => press(choice) }, text),
  );
  /** @param {string} choice */
  function press(choice) {
    for (const each of buttons) each.ariaPressed = String(each.value === choice);
    chosen(choice);
  }
  return h("div.segmented", { role: "group", "aria-label": label }, buttons);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {{typed?: (text: string) => void, entered?: (text: string, event: KeyboardEvent) => void}} on
 */
export function searchBox(label, value, { typed, entered }) {
  const input = h("input", { type: "search", name: label, value, placeholder: label, "aria-label": label, autocomplete: "off" });
  input.addEventListener("input", () => typed?.(input.value.trim()));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing) entered?.(input.value.trim(), event);
  });
  return h("div.search", icon("search"), input);
}

/**
 * A search that asks the server, so it waits for Enter, or for the box to be emptied.
 * @param {string} label
 * @param {string} value
 * @param {(text: string) => void} search
 */
export const serverSearchBox = (label, value, search) =>
  searchBox(label, value, { entered: search, typed: (text) => value && !text && search("") });

/**
 * Browsers offer the clipboard only on HTTPS and loopback.
 * @param {string} what
 * @param {string} text
 */
export function copyButton(what, text) {
  const element = iconButton("copy", `Copy ${what}`, async () => {
    await navigator.clipboard.writeText(text);
    fill(element, icon("check"));
    await sleep(1200);
    fill(element, icon("copy"));
  });
  return isSecureContext && element;
}
