// A span's input and output, formatted or raw.
import { fill, h } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { currentRoute, remember } from "../../lib/route.js";
import { copyButton, segmented } from "../../ui/controls.js";
import { withheld, withheldReason } from "../../ui/states.js";

const jsonToken = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/;
/** Longer JSON is not coloured, which would take an element for each token. */
const maxColoured = 100_000;

/** Text as it is, and anything else as indented JSON. @param {unknown} value */
function valueBlock(value) {
  if (typeof value === "string") return h("pre", value);
  const text = JSON.stringify(value, null, 2);
  if (text.length > maxColoured) return h("pre", text);
  /** @param {string} token */
  const type = (token) => (token.endsWith(":") ? "key" : token.startsWith('"') ? "string" : "literal");
  return h(
    "pre",
    text.split(jsonToken).map((piece, i) => (i % 2 === 1 ? h("span", { "data-token": type(piece) }, piece) : piece)),
  );
}

/** @param {Child} summary @param {Child[]} content */
export const foldable = (summary, ...content) => h("details", h("summary", summary), content);

/** @param {Child} label @param {unknown} value */
const labelled = (label, value) => h("div.part", h("div.part-label", label), value !== null && valueBlock(value));

/** @param {Api.Part} part */
function messagePart(part) {
  switch (part.__typename) {
    case "TextPart":
      return h("p.prose", part.text);
    case "ReasoningPart":
      return h("div.part", h("div.part-label", "Reasoning"), h("p.prose.faint", part.text));
    case "ToolCallPart":
      return labelled(
        ["Calls ", part.name && h("code", part.name), part.callId && [" as ", h("code", part.callId)]],
        part.arguments,
      );
    case "ToolResultPart":
      return labelled(["Result of ", part.callId ? h("code", part.callId) : "a call"], part.result);
    case "OtherPart":
      return foldable(part.type, valueBlock(part.value));
  }
}

/** @param {Api.Message} message */
const messageCard = ({ role, parts }) => h("article.message", { "data-role": role }, h("h4", role), parts.map(messagePart));

/** @param {string} role @param {string} text */
const textCard = (role, text) => messageCard({ role, parts: [{ __typename: "TextPart", text }] });

/** @param {Api.Content} content */
function formattedInput({ systemInstructions, inputMessages, toolArguments, toolDefinitions }) {
  const instructions = inputMessages.some(({ role }) => role === "system") ? null : systemInstructions;
  const tools = toolDefinitions.map(({ name, description, parameters }) =>
    foldable(h("code", name), description && h("p.prose", description), parameters !== null && valueBlock(parameters)),
  );
  return [
    instructions && textCard("system", instructions),
    inputMessages.map(messageCard),
    toolArguments !== null && valueBlock(toolArguments),
    tools.length > 0 && foldable(`${plural(tools.length, "tool")} offered`, tools),
  ].flat();
}

/** @param {Api.Content} content */
const formattedOutput = ({ outputMessages, toolResult }) => [
  ...outputMessages.map(messageCard),
  toolResult !== null && valueBlock(toolResult),
];

const sides = /** @type {const} */ ([
  { title: "Input", param: "input", role: "user", raw: "rawInput", format: formattedInput },
  { title: "Output", param: "output", role: "assistant", raw: "rawOutput", format: formattedOutput },
]);

/** @type {Choice[]} */
const forms = [
  ["formatted", "Formatted"],
  ["raw", "Raw"],
];

/**
 * Many roots record no content, and a root is what is seen first.
 * @param {string} role
 * @param {string | null | undefined} text The trace's own input or output.
 */
const notRecorded = (role, text) =>
  text ? [textCard(role, text), h("p.faint", "Recorded on a span below this one.")] : h("p.faint", "Not recorded.");

/**
 * @param {Api.Span} span
 * @param {Api.Trace | null} rootOf The trace, if the span is its root.
 * @param {() => void} changed Called when a section switches its form.
 */
export function contentSections({ content, contentState }, rootOf, changed) {
  return sides.map(({ title, param, role, raw, format }) => {
    const recorded = content?.[raw] ?? null;
    const formatted = content ? format(content).filter(Boolean) : [];
    const body = h("div.stack");
    /** @param {string} form */
    function show(form) {
      if (contentState === "WITHHELD") fill(body, h("p.notice", withheld(), " ", withheldReason));
      else if (form !== "raw" && formatted.length > 0) fill(body, formatted);
      else fill(body, recorded === null ? notRecorded(role, rootOf?.[param]) : h("pre", recorded));
    }
    const form = currentRoute().params.get(param) === "raw" ? "raw" : "formatted";
    show(form);
    const controls = recorded !== null && [
      copyButton(`the ${param}`, recorded),
      segmented(`${title} form`, forms, form, (choice) => {
        remember({ [param]: choice === "raw" ? choice : null });
        show(choice);
        changed();
      }),
    ];
    return h("section", { "aria-label": title }, h("header", h("h3", title), controls), body);
  });
}
