// The address's filter parameters, and what each asks of the API. Figures are counted by the same
// parameters as their links carry, which is why a click finds what was counted.
import { dimensions, isDimension } from "./dimensions.js";
import { rangeOf } from "./range.js";

/**
 * @typedef {{label: string, test: (value: string) => Api.Filter | undefined, choices?: Choice[]}} Criterion
 *
 * @typedef {object} Step The spans that a figure counts.
 * @property {string} noun
 * @property {Api.Filter} test
 * @property {string[]} has The dimensions that are tested on the step itself.
 *
 * @typedef {object} ActiveFilter
 * @property {string} name
 * @property {string} label
 * @property {string} text
 * @property {Api.Filter} test Of the step if `ofStep`, else of the trace.
 * @property {boolean} [ofStep]
 */

const failed = { status: ["ERROR"] };
const calls = { kind: ["MODEL", "EMBEDDING"] };
const ofAny = ["agent", "caller", "user", "error"];
const ofCalls = [...ofAny, "model", "provider"];

/** @param {string} name @param {Step} step @returns {[string, Step][]} */
const withOutcomes = (name, { noun, test, has }) => [
  [name, { noun, test, has }],
  [`failed-${name}`, { noun: `failed ${noun}`, test: { ...test, ...failed }, has }],
  [`successful-${name}`, { noun: `successful ${noun}`, test: { ...test, not: failed }, has }],
];

export const steps = new Map([
  ["round", { noun: "round", test: { kind: ["ROUND"] }, has: ofAny }],
  ...withOutcomes("agent", { noun: "agent run", test: { kind: ["AGENT"] }, has: ofAny }),
  ...withOutcomes("model", { noun: "model call", test: calls, has: ofCalls }),
  ...withOutcomes("tool", { noun: "tool call", test: { kind: ["TOOL"] }, has: [...ofAny, "tool"] }),
  // A remote agent has tokens and a cost, but no calls.
  ["usage", { noun: "billable step", test: { or: [calls, { totalTokens: { gt: 0 } }, { costUsd: { gte: 0 } }] }, has: ofCalls }],
]);

/** @param {URLSearchParams} params */
export const stepOf = (params) => steps.get(params.get("step") ?? "");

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
    ["not-failed", "Not failed", { not: failed }],
    ["failed", "Failed", failed],
    ["errors", "Any step failed", { hasError: true }],
  ]),
  step: oneOf(
    "Has",
    [...steps].map(([name, { noun, test }]) => [name, `${noun.startsWith("a") ? "An" : "A"} ${noun}`, test]),
  ),
  seconds: atLeast("Seconds, at least", "durationMs", 1000),
  tokens: atLeast("Tokens, at least", "totalTokens"),
  usd: atLeast("Cost in $, at least", "costUsd"),
};

/** attribute.app.variant=b tests an attribute of the root. */
export const attributePrefix = "attribute.";

/** score.NAME takes a label, a number, a bound such as <0.5, or "any". */
export const scorePrefix = "score.";

/** except.tool=["a","b"] chooses what a chart adds up as "Other". */
export const exceptPrefix = "except.";

/** @param {string} name @param {string} verdict */
function scoreTest(name, verdict) {
  const [, sign = "", number] = /^([<>]=?)?\s*(-?\d*\.?\d+)$/.exec(verdict) ?? [];
  if (number === undefined) return verdict === "any" ? { name } : { name, label: [verdict] };
  const bounds = { "<": ["lt"], "<=": ["lte"], ">": ["gt"], ">=": ["gte"] }[sign] ?? ["gte", "lte"];
  return { name, value: Object.fromEntries(bounds.map((bound) => [bound, Number(number)])) };
}

/** @param {string} text @returns {string[] | null} */
function listIn(text) {
  try {
    const list = JSON.parse(text);
    return Array.isArray(list) ? list.map(String) : null;
  } catch {
    return null;
  }
}

/** @param {import("./dimensions.js").DimensionName} name @param {string[]} ids @param {Step | undefined} step */
function dimensionTest(name, ids, step) {
  const [test, ofStep] = [{ [dimensions[name].field]: ids }, step?.has.includes(name)];
  return { ofStep, test: ofStep || name === "user" ? test : { hasSpan: test } };
}

/** @param {string} name @param {string} value @param {Step | undefined} step @returns {Omit<ActiveFilter, "name"> | null} */
function filterOf(name, value, step) {
  const [, prefix, key] = /^(\w+\.)(.+)$/s.exec(name) ?? [];
  if (prefix === attributePrefix) return { label: key, text: value, test: { attributes: [{ key, equals: value }] } };
  if (prefix === scorePrefix) return { label: key, text: value, test: { score: scoreTest(key, value) } };
  const excepted = prefix === exceptPrefix && listIn(value);
  if (excepted && isDimension(key)) {
    const { ofStep, test } = dimensionTest(key, excepted, step);
    const text = excepted.length > 0 ? `other than the top ${excepted.length}` : "any";
    return { label: dimensions[key].label, text, ofStep, test: { not: test } };
  }
  if (isDimension(name)) return { label: dimensions[name].label, text: value, ...dimensionTest(name, [value], step) };
  const criterion = Object.hasOwn(criteria, name) ? criteria[name] : null;
  const test = criterion?.test(value);
  if (!criterion || !test) return null;
  return { label: criterion.label, text: new Map(criterion.choices).get(value) ?? value, test, ofStep: name === "step" };
}

/**
 * The address's filters. One with a value that makes no sense is neither applied nor shown.
 * @param {URLSearchParams} params
 * @returns {ActiveFilter[]}
 */
export const activeFilters = (params) =>
  [...params].flatMap(([name, value]) => {
    const filter = filterOf(name, value, stepOf(params));
    return filter ? { name, ...filter } : [];
  });

/** @param {Api.Filter[]} tests @returns {Api.Filter | undefined} */
const allOf = (tests) => (tests.length > 1 ? { and: tests } : tests[0]);

/** @param {URLSearchParams} params @param {boolean} ofStep */
const testsOf = (params, ofStep) =>
  activeFilters(params)
    .filter((filter) => Boolean(filter.ofStep) === ofStep)
    .map(({ test }) => test);

/** What one span must meet, if the parameters name a step. @param {URLSearchParams} params */
export const stepFilter = (params) => allOf(testsOf(params, true));

/** The same, for a span of a trace that may have begun outside the range. @param {URLSearchParams} params */
export function hasStep(params) {
  const { from, to } = rangeOf(params);
  return { hasSpan: { ...stepFilter(params), startedFrom: from, startedBefore: to } };
}

/** @param {URLSearchParams} params */
export const agentsOnly = (params) => params.get("agentic") !== "0";

/** The traces that a view covers before any filter. @param {URLSearchParams} params */
export const scopeFilter = (params) => (agentsOnly(params) ? { agentic: true } : undefined);

/** @param {string} text */
export const isTraceId = (text) => /^[\da-f]{32}$/i.test(text);

/**
 * Content is searched where the token may, and the names of spans otherwise.
 * @param {Pick<Context, "can">} context
 * @param {string} text
 */
export const textFilter = ({ can }, text) => (can("content:read") ? { text } : { hasSpan: { namePrefix: text } });

/** @param {Pick<Context, "can">} context @param {string} text */
function searchFilter(context, text) {
  if (isTraceId(text)) return { traceId: [text] };
  return /^[\da-f]{4,}$/i.test(text) ? { or: [{ traceIdPrefix: text }, textFilter(context, text)] } : textFilter(context, text);
}

/** @param {Pick<Context, "can" | "params">} context */
export function traceFilter(context) {
  const { params } = context;
  const [tests, text] = [testsOf(params, false), params.get("q") ?? ""];
  if (text) tests.push(searchFilter(context, text));
  if (stepOf(params)) tests.push(hasStep(params));
  else if (agentsOnly(params) && !isTraceId(text)) tests.push({ agentic: true });
  return allOf(tests);
}
