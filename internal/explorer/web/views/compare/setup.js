// What to compare: the address's choices, completed by guesses from the data.
import { request } from "../../lib/api.js";
import { scopeFilter } from "../../lib/filter.js";
import * as format from "../../lib/format.js";
import { rangeOf } from "../../lib/range.js";
import { change, remember } from "../../lib/route.js";
import { field, select } from "../../ui/controls.js";

/** @typedef {Record<"by" | "baseline" | "candidate" | "case" | "score", string>} Setup */

const keysQuery = "query AttributeKeys($space: ID) { space(id: $space) { attributeKeys } }";

const valuesQuery = `query AttributeValues($space: ID, $range: TimeRange, $filter: TraceFilter, $key: String!) {
  space(id: $space) {
    traceMetrics(range: $range, filter: $filter, groupBy: {attributes: [{key: $key}]}) {
      rows { key { attribute(key: $key) } stats { count } }
    }
  }
}`;

/** @param {string} words */
const oneOf = (words) => new RegExp(`(^|[^a-z])(${words})($|[^a-z])`, "i");
const usualBaselines = oneOf("baseline|base|control|before|old|current|default|original|main|prod|production|stable");
const usualCandidates = oneOf("candidate|treatment|after|new|next|experiment|challenger|canary");

/** Below 0 for a value that sounds like a baseline, and above for a candidate. @param {string} value */
const leaning = (value) => Number(usualCandidates.test(value)) - Number(usualBaselines.test(value));

/** @param {Context} context */
export async function resolveSetup({ space, params, signal }) {
  /** @type {string[]} */
  const keys = (await request({ query: keysQuery, variables: { space } }, signal)).space.attributeKeys;
  // Only a bare address is guessed at: after that, a missing case or score means none.
  /** @param {string} name @param {RegExp} likely */
  const choose = (name, likely) => params.get(name) ?? (params.has("by") ? "" : (keys.find((key) => likely.test(key)) ?? ""));
  const by = choose("by", /variant$/);
  const variables = { space, range: rangeOf(params), key: by, filter: { ...scopeFilter(params), attributes: [{ key: by }] } };
  /** @type {Api.Row[]} */
  const rows = by ? (await request({ query: valuesQuery, variables }, signal)).space.traceMetrics.rows : [];
  const values = rows.map(({ key, stats }) => ({ value: format.text(key.attribute), count: stats.count }));
  const likeliest = values.slice(0, 2).map(({ value }) => value);
  // A control may well have fewer runs than the variants that it is set against.
  const control = values.find(({ value }) => leaning(value) < 0)?.value;
  if (control && !likeliest.includes(control)) likeliest[1] = control;
  likeliest.sort((a, b) => leaning(a) - leaning(b) || format.naturalOrder(a, b));
  const baseline = params.get("baseline") ?? likeliest.find((value) => value !== params.get("candidate")) ?? "";
  const candidate = params.get("candidate") ?? likeliest.findLast((value) => value !== baseline) ?? "";
  /** @type {Setup} */
  const setup = { by, baseline, candidate, case: choose("case", /[._]case$/), score: choose("score", /(passed|score)$/) };
  remember(setup);
  return { setup, keys, values };
}

/** @param {Awaited<ReturnType<typeof resolveSetup>>} resolved */
export function setupFields({ setup, keys, values }) {
  /** @param {string} label @param {keyof Setup} name @param {Choice[]} choices @param {(value: string) => Changes} [also] */
  const picker = (label, name, choices, also) =>
    field(
      label,
      select(label, choices, setup[name], (value) => change({ ...also?.(value), [name]: value })),
    );
  /** @param {string} blank @returns {Choice[]} */
  const attributes = (blank) => [["", blank], ...keys.map((key) => /** @type {Choice} */ ([key, key]))];
  const sides = values.map(({ value, count }) => /** @type {Choice} */ ([value, `${value} (${format.count(count)})`]));
  return [
    picker("Attribute", "by", attributes("Choose…"), () => ({ baseline: null, candidate: null })),
    // Choosing the other side's value swaps the two.
    picker("Baseline", "baseline", sides, (value) => (value === setup.candidate ? { candidate: setup.baseline } : {})),
    picker("Candidate", "candidate", sides, (value) => (value === setup.baseline ? { baseline: setup.candidate } : {})),
    picker("Per case", "case", attributes("None")),
    picker("Score attribute", "score", attributes("None")),
  ];
}
