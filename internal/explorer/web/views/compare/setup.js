// What to compare: the address's choices, completed by guesses from the data.
import { request } from "../../lib/api.js";
import * as format from "../../lib/format.js";
import { change, remember } from "../../lib/route.js";
import { field, select } from "../../ui/controls.js";
import { rangeOf } from "../../ui/range.js";

/** @typedef {Record<"by" | "baseline" | "candidate" | "case" | "score", string>} Setup */

const keysQuery = "query AttributeKeys($space: ID) { space(id: $space) { attributeKeys } }";

const valuesQuery = `query AttributeValues($space: ID, $range: TimeRange, $key: String!) {
  space(id: $space) {
    traceMetrics(range: $range, filter: {attributes: [{key: $key}]}, groupBy: {attributes: [{key: $key}]}) {
      rows { key { attribute(key: $key) } stats { count } }
    }
  }
}`;

/** @param {Context} context */
export async function resolveSetup({ space, params, signal }) {
  /** @type {string[]} */
  const keys = (await request({ query: keysQuery, variables: { space } }, signal)).space.attributeKeys;
  // Only a bare address is guessed at: after that, a missing case or score means none.
  /** @param {string} name @param {RegExp} likely */
  const choose = (name, likely) => params.get(name) ?? (params.has("by") ? "" : (keys.find((key) => likely.test(key)) ?? ""));
  const by = choose("by", /variant$/);
  /** @type {Api.Row[]} */
  const rows = by
    ? (await request({ query: valuesQuery, variables: { space, range: rangeOf(params), key: by } }, signal)).space.traceMetrics
        .rows
    : [];
  const values = rows.map(({ key, stats }) => ({ value: format.text(key.attribute), count: stats.count }));
  const commonest = values
    .slice(0, 2)
    .map(({ value }) => value)
    .sort();
  const baseline = params.get("baseline") ?? commonest.find((value) => value !== params.get("candidate")) ?? "";
  const candidate = params.get("candidate") ?? commonest.find((value) => value !== baseline) ?? "";
  /** @type {Setup} */
  const setup = { by, baseline, candidate, case: choose("case", /[._]case$/), score: choose("score", /(passed|score)$/) };
  remember(setup);
  return { setup, keys, values };
}

/** @param {Awaited<ReturnType<typeof resolveSetup>>} resolved */
export function setupFields({ setup, keys, values }) {
  /** @param {string} label @param {keyof Setup} name @param {Choice[]} choices @param {Changes} reset */
  const picker = (label, name, choices, reset = {}) =>
    field(
      label,
      select(label, choices, setup[name], (value) => change({ ...reset, [name]: value })),
    );
  /** @param {string} blank @returns {Choice[]} */
  const attributes = (blank) => [["", blank], ...keys.map((key) => /** @type {Choice} */ ([key, key]))];
  const sides = values.map(({ value, count }) => /** @type {Choice} */ ([value, `${value} (${format.count(count)})`]));
  return [
    picker("Attribute", "by", attributes("Choose…"), { baseline: null, candidate: null }),
    picker("Baseline", "baseline", sides),
    picker("Candidate", "candidate", sides),
    picker("Per case", "case", attributes("None")),
    picker("Score", "score", attributes("None")),
  ];
}
