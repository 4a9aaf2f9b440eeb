import { extent, h } from "../../lib/dom.js";
import { groupOf } from "../../lib/filter.js";
import { linkTo } from "../../lib/route.js";
import { timeChart } from "./chart.js";
import { maxGroups } from "./query.js";

/** @param {string} label @param {string} value @param {string} [note] */
export const figure = (label, value, note) => h("div.figure", h("dt", label), h("dd", value), note && h("dd.faint", note));

/** @param {string} title @param {Child[]} figures @param {Child[]} panels */
export const section = (title, figures, ...panels) =>
  h(
    "section.area",
    { "aria-label": title },
    h("h2", title),
    figures.length > 0 && h("dl.figures.card", figures),
    h("div.panels", panels),
  );

/** @param {string} title @param {Child[]} content */
const panel = (title, ...content) => h("div.panel.card", { role: "figure", "aria-label": title }, h("h3", title), content);

/** @param {import("./chart.js").Chart} chart @param {AbortSignal} signal */
export const chartPanel = (chart, signal) =>
  panel(
    chart.title,
    timeChart(chart, signal),
    chart.metrics.truncated && h("p.faint", `Only the ${maxGroups} largest groups are drawn.`),
  );

/**
 * Groups as a list of bars, each leading to its traces.
 * @param {string} title
 * @param {Api.Row[]} rows
 * @param {(stats: Api.Stats) => number | null} size
 * @param {(stats: Api.Stats) => Child[]} values
 */
export function rankingPanel(title, rows, size, values) {
  const most = Math.max(...rows.map(({ stats }) => size(stats) ?? 0));
  const items = rows.map(({ key, stats }) => {
    const { label, filter } = groupOf(key);
    const href = Object.keys(filter).length > 0 ? linkTo("traces", filter) : null;
    const name = h("span.ranked", { title: label, style: { "--size": extent((size(stats) ?? 0) / most) } }, label);
    return h(
      "li",
      h(
        "a",
        { href },
        name,
        values(stats).map((value) => h("span.number", value)),
      ),
    );
  });
  return panel(title, items.length > 0 ? h("ol.ranking", items) : h("p.chart-empty", "None in this range"));
}
