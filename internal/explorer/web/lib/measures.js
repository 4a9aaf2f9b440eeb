// The figures that tables, charts and rankings show, and how each is asked for and written.
import * as format from "./format.js";

/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {string} column Its name in a CSV file.
 * @property {string} select Its fields of Stats.
 * @property {(stats: Api.Stats) => number | null} value
 * @property {(value: number | null) => string} style
 * @property {string} [order] The API's Measure, if the server sorts by it.
 * @property {boolean} [adds] Whether the values of groups add up to the total.
 * @property {{column: string, what: string, calls: (stats: Api.Stats) => number}} [unknown] The calls that it leaves out.
 */

/** An axis may tick between whole numbers. @param {number | null} value */
const whole = (value) => (value === null || Number.isInteger(value) ? format.count(value) : "");

/** @param {number | null} usd */
const money = (usd) => (usd === null ? format.none : format.money(usd));

/** @param {string} title @param {string} column @param {"mean" | "p50" | "p95" | "max"} of @param {string} [order] @returns {Measure} */
const latency = (title, column, of, order) => ({
  title,
  column,
  order,
  select: `durationMs { ${of} }`,
  value: (stats) => stats.durationMs[of],
  style: format.duration,
});

/** @param {"usage" | "totalUsage"} field @returns {Measure} */
const tokensOf = (field) => ({
  title: "Tokens",
  column: "tokens",
  order: field === "usage" ? "TOTAL_TOKENS" : undefined,
  select: `${field} { ...Tokens }`,
  value: (stats) => stats[field].totalTokens || null,
  style: format.compact,
  adds: true,
  unknown: { column: "uncounted_calls", what: "without a token count", calls: (stats) => stats[field].unknownCalls },
});

/** @param {"cost" | "totalCost"} field @returns {Measure} */
const costOf = (field) => ({
  title: "Cost",
  column: "cost_usd",
  order: "COST",
  select: `${field} { ...Cost }`,
  value: (stats) => stats[field].usd,
  style: money,
  adds: true,
  unknown: { column: "unpriced_calls", what: "of unknown cost", calls: (stats) => stats[field].unpricedCalls },
});

/** @satisfies {Record<string, Measure>} */
export const measures = {
  count: {
    title: "Calls",
    column: "calls",
    order: "COUNT",
    select: "count",
    value: (stats) => stats.count,
    style: whole,
    adds: true,
  },
  failed: {
    title: "Failed",
    column: "failed",
    order: "ERROR_COUNT",
    select: "errorCount",
    value: (stats) => stats.errorCount,
    style: whole,
    adds: true,
  },
  errorRate: {
    title: "Error rate",
    column: "error_rate",
    order: "ERROR_RATE",
    select: "errorRate",
    value: (stats) => stats.errorRate,
    style: format.percent,
  },
  mean: latency("Mean latency", "mean_ms", "mean", "MEAN_DURATION"),
  median: latency("Median latency", "median_ms", "p50"),
  p95: latency("95th percentile", "p95_ms", "p95", "P95_DURATION"),
  longest: latency("Longest", "max_ms", "max", "MAX_DURATION"),
  tokens: tokensOf("usage"),
  tokensBelow: tokensOf("totalUsage"),
  cost: costOf("cost"),
  costBelow: costOf("totalCost"),
  firstToken: {
    title: "First token",
    column: "median_first_token_ms",
    select: "timeToFirstTokenMs { p50 }",
    value: (stats) => stats.timeToFirstTokenMs.p50,
    style: format.duration,
  },
  speed: {
    title: "Tokens/s",
    column: "median_tokens_per_second",
    select: "outputTokensPerSecond { p50 }",
    value: (stats) => stats.outputTokensPerSecond.p50,
    style: format.compact,
  },
  cacheShare: {
    title: "From cache",
    column: "cache_share",
    select: "usage { inputTokens cacheReadTokens }",
    value: ({ usage }) => (usage.inputTokens > 0 ? usage.cacheReadTokens / usage.inputTokens : null),
    style: format.percent,
  },
};

/** The mean of the scores with a name. @param {string} name @param {number} index Tells it from the others in a query. @returns {Measure} */
export const meanScore = (name, index) => ({
  title: name,
  column: `score.${name}`,
  select: `score${index}: score(name: ${JSON.stringify(name)}) { count value { mean } labels { label count } }`,
  value: (stats) => stats[`score${index}`]?.value.mean ?? null,
  style: format.decimal,
});

/** @param {Measure[]} list */
export const selection = (list) => [...new Set(list.map(({ select }) => select))].join(" ");

/** A value that leaves calls out is only a lower bound. @param {Measure} measure @param {number | null} value @param {number} unknown */
export function bounded({ style }, value, unknown) {
  if (unknown === 0) return style(value);
  return value ? `≥ ${style(value)}` : "unknown";
}

/** @param {Measure} measure @param {Api.Stats} stats */
export const unknownCalls = ({ unknown }, stats) => unknown?.calls(stats) ?? 0;

/** @param {Measure} measure @param {Api.Stats} stats */
export const written = (measure, stats) => bounded(measure, measure.value(stats), unknownCalls(measure, stats));

/** Says what a measure leaves out, if anything. @param {Measure} measure @param {number} calls */
export const gap = ({ unknown }, calls) => (calls > 0 ? `${format.plural(calls, "call")} ${unknown?.what}` : "");

/** A measure's cells in a CSV file. @param {Measure} measure @param {Api.Stats} stats */
export const cellsOf = ({ column, value, unknown }, stats) => ({
  [column]: value(stats),
  ...(unknown && { [unknown.column]: unknown.calls(stats) }),
});
