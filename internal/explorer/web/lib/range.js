// The address's time range.

export const minuteMs = 60_000;
export const hourMs = 60 * minuteMs;
export const dayMs = 24 * hourMs;

/** @type {Record<string, number>} */
const unitMs = { s: 1000, m: minuteMs, h: hourMs, d: dayMs, w: 7 * dayMs };

/** The API takes years of four digits. */
const [earliest, latest] = [Date.parse("0000-01-01T00:00:00Z"), Date.parse("9999-12-31T23:59:59Z")];

export const allTime = { from: "1970-01-01", to: "2262-01-01" };

/** One of the API's times by this computer's clock, or NaN. @param {string} time */
export function timeOf(time = "now", now = Date.now()) {
  const [relative, amount = 0, unit = "s"] = /^now(?:-(\d+)([smhdw]))?$/.exec(time) ?? [];
  const ms = relative ? now - Number(amount) * unitMs[unit] : Date.parse(time);
  return ms >= earliest && ms <= latest ? ms : NaN;
}

/** @param {number} time */
const iso = (time) => new Date(Math.min(Math.max(time, earliest), latest)).toISOString();

/** @param {number} from @param {number} to */
export const between = (from, to) => ({ from: iso(from), to: iso(to) });

/** The range as it was chosen. @param {URLSearchParams} params */
export const chosenRange = (params) => ({ from: params.get("from") ?? "now-7d", to: params.get("to") ?? undefined });

/**
 * The moment that "now" stands for, or NaN if that is the present. A link from a figure sets it, so that
 * the range does not slide between the counting and the click.
 * @param {URLSearchParams} params
 */
export const pinnedAt = (params) => (params.has("to") ? NaN : timeOf(params.get("at") ?? ""));

/** The range as the API takes it. @param {URLSearchParams} params @returns {Api.Range} */
export function rangeOf(params) {
  const [range, at] = [chosenRange(params), pinnedAt(params)];
  const from = timeOf(range.from, at);
  return Number.isNaN(at + from) ? range : between(from, at);
}

/** The period of the same length that ends where this one starts. @param {{from: string, to: string}} range */
export const periodBefore = ({ from, to }) => between(2 * Date.parse(from) - Date.parse(to), Date.parse(from));

/** A range with a day more at each end that is fixed. One that cannot be read is left for the server to refuse. @param {Api.Range} range */
export function widened(range) {
  const [from, to] = [timeOf(range.from), timeOf(range.to)];
  return Number.isNaN(from + to) ? range : { from: iso(from - dayMs), to: range.to && iso(to + dayMs) };
}
