import { request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { costText } from "../../ui/badges.js";
import { pageHeader, queryLink } from "../../ui/page.js";
import { emptyRange, rangeOf, rangePicker } from "../../ui/range.js";
import { load } from "../../ui/states.js";
import { chartPanel, figure, rankingPanel, section } from "./panels.js";
import { overviewQuery } from "./query.js";
import { color, leading, seriesByGroup, withOther } from "./series.js";

/**
 * @typedef {"traces" | "users" | "usage" | "models" | "providers" | "rounds" | "agents" | "tools" | "toolOutcomes" | "topTools"} Alias
 * @typedef {(data: Record<Alias, Api.Metrics>, signal: AbortSignal) => Child} Area
 */

/** @param {Context} context */
export function overview(context) {
  const { space, params, signal } = context;
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const operation = { query: overviewQuery, variables: { space, range: rangeOf(params), zone } };
  return [
    pageHeader(h("h1", "Overview"), rangePicker(params), queryLink(operation)),
    load(h("div.page-body"), signal, async () => {
      const data = (await request(operation, signal)).space;
      if (data.traces.total.count === 0) return emptyRange(context);
      return [headline, cost, tokens, rounds, agents, tools].map((area) => area(data, signal));
    }),
  ];
}

/** @param {Api.Stats} stats */
const countOf = (stats) => stats.count;

/** An axis may tick between whole numbers. @param {number | null} value */
const whole = (value) => (Number.isInteger(value) ? format.count(value) : "");

/**
 * @param {Api.Metrics} metrics
 * @param {string} label
 * @param {string} shade
 * @param {(stats: Api.Stats) => number | null} measure
 * @param {Changes} filter
 */
const series = (metrics, label, shade, measure, filter = {}) => ({
  label,
  color: shade,
  filter,
  values: metrics.rows.map(({ stats }) => measure(stats)),
});

/** @param {Api.Metrics} metrics @param {string} label Of those that did not fail. @param {Changes} others @param {Changes} failed */
const outcomes = (metrics, label, others, failed) => [
  series(metrics, label, color(0), (stats) => stats.count - stats.errorCount, others),
  series(metrics, "Failed", "var(--series-bad)", (stats) => stats.errorCount, failed),
];

/** @param {string} noun @param {Api.Stats} stats */
const runFigures = (noun, { count, durationMs }) => [
  figure(noun, format.count(count)),
  figure("Mean duration", format.duration(durationMs.mean)),
  figure("95th percentile", format.duration(durationMs.p95)),
  figure("Longest", format.duration(durationMs.max)),
];

/** Whole traces, so that it adds up to the list of traces and to the users. @type {Area} */
function headline({ traces }, signal) {
  const { count, errorCount, errorRate, conversationCount, userCount, durationMs } = traces.total;
  return h(
    "section.area",
    { "aria-label": "Summary" },
    h(
      "dl.figures.card.headline",
      figure("Traces", format.count(count), `in ${format.plural(conversationCount, "conversation")}`),
      figure("Cost", format.cost(traces.total.cost), format.costNote(traces.total.cost)),
      figure(
        "Tokens",
        format.tokens(traces.total.usage, format.compact),
        `${format.compact(traces.total.usage.outputTokens)} of them output`,
      ),
      figure("Median latency", format.duration(durationMs.p50), `95% within ${format.duration(durationMs.p95)}`),
      figure("Failed", format.percent(errorRate), format.plural(errorCount, "trace")),
      figure("Users", format.count(userCount)),
    ),
    chartPanel(
      {
        title: "Traces",
        metrics: traces,
        // A run that is still under way has not succeeded.
        series: outcomes(traces, "Not failed", { outcome: "not-failed" }, { outcome: "failed" }),
        style: whole,
      },
      signal,
    ),
  );
}

/** @type {Area} */
function cost({ usage, users }, signal) {
  const unpriced = seriesByGroup(usage, (stats) => stats.cost.unpricedCalls);
  /** @param {number} bucket */
  function remark(bucket) {
    const calls = unpriced.reduce((sum, { values }) => sum + (values[bucket] ?? 0), 0);
    return calls > 0 ? `${format.plural(calls, "call")} of unknown cost` : "";
  }
  const costs = withOther(seriesByGroup(usage, (stats) => stats.cost.usd));
  const chart = chartPanel({ title: "Cost by model", metrics: usage, series: costs, style: format.money, remark }, signal);
  const { unpricedCalls } = usage.total.cost;
  if (unpricedCalls > 0) chart.append(h("p.faint", `Not drawn: ${format.plural(unpricedCalls, "call")} of unknown cost.`));
  return section(
    "Cost",
    [],
    chart,
    rankingPanel(
      "Top users",
      users.rows.filter(({ key }) => key.user).slice(0, 8),
      (stats) => stats.cost.usd,
      (stats) => [format.plural(stats.count, "trace"), costText(stats.cost)],
    ),
  );
}

/** @type {Area} */
function tokens({ usage, models, providers }, signal) {
  const { inputTokens, outputTokens, cacheReadTokens, unknownCalls } = usage.total.usage;
  const calls = (/** @type {Api.Stats} */ stats) => [format.count(stats.count)];
  const byModel = withOther(seriesByGroup(usage, (stats) => stats.usage.totalTokens));
  return section(
    "Tokens",
    [
      figure("Input tokens", format.count(inputTokens)),
      figure("Output tokens", format.count(outputTokens)),
      figure("Input read from cache", format.percent(inputTokens > 0 ? cacheReadTokens / inputTokens : null)),
      figure(
        "Model calls",
        format.count(models.total.count),
        unknownCalls > 0 ? `${format.count(unknownCalls)} without a token count` : "",
      ),
    ],
    chartPanel({ title: "Tokens by model", metrics: usage, series: byModel, style: format.compact }, signal),
    h(
      "div.panels",
      rankingPanel("Calls by model", models.rows, countOf, calls),
      rankingPanel("Calls by provider", providers.rows, countOf, calls),
    ),
  );
}

/** @type {Area} */
function rounds({ rounds: metrics }, signal) {
  if (metrics.total.count === 0) {
    return section(
      "Rounds",
      [],
      h("p.faint", "None in this range. Only Agent Builder records a conversation's turns as rounds."),
    );
  }
  const filter = { step: "round" };
  const durations = [
    series(metrics, "Mean", color(0), (stats) => stats.durationMs.mean),
    series(metrics, "95th percentile", color(2), (stats) => stats.durationMs.p95),
  ];
  return section(
    "Rounds",
    runFigures("Rounds", metrics.total),
    chartPanel(
      { title: "Rounds", metrics, filter, series: [series(metrics, "Rounds", color(0), countOf)], style: whole },
      signal,
    ),
    chartPanel({ title: "Round duration", metrics, filter, series: durations, style: format.duration, lines: true }, signal),
  );
}

/** @type {Area} */
function agents({ agents: metrics }, signal) {
  const filter = { step: "agent" };
  const durations = leading(seriesByGroup(metrics, (stats) => stats.durationMs.mean));
  return section(
    "Agents",
    runFigures("Agent runs", metrics.total),
    chartPanel(
      { title: "Runs by agent", metrics, filter, series: withOther(seriesByGroup(metrics, countOf)), style: whole },
      signal,
    ),
    chartPanel(
      { title: "Mean duration by agent", metrics, filter, series: durations, style: format.duration, lines: true },
      signal,
    ),
  );
}

/** @type {Area} */
function tools({ tools: byTool, toolOutcomes, topTools }, signal) {
  const { count, errorCount, errorRate, durationMs } = toolOutcomes.total;
  const filter = { step: "tool" };
  const byOutcome = outcomes(toolOutcomes, "Succeeded", {}, { step: "failed-tool" });
  return section(
    "Tools",
    [
      figure("Tool calls", format.count(count)),
      figure("Errors", format.count(errorCount)),
      figure("Success rate", format.percent(errorRate === null ? null : 1 - errorRate)),
      figure("Mean duration", format.duration(durationMs.mean)),
    ],
    h(
      "div.stack",
      chartPanel(
        { title: "Calls by tool", metrics: byTool, filter, series: withOther(seriesByGroup(byTool, countOf)), style: whole },
        signal,
      ),
      chartPanel({ title: "Calls by outcome", metrics: toolOutcomes, filter, series: byOutcome, style: whole }, signal),
    ),
    rankingPanel("Top tools", topTools.rows, countOf, (stats) => [
      stats.errorCount > 0 && h("span.bad-text", `${format.count(stats.errorCount)} failed`),
      format.duration(stats.durationMs.mean),
      format.count(stats.count),
    ]),
  );
}
