// The address's filter parameters, and what each asks of the API.
import { agentName, userName } from "./format.js";

/** @typedef {{label: string, test: (value: string) => Api.Filter | undefined, choices?: Choice[]}} Criterion */

/**
 * A criterion with a fixed set of values.
 * @param {string} label
 * @param {[value: string, label: string, test: Api.Filter][]} options
 * @returns {Criterion}
 */
const oneOf = (label, options) => ({
  label,
  choices: options.map(([value, text]) => [value, text]),
  test: (value) => options.find(([option]) => option === value)?.[2],
});

/** @param {string} label @param {string} field @returns {Criterion} */
const atLeast = (label, field, unit = 1) => ({
  label,
  test: (value) => (Number.isFinite(Number(value)) ? { [field]: { gte: Number(value) * unit } } : undefined),
});

/** @type {Record<string, Criterion>} */
export const criteria = {
  outcome: oneOf("Outcome", [
    ["not-failed", "Not failed", { not: { status: ["ERROR"] } }],
    ["failed", "Failed", { status: ["ERROR"] }],
    ["errors", "Any step failed", { hasError: true }],
  ]),
  step: oneOf("Has", [
    ["round", "A round", { hasSpan: { kind: ["ROUND"] } }],
    ["agent", "An agent run", { hasSpan: { kind: ["AGENT"] } }],
    ["tool", "A tool call", { hasSpan: { kind: ["TOOL"] } }],
    ["failed-tool", "A failed tool call", { hasSpan: { kind: ["TOOL"], status: ["ERROR"] } }],
  ]),
  agent: { label: "Agent", test: (key) => ({ agentKey: [key] }) },
  user: { label: "User", test: (key) => ({ userKey: [key] }) },
  model: { label: "Model", test: (model) => ({ hasSpan: { model: [model] } }) },
  provider: { label: "Provider", test: (provider) => ({ hasSpan: { provider: [provider] } }) },
  tool: { label: "Tool", test: (tool) => ({ hasSpan: { tool: [tool] } }) },
  seconds: atLeast("Seconds, at least", "durationMs", 1000),
  tokens: atLeast("Tokens, at least", "totalTokens"),
  usd: atLeast("Cost in $, at least", "costUsd"),
};

/** A parameter such as attribute.app.variant=b tests an attribute of the root. */
export const attributePrefix = "attribute.";

/**
 * The address's filters. One with a value that makes no sense is neither applied nor shown.
 * @param {URLSearchParams} params
 */
export function activeFilters(params) {
  return [...params].flatMap(([name, value]) => {
    if (name.startsWith(attributePrefix)) {
      const key = name.slice(attributePrefix.length);
      return { name, label: key, text: value, test: /** @type {Api.Filter} */ ({ attributes: [{ key, equals: value }] }) };
    }
    const criterion = Object.hasOwn(criteria, name) ? criteria[name] : null;
    const test = criterion?.test(value);
    if (!criterion || !test) return [];
    return { name, label: criterion.label, text: new Map(criterion.choices).get(value) ?? value, test };
  });
}

/**
 * Names a group, and gives the filter that finds its traces.
 * @param {Api.Key} key
 * @returns {{label: string, filter: Changes}}
 */
export function groupOf({ model, provider, tool, agent, user }) {
  if (model) return { label: model, filter: { model } };
  if (provider) return { label: provider, filter: { provider } };
  if (tool) return { label: tool.name, filter: { tool: tool.name } };
  if (agent) return { label: agentName(agent), filter: { agent: agent.key } };
  if (user) return { label: userName(user), filter: { user: user.key } };
  return { label: "Not recorded", filter: {} };
}

/** @param {string} text */
export const isTraceId = (text) => /^[\da-f]{32}$/i.test(text);

/**
 * Content is searched where the token may, and the names of spans otherwise.
 * @param {Context} context
 * @param {string} text
 */
export const textFilter = ({ can }, text) => (can("content:read") ? { text } : { hasSpan: { namePrefix: text } });

/** @param {Context} context @param {string} text */
function searchFilter(context, text) {
  if (isTraceId(text)) return { traceId: [text] };
  return /^[\da-f]{4,}$/i.test(text) ? { or: [{ traceIdPrefix: text }, textFilter(context, text)] } : textFilter(context, text);
}

/** @param {Context} context @returns {Api.Filter | undefined} */
export function traceFilter(context) {
  const { params } = context;
  const tests = activeFilters(params).map(({ test }) => test);
  const text = params.get("q");
  if (text) tests.push(searchFilter(context, text));
  if (params.has("agentic")) tests.push({ agentic: true });
  return tests.length > 1 ? { and: tests } : tests[0];
}
