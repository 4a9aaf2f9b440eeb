// Numbers follow the page's language, and times the reader's own zone.
const locale = "en-US";

/** Stands where there is nothing to measure. An amount that is missing reads "unknown" instead. */
export const none = "–";

/** @param {Intl.NumberFormatOptions} options @returns {(value: number | null) => string} */
function numbers(options) {
  const { format } = new Intl.NumberFormat(locale, options);
  return (value) => (value === null ? none : format(value));
}

export const count = numbers({ maximumFractionDigits: 0 });
export const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });
export const decimal = numbers({ maximumFractionDigits: 2, maximumSignificantDigits: 3, roundingPriority: "morePrecision" });

const wholePercent = numbers({ style: "percent", maximumFractionDigits: 0 });
const tenthsPercent = numbers({ style: "percent", maximumFractionDigits: 1 });

/** Only none reads 0%, and only all reads 100%. @param {number | null} share */
export function percent(share) {
  if (share !== null && share > 0 && share < 0.001) return "<0.1%";
  return share !== null && share > 0.999 && share < 1 ? ">99.9%" : tenthsPercent(share);
}

/** In whole percent, unless that would round to no change or to nothing left. @param {number} change */
export function signedPercent(change) {
  const [sign, size] = [change < 0 ? "−" : "+", Math.abs(change)];
  if (size < 0.001) return percent(size);
  return sign + (size < 0.01 || (size > 0.99 && size < 1) ? tenthsPercent(Math.min(size, 0.999)) : wholePercent(size));
}

/** From a positive amount. "×2,879" is easier to read than "+287,800%". @param {number} change */
export const growth = (change) => (change >= 10 ? `×${count(change + 1)}` : signedPercent(change));

const upToThreeDigits = numbers({ maximumSignificantDigits: 3 });
const threeDigits = numbers({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const dollars = numbers({ style: "currency", currency: "USD" });
const fractionsOfCents = numbers({ style: "currency", currency: "USD", minimumFractionDigits: 4 });
const tinyAmounts = numbers({ style: "currency", currency: "USD", maximumSignificantDigits: 2 });

/** A small amount keeps its digits, so that it never reads as nothing. @param {number | null} usd */
export function money(usd) {
  if (usd === null) return "unknown";
  if (usd === 0 || usd >= 0.1) return dollars(usd);
  return usd >= 0.0001 ? fractionsOfCents(usd) : tinyAmounts(usd);
}

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return none;
  if (ms < 999.5) return `${upToThreeDigits(ms)} ms`;
  if (ms < 59_950) return `${threeDigits(ms / 1000)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor((seconds % 3600) / 60)}m`;
}

/** @param {number} value @param {(size: number) => string} style */
export const signed = (value, style) => (value < 0 ? "−" : value > 0 ? "+" : "") + style(Math.abs(value));

/** Drops the zeros that end a round figure on an axis, as in "10.0 s" or "$0.0200". @param {string} figure */
export const tick = (figure) =>
  figure
    .replace(/\.0+(?!\d)/, "")
    .replace(/(\.\d\d+?)0+$/, "$1")
    .replace(/ 0[ms]$/, "");

/** @param {Api.Cost} cost */
export function cost({ usd, unpricedCalls }) {
  if (unpricedCalls === 0) return usd === null ? none : money(usd);
  return usd ? `≥ ${money(usd)}` : "unknown";
}

/** Says how far a cost can be trusted. @param {Api.Cost} cost */
export function costNote({ usd, estimatedUsd, unpricedCalls }) {
  if (unpricedCalls > 0) return `${plural(unpricedCalls, "call")} of unknown cost`;
  if (usd === null) return "no priced calls";
  if (estimatedUsd === null) return "as reported";
  return estimatedUsd === usd ? "at list prices" : "partly at list prices";
}

/** @param {Api.Tokens} usage @param {(value: number) => string} style */
export function tokens({ totalTokens, unknownCalls }, style = count) {
  if (unknownCalls === 0) return totalTokens === 0 ? none : style(totalTokens);
  return totalTokens === 0 ? "unknown" : `≥ ${style(totalTokens)}`;
}

/** @param {number} amount @param {string} noun */
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {Intl.DateTimeFormatOptions} options @returns {(time: string | number) => string} */
function times(options) {
  const thisYear = new Intl.DateTimeFormat(locale, { hourCycle: "h23", ...options });
  const otherYear = options.day ? new Intl.DateTimeFormat(locale, { hourCycle: "h23", year: "numeric", ...options }) : thisYear;
  return (time) => (new Date(time).getFullYear() === new Date().getFullYear() ? thisYear : otherYear).format(new Date(time));
}

export const day = times({ month: "short", day: "numeric" });
export const clock = times({ hour: "2-digit", minute: "2-digit" });
export const minute = times({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
export const second = times({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" });
export const instant = times({ hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3 });

/** @param {Api.User} user */
export const userName = (user) => user.displayName ?? user.userId ?? `#${user.key.slice(0, 8)}`;

/** Anonymized agents share one name, so the key tells them apart. @param {Api.Agent} agent */
export const agentName = (agent) => (agent.anonymized ? agent.key : (agent.name ?? agent.key));

/** Turns FAILED_TOOL_CALL into "Failed tool call". @param {string} constant */
export const words = (constant) => constant[0] + constant.slice(1).toLowerCase().replaceAll("_", " ");

/** An attribute's value as the API's filters compare it. @param {unknown} value */
export const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** Turns an API message into a sentence. @param {string} message */
export const sentence = (message) =>
  message.replace(/^(?!spangraph\b)./, (first) => first.toUpperCase()) + (/[.!?…]$/.test(message) ? "" : ".");

/** Keeps each time in a message on one line with its unit. @param {string} message */
export const unbroken = (message) => message.replace(/(?<=\d) (?=(ms|s|min|h)\b)/g, "\u00a0");

/** Orders numbers by their value, and text so that "case 2" comes before "case 10". @param {string} a @param {string} b */
export const naturalOrder = (a, b) => Number(a) - Number(b) || a.localeCompare(b, locale, { numeric: true });
