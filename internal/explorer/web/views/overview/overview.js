import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { measures } from "../../lib/measures.js";
import { questions } from "../../lib/questions.js";
import { emptyRange } from "../../ui/empty.js";
import { area, groupChart, measureChart, outcomeChart, prepare, row, totals } from "../../ui/figures/panels.js";
import { ranking } from "../../ui/figures/ranking.js";
import { pageHeader, queryLink } from "../../ui/page.js";
import { rangePicker, trafficToggle } from "../../ui/range.js";
import { load } from "../../ui/states.js";
import { topInsights } from "./insights.js";
import { standouts } from "./standouts.js";
import { summary, summaryQuestion } from "./summary.js";

/** @import { Measure } from "../../lib/measures.js" */
/** @import { Part } from "../../ui/figures/panels.js" */

const { count, failed, errorRate, cost, tokens, mean, p95, longest } = measures;
const [usage, calls, rounds, runs, uses] = ["usage", "model", "round", "agent", "tool"].map((step) => ({ step }));

/** @param {"inputTokens" | "outputTokens"} field @param {string} title @returns {Measure} */
const tokensOf = (field, title) => ({
  ...tokens,
  title,
  select: `usage { ${field} unknownCalls }`,
  value: (stats) => stats.usage[field],
  style: format.count,
});

/** @param {string} title */
const durations = (title) => [{ ...count, title }, mean, p95, longest];

/** Only Agent Builder records a conversation's turns as rounds. @type {Part} */
const roundsIfAny = (asked) => {
  const answer = asked.ask("round count", { of: rounds, total: "count" });
  const draw = area(
    "Rounds",
    totals([rounds, durations("Rounds")]),
    row(measureChart("Rounds", rounds, [{ ...count, title: "Rounds" }]), measureChart("Round latency", rounds, [mean, p95])),
  )(asked);
  return () => answer().total.count > 0 && draw();
};

const areas = [
  area("What stands out", standouts, row(outcomeChart("Traces", {}), topInsights)),
  area(
    "Cost",
    row(
      groupChart("Cost by model", { of: usage, by: "model", measure: cost }),
      ranking("Costliest models", { of: usage, by: "model", measure: cost }),
    ),
    row(
      ranking("Costliest agents", { of: usage, by: "agent", measure: cost }),
      ranking("Top users", { of: {}, by: "user", measure: cost }),
    ),
  ),
  area(
    "Tokens",
    totals(
      [usage, [tokensOf("inputTokens", "Input tokens"), tokensOf("outputTokens", "Output tokens"), measures.cacheShare]],
      [calls, [{ ...count, title: "Model calls" }]],
    ),
    groupChart("Tokens by model", { of: usage, by: "model", measure: tokens }),
    row(
      ranking("Calls by model", { of: calls, by: "model", measure: count }),
      ranking("Calls by provider", { of: calls, by: "provider", measure: count }),
    ),
  ),
  roundsIfAny,
  area(
    "Agents",
    totals([runs, durations("Agent runs")]),
    row(
      groupChart("Runs by agent", { of: runs, by: "agent", measure: count }),
      ranking("Busiest agents", { of: runs, by: "agent", measure: count }),
    ),
    row(
      groupChart("Mean latency by agent", { of: runs, by: "agent", measure: mean }),
      ranking("Slowest agents", { of: runs, by: "agent", measure: mean }),
    ),
  ),
  area(
    "Tools",
    totals([uses, [{ ...count, title: "Tool calls" }, failed, errorRate, mean]]),
    row(
      groupChart("Calls by tool", { of: uses, by: "tool", measure: count }),
      ranking("Top tools", { of: uses, by: "tool", measure: count }),
    ),
    row(
      outcomeChart("Calls by outcome", uses),
      ranking("Failures by tool", { of: { step: "failed-tool" }, by: "tool", measure: count }),
    ),
  ),
];

/** @param {Context} context */
export function overview(context) {
  const { params, signal } = context;
  const asked = questions(context, "Overview");
  const traces = asked.ask("summary", summaryQuestion);
  const draw = prepare(asked, areas);
  return [
    pageHeader(h("h1", "Overview"), trafficToggle(params), rangePicker(params), queryLink(asked.operation())),
    load(h("div.page-body"), signal, async () => {
      await asked.send();
      return traces().total.count === 0 ? emptyRange(context) : [summary(context, traces()), draw()];
    }),
  ];
}
