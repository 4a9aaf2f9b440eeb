import { extent, h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { icon } from "../../ui/icons.js";

/** @typedef {{label: string, message: string, spanIds: string[], serious: boolean}} Note */

/**
 * A trace's warnings and findings in one shape.
 * @param {Api.Trace} trace
 * @returns {Note[]}
 */
export const notesOf = ({ warnings, findings }) => [
  ...[...Map.groupBy(warnings, ({ message }) => message)].map(([message, alike]) => ({
    label: alike.length > 1 ? format.plural(alike.length, "warning") : "Warning",
    message,
    spanIds: alike.flatMap(({ spanId }) => spanId ?? []),
    serious: true,
  })),
  ...findings.map(({ kind, message, spans }) => ({
    label: format.words(kind),
    message,
    spanIds: spans.map(({ spanId }) => spanId),
    serious: kind === "FAILED_TOOL_CALL",
  })),
];

/**
 * Each press goes to the next of its spans.
 * @param {Note} note
 * @param {(spanId: string) => void} reveal
 */
function noteButton({ label, message, spanIds, serious }, reveal) {
  let presses = 0;
  const onclick = () => reveal(spanIds[presses++ % spanIds.length]);
  const title = h(serious ? "b.warn-text" : "b", serious && icon("alert"), label);
  return h("button.note", { type: "button", disabled: spanIds.length === 0, onclick }, title, " ", format.sentence(message));
}

const maxNotes = 100;

/**
 * Where the time went, and what stands out.
 * @param {Api.Trace} trace
 * @param {(spanId: string) => void} reveal
 */
export function insights(trace, reveal) {
  const notes = notesOf(trace);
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
