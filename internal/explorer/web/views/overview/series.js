// Turns an aggregate's rows into what a chart draws.
import { groupOf } from "../../lib/filter.js";

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {string} color
 * @property {(number | null)[]} values One for each bucket.
 * @property {Changes} filter Chooses its traces.
 *
 * @typedef {{start: number, end: number}} Bucket
 */

const colors = 7;
const grey = "var(--series-other)";

/** @type {Record<string, number>} */
const intervalMinutes = { MINUTE: 1, FIVE_MINUTES: 5, FIFTEEN_MINUTES: 15, HOUR: 60, DAY: 1440, WEEK: 10_080, MONTH: 44_640 };

/** @param {number} index */
export const color = (index) => `var(--series-${index + 1})`;

/** @param {Api.Metrics} metrics @returns {Bucket[]} */
export function bucketsOf({ rows, interval }) {
  const starts = [...new Set(rows.map((row) => Date.parse(row.key.time)))];
  return starts.map((start, i) => ({ start, end: starts[i + 1] ?? start + intervalMinutes[interval] * 60_000 }));
}

/**
 * One series for each group that has a value, in the aggregate's order.
 * @param {Api.Metrics} metrics
 * @param {(stats: Api.Stats) => number | null} measure
 * @returns {Series[]}
 */
export function seriesByGroup({ rows }, measure) {
  /** @type {Map<string, Series>} */
  const groups = new Map();
  for (const { key, stats } of rows) {
    const group = groupOf(key);
    const id = JSON.stringify(group.filter);
    const series = groups.get(id) ?? { ...group, color: groups.size < colors ? color(groups.size) : grey, values: [] };
    series.values.push(measure(stats));
    groups.set(id, series);
  }
  return [...groups.values()].filter(({ values }) => values.some(Boolean));
}

/** The series that have a colour of their own. @param {Series[]} series */
export const leading = (series) => series.filter((each) => each.color !== grey);

/**
 * The leading series and the sum of the others, so that a stack keeps its height.
 * @param {Series[]} series
 * @returns {Series[]}
 */
export function withOther(series) {
  const rest = series.filter((each) => each.color === grey);
  if (rest.length <= 1) return series;
  const values = rest[0].values.map((_, i) => rest.reduce((sum, each) => sum + (each.values[i] ?? 0), 0));
  return [...leading(series), { label: "Other", color: grey, values, filter: {} }];
}
