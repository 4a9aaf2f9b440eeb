// How a change between two means is shown.
import { extent, h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";

/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {Api.ChangeField} field
 * @property {(value: number | null) => string} style
 * @property {(size: number) => string} [difference] The style of a difference, where a relative one would mislead.
 * @property {boolean} lowerIsBetter
 * @property {{what: string, calls: (stats: Api.Stats) => number}} [unknown] The calls that its means leave out.
 *
 * @typedef {Api.Change & {incomplete?: boolean}} Change
 */

export const sides = /** @type {const} */ (["baseline", "candidate"]);

/**
 * Calls without a figure would pass for a saving. So a change that leaves some out has no interval,
 * and a side with nothing else has no mean.
 * @param {Api.Comparison} comparison
 * @param {Measure} measure
 * @returns {Change}
 */
export function changeOf(comparison, { field, unknown }) {
  const change = comparison[field];
  if (!sides.some((side) => unknown?.calls(comparison[side]))) return change;
  const [baseline, candidate] = sides.map((side) => (unknown?.calls(comparison[side]) && !change[side] ? null : change[side]));
  const difference = baseline === null || candidate === null ? null : change.difference;
  return { ...change, baseline, candidate, difference, differenceLow: null, differenceHigh: null, incomplete: true };
}

/**
 * Says which side leaves calls out, if any does.
 * @param {Api.Comparison} comparison
 * @param {Measure} measure
 * @param {Record<(typeof sides)[number], string>} names
 */
export function gaps(comparison, { unknown }, names) {
  const parts = sides.flatMap((side) => {
    const calls = unknown?.calls(comparison[side]);
    return calls ? `${format.plural(calls, "call")} of ${names[side]}` : [];
  });
  return parts.length > 0 && `No ${unknown?.what} for ${parts.join(" and ")}`;
}

/**
 * Says how many runs a figure is of, where that is not all.
 * @param {Api.Comparison} comparison
 * @param {Measure} measure
 */
export function basis(comparison, { field }) {
  const { baselineCount, candidateCount } = comparison[field];
  const isAll = baselineCount === comparison.baseline.count && candidateCount === comparison.candidate.count;
  return (
    !isAll &&
    baselineCount + candidateCount > 0 &&
    `Of ${format.count(baselineCount)} and ${format.plural(candidateCount, "run")}`
  );
}

/**
 * A change counts only when its whole interval is on one side of zero.
 * @param {Change} change
 * @param {Measure} measure
 */
export function verdict({ difference, differenceLow: low, differenceHigh: high, incomplete }, { lowerIsBetter }) {
  if (incomplete) return { tone: "neutral", text: "Incomplete" };
  if (difference === null) return { tone: "neutral", text: "Not comparable" };
  if (low === null || high === null) return { tone: "neutral", text: "Too few runs" };
  if (low <= 0 && high >= 0) return { tone: "neutral", text: "No clear change" };
  return { tone: high < 0 === lowerIsBetter ? "good" : "bad", text: high < 0 ? "Lower" : "Higher" };
}

/** @param {number} value @param {Measure} measure */
const signed = (value, { style, difference }) => format.signed(value, difference ?? style);

/** @param {Api.Change} change @param {Measure} measure */
export function size({ baseline, relative, difference }, measure) {
  if (difference === null) return format.none;
  if (relative === null || measure.difference) return signed(difference, measure);
  return (baseline ?? 0) < 0 ? format.signedPercent(relative) : format.growth(relative);
}

/** @param {Api.Change} change @param {Measure} measure */
export const means = ({ baseline, candidate }, { style }) => `${style(baseline)} → ${style(candidate)}`;

/** @param {Api.Change} change @param {Measure} measure */
export const interval = ({ differenceLow: low, differenceHigh: high }, measure) =>
  low === null || high === null ? "" : `${signed(low, measure)} to ${signed(high, measure)}`;

/** The interval and the difference, as fractions of the baseline if the measure is relative. @param {Api.Change} change @param {Measure} measure */
function bounds({ baseline, difference, differenceLow, differenceHigh }, measure) {
  const unit = measure.difference ? 1 : Math.abs(baseline ?? 0);
  if (unit === 0 || difference === null) return [];
  return [differenceLow ?? difference, difference, differenceHigh ?? difference].map((value) => value / unit);
}

/**
 * Gives a function that draws intervals on a scale that fits all of these changes, with zero in the middle.
 * @param {Api.Change[]} changes
 * @param {Measure} measure
 */
export function intervalPlots(changes, measure) {
  const reach =
    changes.flatMap((change) => bounds(change, measure)).reduce((most, bound) => Math.max(most, Math.abs(bound)), 0.05) * 1.1;
  /** @param {Api.Change} change */
  return (change) => {
    const [low, middle, high] = bounds(change, measure).map((bound) => 0.5 + bound / reach / 2);
    const marks = middle !== undefined && [
      h("i", { style: { left: extent(low), width: extent(high - low) } }),
      h("b", { style: { left: extent(middle) } }),
    ];
    return h("div.interval", { "aria-hidden": true }, marks);
  };
}
