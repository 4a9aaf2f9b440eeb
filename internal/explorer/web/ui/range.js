import { h } from "../lib/dom.js";
import { agentsOnly } from "../lib/filter.js";
import { minute, second } from "../lib/format.js";
import { between, chosenRange, minuteMs, pinnedAt, timeOf } from "../lib/range.js";
import { change } from "../lib/route.js";
import { chip, field, iconButton, select, toggle } from "./controls.js";
import { ask } from "./dialog.js";

/** @type {Choice[]} */
const presets = [
  ["now-15m", "Last 15 minutes"],
  ["now-1h", "Last hour"],
  ["now-6h", "Last 6 hours"],
  ["now-24h", "Last 24 hours"],
  ["now-3d", "Last 3 days"],
  ["now-7d", "Last 7 days"],
  ["now-30d", "Last 30 days"],
  ["now-90d", "Last 90 days"],
];

/** @param {URLSearchParams} params */
export function rangePicker(params) {
  const { from, to } = chosenRange(params);
  const isPreset = !to && presets.some(([preset]) => preset === from);
  const label = [from, to].map((time) => (Number.isNaN(timeOf(time)) ? time : minute(timeOf(time)))).join(" – ");
  const current = isPreset ? from : label;
  const picker = select("Time range", [...presets, ["custom", "Custom…"]], current, async (choice) => {
    if (choice !== "custom") return change({ from: choice, to: null, at: null });
    picker.value = current;
    await askForRange(timeOf(from), timeOf(to));
  });
  const at = pinnedAt(params);
  const unpin = () => change({ at: null });
  return [!Number.isNaN(at) && chip("As of", second(at), unpin), picker, iconButton("refresh", "Refresh", unpin)];
}

/** @param {URLSearchParams} params */
export const trafficToggle = (params) =>
  toggle("Agent traces only", agentsOnly(params), (on) => change({ agentic: on ? null : "0" }));

/** @param {number} from @param {number} to */
async function askForRange(from, to) {
  /** @param {string} name @param {number} time */
  function input(name, time) {
    const element = h("input", {
      type: "datetime-local",
      name,
      required: true,
      min: "1970-01-01T00:00",
      max: "9999-12-31T00:00",
    });
    element.valueAsNumber = Math.floor(time / minuteMs - new Date(time).getTimezoneOffset()) * minuteMs;
    return element;
  }
  const [start, end] = [input("from", from), input("to", to)];
  const oninput = () => end.setCustomValidity(end.value > start.value ? "" : "The end must be after the start.");
  const values = await ask("Time range", h("div.fields", { oninput }, field("From", start), field("To", end)), {
    action: "Apply",
  });
  if (values) change({ ...between(Date.parse(values.from), Date.parse(values.to)), at: null });
}
