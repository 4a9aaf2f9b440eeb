// What stands in for data that is on its way, absent, refused or withheld.
import { ApiError } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

/** @type {Record<string, string>} */
const errorTitles = {
  FORBIDDEN: "Your token does not allow this",
  BAD_USER_INPUT: "The server cannot use this request",
  LIMIT_EXCEEDED: "This is over a limit",
  UNAVAILABLE: "No answer",
  TIMEOUT: "This took too long",
};

export const loading = () => h("div.loading", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"), h("i"));

/** @param {string} title @param {Child} text @param {Child[]} actions */
export const empty = (title, text, ...actions) => h("div.state", icon("empty"), h("h2", title), h("p", text), actions);

/** @param {Context} context @param {string} noun What the address's id names. */
export const missing = ({ space, id }, noun) =>
  empty(`No such ${noun}`, ["The space ", h("b", space), ` has no ${noun} `, h("code", id), " that your token may see."]);

/** @param {unknown} error */
export const messageOf = (error) => sentence(error instanceof Error ? error.message : String(error));

/** @param {unknown} error @param {() => void} retry */
export function failure(error, retry) {
  if (!(error instanceof ApiError)) reportError(error);
  const title = (error instanceof ApiError && errorTitles[error.code]) || "Something went wrong";
  return h(
    "div.state.failed",
    { role: "alert" },
    icon("alert"),
    h("h2", title),
    h("p", messageOf(error)),
    button("refresh", "Try again", retry),
  );
}

export const withheldReason = "Your token lacks the content:read scope.";

export const withheld = () => h("span.withheld", { title: withheldReason }, icon("lock"), "Withheld");

/**
 * A text that is null because it is withheld, or because there is none.
 * @param {Context} context
 * @param {string | null} text
 * @param {string} absent
 */
export function contentText(context, text, absent) {
  if (!context.can("content:read")) return withheld();
  return text || h("span.faint", absent);
}

/**
 * Fills an element with what takes a while, or with why that failed.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {AbortSignal} signal
 * @param {() => Promise<Child>} make
 */
export function load(element, signal, make) {
  fill(element, loading());
  make().then(
    (content) => signal.aborted || fill(element, content),
    (error) =>
      signal.aborted ||
      fill(
        element,
        failure(error, () => load(element, signal, make)),
      ),
  );
  return element;
}

const toasts = h("div.toasts");

/** Tells of an action's outcome for a few seconds. @param {string} text */
export function notify(text) {
  // Outside the body, which each view fills anew.
  if (!toasts.isConnected) document.documentElement.append(toasts);
  [...toasts.children].find(({ textContent }) => textContent === text)?.remove();
  const toast = toasts.appendChild(h("div.toast", { role: "alert" }, text));
  setTimeout(() => toast.remove(), 6000);
}

/**
 * Does what a button stands for, and tells if that fails.
 * @param {string} failed
 * @param {() => Promise<unknown>} action
 */
export function attempt(failed, action) {
  // An earlier try's failure would stand beside this one's success.
  [...toasts.children].find(({ textContent }) => textContent?.startsWith(failed))?.remove();
  return action().catch((error) => notify(`${failed} ${withoutRecord(messageOf(error))}`));
}

/** A store that is only read answers with a record for a program to send, which is of no use in a toast. @param {string} message */
const withoutRecord = (message) => message.replace(/; send this .*/s, ".");

/** Shows each of the warnings that come with a view's responses once. @param {AbortSignal} signal */
export function warningBar(signal) {
  const [bar, shown] = [h("div.warnings", { "aria-live": "polite" }), new Set()];
  /** @param {Event} event */
  function show(event) {
    for (const { message } of /** @type {CustomEvent<{message: string}[]>} */ (event).detail) {
      if (!shown.has(message)) bar.append(h("p.notice.warn", sentence(message)));
      shown.add(message);
    }
  }
  addEventListener("warnings", show, { signal });
  return bar;
}
