// Turns an aggregate's rows into what a chart draws.
import { dimensions } from "../../lib/dimensions.js";
import { exceptPrefix } from "../../lib/filter.js";
import { minuteMs } from "../../lib/range.js";

/** @import { DimensionName } from "../../lib/dimensions.js" */

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {string} color
 * @property {(number | null)[]} values One for each bucket.
 * @property {Changes} filter Chooses its traces.
 *
 * @typedef {{start: number, end: number}} Bucket
 * @typedef {(stats: Api.Stats) => number | null} Value
 */

/** The number of groups that get a colour. */
export const colors = 7;

/** @type {Record<string, number>} */
const intervalMinutes = { MINUTE: 1, FIVE_MINUTES: 5, FIFTEEN_MINUTES: 15, HOUR: 60, DAY: 1440, WEEK: 10_080, MONTH: 44_640 };

/** @param {number} index */
export const color = (index) => `var(--series-${(index % colors) + 1})`;

/** @param {Api.Metrics} metrics @returns {Bucket[]} */
export function bucketsOf({ rows, interval, to }) {
  const starts = [...new Set(rows.map((row) => Date.parse(row.key.time)))];
  // The last bucket reaches the range's end, also on a day of 25 hours.
  return starts.map((start, i) => ({
    start,
    end: starts[i + 1] ?? Math.max(start + intervalMinutes[interval] * minuteMs, Date.parse(to)),
  }));
}

/** @param {Api.Metrics} metrics @param {Value} value */
export const valuesOf = ({ rows }, value) => rows.map(({ stats }) => value(stats));

/** The colour that each group of a page had first. @type {WeakMap<Context, Map<string, string>>} */
const palettes = new WeakMap();

/**
 * Charts rank differently, so a group keeps its colour from one to the next, unless that is taken.
 * @param {Context} context
 * @param {string[]} groups
 */
function colorsOf(context, groups) {
  const palette = palettes.get(context) ?? new Map();
  palettes.set(context, palette);
  const kept = groups.map((group) => palette.get(group)).map((each, i, all) => all.indexOf(each) === i && each);
  const free = Array.from({ length: colors }, (_, i) => color(i)).filter((each) => !kept.includes(each));
  return groups.map((group, i) => {
    const chosen = kept[i] || free.shift();
    if (!palette.has(group)) palette.set(group, chosen);
    return chosen;
  });
}

/**
 * One series for each group that has a name and a value, in the aggregate's order.
 * @param {Context} context
 * @param {Api.Metrics} metrics
 * @param {DimensionName} by
 * @param {Value} value
 * @returns {Series[]}
 */
export function seriesByGroup(context, { rows }, by, value) {
  const { read } = dimensions[by];
  const series = [...Map.groupBy(rows, ({ key }) => read(key)?.id).values()].flatMap((own) => {
    const [group, values] = [read(own[0].key), own.map(({ stats }) => value(stats))];
    return group && values.some(Boolean) ? { label: group.label, filter: { [by]: group.id }, values } : [];
  });
  const shades = colorsOf(
    context,
    series.map(({ filter }) => JSON.stringify(filter)),
  );
  return series.map((each, i) => ({ ...each, color: shades[i] }));
}

/** What is left of a sum. The server rounds sums, so a trace of that is nothing. @param {number | null} total @param {(number | null)[]} parts */
export function remainder(total, parts) {
  const rest = parts.reduce((/** @type {number} */ left, part) => left - (part ?? 0), total ?? 0);
  return rest > (total ?? 0) * 1e-10 ? rest : null;
}

/** The filter of all but some groups. @param {DimensionName} by @param {unknown[]} ids */
export const otherThan = (by, ids) => ({ [exceptPrefix + by]: JSON.stringify(ids) });

/**
 * Adds what the series leave of the totals, so that a stack has its true height.
 * @param {Series[]} series
 * @param {DimensionName} by
 * @param {Series["values"]} totals
 * @returns {Series[]}
 */
export function withOther(series, by, totals) {
  const values = totals.map((total, i) =>
    remainder(
      total,
      series.map((each) => each.values[i]),
    ),
  );
  const filter = otherThan(
    by,
    series.map((each) => each.filter[by]),
  );
  return values.some(Boolean) ? [...series, { label: "Other", color: "var(--series-other)", values, filter }] : series;
}
