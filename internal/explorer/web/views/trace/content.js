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

/** @type {Record<string, string>} */
const gaps = {
  TOO_LARGE: "This content is too large for the server to load.",
  EXPIRED: "This content was deleted, as it is older than the server keeps content. The figures are whole.",
  NOT_STORED: "The server was set to store no content when this span came. The figures are whole.",
};

/** Most emitters record the system prompt apart from the messages. @param {Api.Content} content */
function rawInstructions({ systemInstructions: text, inputMessages, rawInput }) {
  const isThere = inputMessages.some(({ role }) => role === "system") || rawInput?.includes(JSON.stringify(text).slice(1, -1));
  return text && !isThere && labelled("System prompt, recorded apart", text);
}

/**
 * @param {Api.Span} span
 * @param {object} [options]
 * @param {Api.Trace | null} [options.rootOf] The trace, if the span is its root.
 * @param {unknown} [options.requested] The arguments in the model's request, for a tool that recorded none.
 * @param {() => void} [options.changed] Called when a section switches its form.
 */
export function contentSections({ content, contentState }, { rootOf, requested = null, changed } = {}) {
  return sides.map(({ title, param, role, raw, format }) => {
    const recorded = content?.[raw] ?? null;
    const formatted = content ? format(content).filter(Boolean) : [];
    const gap = gaps[contentState] && h("p.notice", gaps[contentState]);
    const body = h("div.stack");

    /** @param {string} form @returns {Child} */
    function inForm(form) {
      if (contentState === "WITHHELD") return h("p.notice", withheld(), " ", withheldReason);
      if (formatted.length > 0 && (form !== "raw" || recorded === null)) return [gap, formatted];
      if (recorded !== null) return [gap, param === "input" && content && rawInstructions(content), h("pre", recorded)];
      if (param === "input" && requested !== null) return [valueBlock(requested), h("p.faint", "From the model's request.")];
      return gap || notRecorded(role, rootOf?.[param]);
    }

    const show = (/** @type {string} */ form) => fill(body, inForm(form));
    const form = currentRoute().params.get(param) === "raw" ? "raw" : "formatted";
    show(form);
    const controls = recorded !== null && [
      copyButton(`the ${param}`, recorded),
      segmented(`${title} form`, forms, form, (choice) => {
        remember({ [param]: choice === "raw" ? choice : null });
        show(choice);
        changed?.();
      }),
    ];
    return h("section", { "aria-label": title }, h("header", h("h3", title), controls), body);
  });
}
