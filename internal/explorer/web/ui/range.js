import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { minute } from "../lib/format.js";
import { change, go, linkWith } from "../lib/route.js";
import { field, iconButton, select } from "./controls.js";
import { ask } from "./dialog.js";
import { empty, load } from "./states.js";

const minuteMs = 60_000;
/** @type {Record<string, number>} */
const unitMs = { s: 1000, m: minuteMs, h: 60 * minuteMs, d: 1440 * minuteMs, w: 10_080 * minuteMs };

const defaultFrom = "now-7d";

/** @type {Choice[]} */
const presets = [
  ["now-15m", "Last 15 minutes"],
  ["now-1h", "Last hour"],
  ["now-6h", "Last 6 hours"],
  ["now-24h", "Last 24 hours"],
  ["now-7d", "Last 7 days"],
  ["now-30d", "Last 30 days"],
  ["now-90d", "Last 90 days"],
];

/** The address's time range, as the API takes it. @param {URLSearchParams} params */
export const rangeOf = (params) => ({ from: params.get("from") ?? defaultFrom, to: params.get("to") ?? undefined });

/** One of the API's times by this computer's clock, or NaN. @param {string} time */
export function timeOf(time = "now") {
  const [relative, amount = 0, unit = "s"] = /^now(?:-(\d+)([smhdw]))?$/.exec(time) ?? [];
  return relative ? Date.now() - Number(amount) * unitMs[unit] : Date.parse(time);
}

/** @param {number} from @param {number} to @returns {Changes} */
export const between = (from, to) => ({ from: new Date(from).toISOString(), to: new Date(to).toISOString() });

/** @param {URLSearchParams} params */
export function rangePicker(params) {
  const { from, to } = rangeOf(params);
  const isPreset = !to && presets.some(([preset]) => preset === from);
  const label = [from, to].map((time) => (Number.isNaN(timeOf(time)) ? time : minute(timeOf(time)))).join(" – ");
  const current = isPreset ? from : label;
  const picker = select("Time range", [...presets, ["custom", "Custom…"]], current, async (choice) => {
    if (choice !== "custom") return change({ from: choice, to: null });
    picker.value = current;
    await askForRange(timeOf(from), timeOf(to));
  });
  return [picker, iconButton("refresh", "Refresh", () => go())];
}

/** @param {number} from @param {number} to */
async function askForRange(from, to) {
  /** @param {string} name @param {number} time */
  function input(name, time) {
    const element = h("input", { type: "datetime-local", name, required: true });
    element.valueAsNumber = Math.floor(time / minuteMs - new Date(time).getTimezoneOffset()) * minuteMs;
    return element;
  }
  const [start, end] = [input("from", from), input("to", to)];
  const oninput = () => end.setCustomValidity(end.value > start.value ? "" : "The end must be after the start.");
  const values = await ask("Time range", h("div.fields", { oninput }, field("From", start), field("To", end)), {
    action: "Apply",
  });
  if (values) change(between(Date.parse(values.from), Date.parse(values.to)));
}

const latestQuery = `query Latest($space: ID) {
  space(id: $space) { traces(range: {from: "2000-01-01"}, first: 1) { nodes { startTime } } }
}`;

/**
 * Explains a range without traces, and leads to the latest ones if the space has any.
 * @param {Context} context
 */
export function emptyRange({ space, signal }) {
  return load(h("div"), signal, async () => {
    const [latest] = (await request({ query: latestQuery, variables: { space } }, signal)).space.traces.nodes;
    if (!latest) {
      return empty("No traces yet", "Traces appear here once an agent sends them to this space over OpenTelemetry.");
    }
    const end = Date.parse(latest.startTime) + unitMs.h;
    const link = h("a.button.primary", { href: linkWith(between(end - unitMs.d, end)) }, "Show the latest traces");
    return empty("No traces in this time range", `The latest one started on ${minute(latest.startTime)}.`, link);
  });
}
