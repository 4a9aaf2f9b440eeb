import { extent, h } from "../../lib/dom.js";
import { errorBrief, errorMessage } from "../../lib/failure.js";
import * as format from "../../lib/format.js";
import { icon } from "../../ui/icons.js";
import { ancestors } from "./outline.js";

/** @typedef {{label: string, message: string, spanIds: string[], tone?: "bad" | "warn"}} Note */

/** @param {Api.Trace["findings"][number]} finding @returns {Note} */
const findingNote = ({ kind, message, spans }) => ({
  label: format.words(kind),
  message: format.unbroken(message),
  spanIds: spans.map(({ spanId }) => spanId),
});

/**
 * One note for each failed tool, and one for each other failure, with its message.
 * @param {Api.Trace} trace
 * @param {Map<string, import("./outline.js").Item>} items
 * @returns {Note[]}
 */
function failureNotes({ findings, failures }, items) {
  const notes = findings.filter(({ kind }) => kind === "FAILED_TOOL_CALL").map(findingNote);
  const ofTools = new Set(notes.flatMap(({ spanIds }) => spanIds));
  const told = new Set();
  for (const note of notes) {
    const failure = failures.nodes.find(({ spanId }) => note.spanIds.includes(spanId));
    const cause = failure && causeOf(failure, failures.nodes, items);
    if (cause) note.message = `${format.sentence(errorBrief(cause))} ${note.message}`;
    told.add(cause && errorBrief(cause));
  }
  // An exception marks each span that it passes through, so the innermost is told and the others follow it.
  const depth = (/** @type {Api.Failure} */ { spanId }) => items.get(spanId)?.span.depth ?? 0;
  const others = failures.nodes.filter(({ spanId }) => !ofTools.has(spanId)).sort((a, b) => depth(b) - depth(a));
  for (const [brief, alike] of Map.groupBy(others, (failure) => errorBrief(causeOf(failure, failures.nodes, items)))) {
    const message = `${format.sentence(brief)} In ${alike[0].name}`;
    if (!told.has(brief)) notes.push({ label: "Failed", message, spanIds: alike.map(({ spanId }) => spanId) });
  }
  return notes.map((note) => ({ ...note, tone: "bad" }));
}

/**
 * The span that says why one failed: itself, or else a failed one below it.
 * @param {Api.Failure} failure
 * @param {Api.Failure[]} all
 * @param {Map<string, import("./outline.js").Item>} items
 */
export function causeOf(failure, all, items) {
  const isBelow = (/** @type {Api.Failure} */ { spanId }) =>
    ancestors(items.get(spanId)).some(({ span }) => span.spanId === failure.spanId);
  return errorMessage(failure) ? failure : (all.findLast((each) => errorMessage(each) && isBelow(each)) ?? failure);
}

/**
 * A trace's failures, warnings and findings in one shape, and in that order.
 * @param {Api.Trace} trace
 * @param {Map<string, import("./outline.js").Item>} items
 * @returns {Note[]}
 */
export const notesOf = (trace, items) => [
  ...failureNotes(trace, items),
  ...[...Map.groupBy(trace.warnings, ({ message }) => message)].map(([message, alike]) => ({
    label: alike.length > 1 ? format.plural(alike.length, "warning") : "Warning",
    message,
    spanIds: alike.flatMap(({ spanId }) => spanId ?? []),
    tone: /** @type {const} */ ("warn"),
  })),
  ...trace.findings.filter(({ kind }) => kind !== "FAILED_TOOL_CALL").map(findingNote),
];

/**
 * Each press goes to the next of its spans.
 * @param {Note} note
 * @param {(spanId: string) => void} reveal
 */
function noteButton({ label, message, spanIds, tone }, reveal) {
  let presses = 0;
  const onclick = () => reveal(spanIds[presses++ % spanIds.length]);
  const title = h("b", { class: tone && `${tone}-text` }, tone && icon("alert"), label);
  return h("button.note", { type: "button", disabled: spanIds.length === 0, onclick }, title, " ", format.sentence(message));
}

const maxNotes = 100;

/**
 * Where the time went, and what stands out.
 * @param {Api.Trace} trace
 * @param {Note[]} notes
 * @param {(spanId: string) => void} reveal
 */
export function insights(trace, notes, reveal) {
  const shares = trace.timeByKind.map(({ kind, share }) => h("i", { "data-kind": kind, style: { width: extent(share) } }));
  const legend = trace.timeByKind.map(({ kind, share, durationMs }) =>
    h(
      "span",
      { "data-kind": kind, title: format.duration(durationMs) },
      h("i.swatch"),
      `${format.words(kind)} `,
      h("b", format.percent(share)),
    ),
  );
  const items = notes.slice(0, maxNotes).map((note) => h("li", noteButton(note, reveal)));
  const more =
    notes.length > maxNotes && h("li.faint", `${format.count(notes.length - maxNotes)} more are shown on their spans.`);
  const key = h("span.tree-key", h("i"), "Solid in the timeline");
  return h(
    "section.insights",
    { "aria-label": "Findings" },
    shares.length > 0 && [h("header", h("h3", "Critical path"), h("div.legend", legend), key), h("div.shares", shares)],
    items.length > 0 &&
      h("details", { open: true }, h("summary", "Findings ", h("span.total", format.count(notes.length))), h("ul", items, more)),
  );
}
