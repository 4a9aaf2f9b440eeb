/**
 * Makes an element from a tag with classes, such as "p.note", optional attributes, and children.
 * A text only ever becomes a text node, so data cannot turn into markup.
 * @template {string} S
 * @param {S} selector
 * @param {Attributes | Child} [first]
 * @param {Child[]} children
 * @returns {ElementOf<S>}
 */
export function h(selector, first, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ");
  if (first && typeof first === "object" && !(first instanceof Node) && !Array.isArray(first)) set(element, first);
  else children.unshift(first);
  fill(element, children);
  return /** @type {ElementOf<S>} */ (element);
}

/** @param {HTMLElement} element @param {Attributes} attributes */
function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    // The content security policy refuses the style attribute, but not its properties.
    else if (typeof value === "object") for (const [key, to] of Object.entries(value)) element.style.setProperty(key, String(to));
    else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else element.setAttribute(name, String(value));
  }
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

/** @param {Element} element @param {Child} child */
export function append(element, child) {
  if (Array.isArray(child)) for (const each of child) append(element, each);
  else if (child) element.append(child);
}

/**
 * Calls back whenever an element's size changes.
 * @param {Element} element
 * @param {AbortSignal} signal
 * @param {() => void} changed
 */
export function onResize(element, signal, changed) {
  const observer = new ResizeObserver(changed);
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

/**
 * Calls back when an element first comes into view.
 * @param {Element} element
 * @param {AbortSignal} signal
 * @param {() => void} seen
 */
export function onFirstSight(element, signal, seen) {
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
    observer.disconnect();
    seen();
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

/**
 * Gives a signal for each piece of work in turn, and aborts that of the one before.
 * @param {AbortSignal} parent
 */
export function latestOnly(parent) {
  let current = new AbortController();
  parent.addEventListener("abort", () => current.abort());
  return () => {
    current.abort();
    current = new AbortController();
    return parent.aborted ? parent : current.signal;
  };
}

/** @param {number} ms @returns {Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A fraction as a CSS length. @param {number} fraction */
export const extent = (fraction) => `${(Math.min(Math.max(fraction || 0, 0), 1) * 100).toFixed(3)}%`;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {SVGElement[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}
