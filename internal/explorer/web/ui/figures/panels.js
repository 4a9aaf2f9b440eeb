// The parts of a page of figures. Each asks its questions at once, and is drawn when all are answered.
import { dimensions } from "../../lib/dimensions.js";
import { h } from "../../lib/dom.js";
import { gap, measures, selection, unknownCalls, written } from "../../lib/measures.js";
import { linkToCounted } from "../../lib/route.js";
import { timeChart } from "./chart.js";
import { color, colors, seriesByGroup, valuesOf, withOther } from "./series.js";

/** @import { DimensionName } from "../../lib/dimensions.js" */
/** @import { Measure } from "../../lib/measures.js" */
/** @import { Question, Questions } from "../../lib/questions.js" */

/**
 * @typedef {(questions: Questions) => () => Child} Part
 * @typedef {Question["of"]} Counted
 * @typedef {{of: Counted, by: DimensionName, measure: Measure}} Split
 */

/** @param {Questions} questions @param {Part[]} parts */
export function prepare(questions, parts) {
  const drawings = parts.map((part) => part(questions));
  return () => drawings.map((draw) => draw());
}

/** @param {(children: Child[]) => Child} wrap @param {Part[]} parts @returns {Part} */
const within = (wrap, parts) => (questions) => {
  const draw = prepare(questions, parts);
  return () => wrap(draw());
};

/** @param {string} title @param {Part[]} parts */
export const area = (title, ...parts) =>
  within((children) => h("section.area", { "aria-label": title }, h("h2", title), children), parts);

/** Side by side, where there is room. @param {Part[]} parts */
export const row = (...parts) => within((children) => h("div.panels", children), parts);

/** @param {string} label @param {Child} value @param {Child[]} notes */
export const figure = (label, value, ...notes) =>
  h(
    "div.figure",
    h("dt", label),
    h("dd", value),
    notes.map((note) => note && h("dd.faint", note)),
  );

/** @param {string} title @param {Child} more @param {Child[]} content */
export const panel = (title, more, ...content) =>
  h("div.panel.card", { role: "figure", "aria-label": title }, h("header", h("h3", title), more), content);

/** The same, of those that failed or of the others. @param {Counted} of @param {boolean} failed @returns {Counted} */
export const withOutcome = (of, failed) =>
  of.step
    ? { ...of, step: `${failed ? "failed" : "successful"}-${of.step}` }
    : { ...of, outcome: failed ? "failed" : "not-failed" };

/**
 * A figure, which leads to its traces if it is a number of things.
 * @param {Measure} measure
 * @param {Api.Stats} stats
 * @param {Counted} of
 * @param {string} until
 */
export function linked(measure, stats, of, until) {
  const counted = { COUNT: of, ERROR_COUNT: withOutcome(of, true) }[measure.order ?? ""];
  const text = written(measure, stats);
  return counted && measure.value(stats) ? h("a.counted", { href: linkToCounted(counted, until) }, text) : text;
}

/** A line of figures. @param {[Counted, Measure[]][]} groups @returns {Part} */
export const totals =
  (...groups) =>
  (questions) => {
    const asked = groups.map(([of, list]) => ({
      of,
      list,
      answer: questions.ask(`${of.step ?? "trace"} totals`, { of, total: selection(list) }),
    }));
    const figures = () =>
      asked.map(({ of, list, answer }) => {
        const { total, to } = answer();
        return list.map((measure) =>
          figure(measure.title, linked(measure, total, of, to), gap(measure, unknownCalls(measure, total))),
        );
      });
    return () => h("dl.figures.card", figures());
  };

/** @param {import("./chart.js").Chart} chart @param {Questions} questions @param {Child} [note] */
const chartPanel = (chart, { context }, note) =>
  panel(chart.title, null, timeChart(chart, context.signal), note && h("p.faint", note));

/** @param {string} title @param {Counted} of @returns {Part} */
export const outcomeChart = (title, of) => (questions) => {
  const answer = questions.ask(title, { of, overTime: true, rows: "count errorCount" });
  return () => {
    const metrics = answer();
    const others = valuesOf(metrics, ({ count, errorCount }) => count - errorCount);
    const series = [
      // A trace that is still under way has not succeeded.
      { label: of.step ? "Succeeded" : "Not failed", color: color(0), values: others, filter: withOutcome(of, false) },
      {
        label: "Failed",
        color: "var(--series-bad)",
        values: valuesOf(metrics, measures.failed.value),
        filter: withOutcome(of, true),
      },
    ];
    return chartPanel({ title, metrics, series, filter: of, style: measures.count.style }, questions);
  };
};

/**
 * Says what a chart of a sum leaves out, in each bucket and in all.
 * @param {Measure} measure
 * @param {Api.Metrics} metrics Without groups.
 */
function gaps(measure, { rows }) {
  const unknown = rows.map(({ stats }) => unknownCalls(measure, stats));
  const all = gap(
    measure,
    unknown.reduce((sum, calls) => sum + calls, 0),
  );
  return { remark: (/** @type {number} */ bucket) => gap(measure, unknown[bucket]), note: all && `Not drawn: ${all}.` };
}

/** Bars for a measure that adds up, and else lines. @param {string} title @param {Counted} of @param {Measure[]} list @returns {Part} */
export const measureChart = (title, of, list) => (questions) => {
  const answer = questions.ask(title, { of, overTime: true, rows: selection(list) });
  return () => {
    const [metrics, [{ style, adds }]] = [answer(), list];
    const series = list.map((each, i) => ({
      label: each.title,
      color: color(2 * i),
      values: valuesOf(metrics, each.value),
      filter: {},
    }));
    const { remark, note } = gaps(list[0], metrics);
    return chartPanel({ title, metrics, series, filter: of, style, lines: !adds, remark }, questions, note);
  };
};

/** The groups with the most of a measure, over time. @param {string} title @param {Split} split @returns {Part} */
export const groupChart =
  (title, { of, by, measure }) =>
  (questions) => {
    const { select: rows, order, value, style, adds } = measure;
    const groups = questions.ask(title, { of, by, order, first: colors, overTime: true, rows });
    const all = adds && questions.ask(`${title} in all`, { of, overTime: true, rows });
    return () => {
      const chart = {
        title,
        metrics: groups(),
        series: seriesByGroup(questions.context, groups(), by, value),
        filter: of,
        style,
      };
      if (!all)
        return chartPanel({ ...chart, lines: true }, questions, groups().truncated && `Only the top ${colors} are drawn.`);
      const { remark, note } = gaps(measure, all());
      return chartPanel(
        { ...chart, metrics: all(), series: withOther(chart.series, by, valuesOf(all(), value)), remark },
        questions,
        note,
      );
    };
  };

/** The groups of an aggregate that have a name. @param {Api.Metrics} metrics @param {DimensionName} by */
export const namedGroups = ({ rows }, by) =>
  rows.flatMap(({ key, stats }) => {
    const group = dimensions[by].read(key);
    return group ? { ...group, stats } : [];
  });
