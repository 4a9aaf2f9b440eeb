// What differs between agents, models, tools and users.
import { measures } from "../../lib/measures.js";
import { groupChart, measureChart, outcomeChart, row, totals, withOutcome } from "../../ui/figures/panels.js";
import { ranking } from "../../ui/figures/ranking.js";
import { callGraph } from "./call-graph.js";

/** @import { Measure } from "../../lib/measures.js" */
/** @import { Counted, Part } from "../../ui/figures/panels.js" */

/**
 * @typedef {object} Kind
 * @property {"agent" | "model" | "tool" | "user"} name
 * @property {string} title Of the table.
 * @property {Counted} counted What a row's count is of.
 * @property {Measure[]} columns
 * @property {(of: Counted) => Part[]} parts Of the page of one.
 */

const { count, failed, errorRate, mean, p95, tokens, tokensBelow, cost, costBelow, firstToken, speed, cacheShare } = measures;

/** @param {string} title */
const activity = (title) => [{ ...count, title, column: title.toLowerCase() }, failed, errorRate, mean, p95];

/** @param {string} title @param {Counted} of */
const activityCharts = (title, of) => row(outcomeChart(title, of), measureChart("Latency", of, [mean, p95]));

/** @param {Counted} of */
const spending = (of) => ({ ...of, step: "usage" });

/** @param {Counted} of */
const spendingCharts = (of) =>
  row(
    groupChart("Cost by model", { of: spending(of), by: "model", measure: cost }),
    groupChart("Tokens by model", { of: spending(of), by: "model", measure: tokens }),
  );

/** @param {Counted} of */
const callersAndErrors = (of) =>
  row(
    ranking("Calls by agent", { of, by: "agent", measure: count }),
    ranking("Failures by class", { of: withOutcome(of, true), by: "error", measure: count }),
  );

const modelColumns = [...activity("Calls"), tokens, cost, firstToken, speed, cacheShare];
const toolColumns = [...activity("Calls"), tokensBelow, costBelow];
const userColumns = [...activity("Traces"), tokens, cost];

/** @type {Kind[]} */
export const kinds = [
  {
    name: "agent",
    title: "Agents",
    counted: { step: "agent" },
    columns: [...activity("Runs"), tokens, cost],
    parts: (of) => [
      totals([of, activity("Runs")], [spending(of), [tokens, cost]]),
      callGraph(of.agent),
      activityCharts("Runs", of),
      spendingCharts(of),
    ],
  },
  {
    name: "model",
    title: "Models",
    counted: { step: "model" },
    columns: modelColumns,
    parts: (of) => [
      totals([of, modelColumns]),
      activityCharts("Calls", of),
      row(measureChart("Cost", of, [cost]), measureChart("Tokens", of, [tokens])),
      row(
        measureChart("Median time to the first token", of, [firstToken]),
        measureChart("Median output tokens a second", of, [speed]),
      ),
      measureChart("Input read from cache", of, [cacheShare]),
      callersAndErrors(of),
    ],
  },
  {
    name: "tool",
    title: "Tools",
    counted: { step: "tool" },
    columns: toolColumns,
    parts: (of) => [
      totals([of, toolColumns]),
      activityCharts("Calls", of),
      callersAndErrors(of),
      row(measureChart("Cost of what it called", of, [costBelow]), measureChart("Tokens of what it called", of, [tokensBelow])),
    ],
  },
  {
    name: "user",
    title: "Users",
    counted: {},
    columns: userColumns,
    parts: (of) => [
      totals([of, userColumns]),
      activityCharts("Traces", of),
      spendingCharts(of),
      row(
        ranking("Cost by agent", { of: spending(of), by: "agent", measure: cost }),
        ranking("Calls by tool", { of: { ...of, step: "tool" }, by: "tool", measure: count }),
      ),
    ],
  },
];
