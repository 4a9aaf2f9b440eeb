import { request } from "../../lib/api.js";
import { csv } from "../../lib/csv.js";
import { fill, h } from "../../lib/dom.js";
import { attributePrefix, scopeFilter } from "../../lib/filter.js";
import * as format from "../../lib/format.js";
import { scoreNames } from "../../lib/names.js";
import { rangeOf } from "../../lib/range.js";
import { linkTo } from "../../lib/route.js";
import { allTrafficLink } from "../../ui/empty.js";
import { csvButton } from "../../ui/export.js";
import { pageHeader, queryLink } from "../../ui/page.js";
import { rangePicker, trafficToggle } from "../../ui/range.js";
import { empty, load } from "../../ui/states.js";
import { basis, changeOf, gaps, interval, intervalPlots, means, sides, size, verdict } from "./change.js";
import { resolveSetup, setupFields } from "./setup.js";

/** @import { Measure } from "./change.js" */
/** @import { Setup } from "./setup.js" */

/** @param {string[]} scores Their names. */
const queryFor = (scores) => `query Compare(
  $space: ID, $range: TimeRange, $filter: TraceFilter, $baseline: TraceFilter, $candidate: TraceFilter,
  $cases: AttributeRef, $case: String!, $perCase: Boolean!, $score: String!, $scored: Boolean!
) {
  space(id: $space) {
    overall: compare(range: $range, filter: $filter, baseline: $baseline, candidate: $candidate, cases: $cases) { ...Sides }
    cases: compare(
      range: $range, filter: $filter, baseline: $baseline, candidate: $candidate, groupBy: {attributes: [{key: $case}]}
    ) @include(if: $perCase) {
      key { attribute(key: $case) }
      ...Sides
    }
  }
}

fragment Sides on Comparison {
  baseline { count usage { unknownCalls } cost { unpricedCalls } }
  candidate { count usage { unknownCalls } cost { unpricedCalls } }
  costUsd { ...Change }
  durationMs { ...Change }
  totalTokens { ...Change }
  errorRate { ...Change }
  attribute(key: $score) @include(if: $scored) { ...Change }
${scores.map((name, i) => `  score${i}: score(name: ${JSON.stringify(name)}) { ...Change }\n`).join("")}}

fragment Change on Change { baseline candidate difference relative differenceLow differenceHigh baselineCount candidateCount }`;

/** @param {Context} context @param {Setup} setup @param {string[]} scores */
function operationFor({ space, params }, setup, scores) {
  const side = (/** @type {string} */ equals) => ({ attributes: [{ key: setup.by, equals }] });
  const cases = setup.case ? { key: setup.case } : null;
  const filters = { filter: scopeFilter(params), cases, baseline: side(setup.baseline), candidate: side(setup.candidate) };
  const extras = { case: setup.case, perCase: Boolean(setup.case), score: setup.score, scored: Boolean(setup.score) };
  return { query: queryFor(scores), variables: { space, range: rangeOf(params), ...filters, ...extras } };
}

/** @type {Measure[]} */
const usualMeasures = [
  {
    title: "Cost",
    field: "costUsd",
    style: format.money,
    lowerIsBetter: true,
    unknown: { what: "cost", calls: ({ cost }) => cost.unpricedCalls },
  },
  { title: "Latency", field: "durationMs", style: format.duration, lowerIsBetter: true },
  {
    title: "Tokens",
    field: "totalTokens",
    style: (mean) => (mean === null ? "unknown" : format.count(mean)),
    lowerIsBetter: true,
    unknown: { what: "token count", calls: ({ usage }) => usage.unknownCalls },
  },
  {
    title: "Error rate",
    field: "errorRate",
    style: format.percent,
    difference: (size) => `${format.decimal(size * 100)} pts`,
    lowerIsBetter: true,
  },
];

/** The usual measures, and the scores that some of these runs have. @param {Setup} setup @param {string[]} scores @param {Api.Comparison[]} all */
function measuresFor(setup, scores, all) {
  /** @param {string} title @param {Api.ChangeField} field @returns {Measure} */
  const score = (title, field) => ({ title, field, style: format.decimal, lowerIsBetter: false });
  const given = scores
    .map((name, i) => score(name, `score${i}`))
    .filter(({ field }) => all.some((each) => each[field].baselineCount + each[field].candidateCount > 0));
  return [...usualMeasures, ...(setup.score ? [score(setup.score, "attribute")] : []), ...given];
}

/** Whether the pickers are open on a narrow screen, where they would take most of it. */
let choosing = false;

/** @param {Context} context */
export function compare(context) {
  const { params, signal } = context;
  const actions = h("span.actions");
  const fields = h("div.toolbar.setup", { hidden: true });
  const focused = document.activeElement?.getAttribute("name");
  return [
    pageHeader(h("h1", "Compare"), trafficToggle(params), rangePicker(params), actions),
    fields,
    load(h("div.page-body"), signal, async () => {
      const [resolved, scores] = await Promise.all([resolveSetup(context), scoreNames(context)]);
      const { setup } = resolved;
      fill(fields, opener(setup), setupFields(resolved));
      fields.hidden = false;
      // These controls come too late for the page to give the focus back to them.
      [...fields.querySelectorAll("select")].find(({ name }) => name === focused)?.focus();
      if (!setup.by) {
        return empty("Choose an attribute to compare by", [
          "Give each run's root span an attribute such as ",
          h("code", "app.variant"),
          ", and another that names its test case. Only the attributes that your token may read are listed.",
        ]);
      }
      if (!setup.baseline || !setup.candidate) {
        return empty(
          "Two values are needed",
          ["In this time range, root spans have fewer than two values of ", h("code", setup.by), "."],
          allTrafficLink(params),
        );
      }
      if (setup.baseline === setup.candidate)
        return empty("Choose two different values", ["Both sides are ", h("code", setup.baseline), "."]);
      const operation = operationFor(context, setup, scores);
      /** @type {{overall: Api.Comparison[], cases?: Api.Comparison[]}} */
      const {
        overall: [overall],
        cases = [],
      } = (await request(operation, signal)).space;
      if (!overall?.baseline.count && !overall?.candidate.count) {
        return empty("No runs to compare", "Neither value has a trace in this time range.", allTrafficLink(params));
      }
      cases.sort(byCase);
      const measures = measuresFor(setup, scores, [overall, ...cases]);
      const file = async () => csv([overall, ...cases].flatMap((each) => records(each, measures, setup)));
      fill(actions, csvButton(context, "compare", file), queryLink(operation));
      return [summary(overall, measures, setup), cases.length > 0 && caseTable(cases, measures, setup)];
    }),
  ];
}

/** Only shown on a narrow screen. @param {Setup} setup */
function opener({ baseline, candidate }) {
  const isSet = Boolean(baseline && candidate);
  const element = h(
    "button.button.opener",
    { type: "button", "aria-expanded": choosing || !isSet },
    isSet ? `${baseline} → ${candidate}` : "Setup",
  );
  element.addEventListener("click", () => (element.ariaExpanded = String((choosing = element.ariaExpanded !== "true"))));
  return element;
}

/** Null for the runs without a case. @param {Api.Comparison} comparison */
const caseOf = ({ key }) => ((key?.attribute ?? null) === null ? null : format.text(key?.attribute));

/** @param {Api.Comparison} a @param {Api.Comparison} b */
const byCase = (a, b) =>
  Number(caseOf(a) === null) - Number(caseOf(b) === null) || format.naturalOrder(caseOf(a) ?? "", caseOf(b) ?? "");

/** A line of a CSV file for each measure. @param {Api.Comparison} comparison @param {Measure[]} measures @param {Setup} setup */
const records = (comparison, measures, setup) =>
  measures.map((measure) => {
    const change = changeOf(comparison, measure);
    return {
      case: comparison.key ? (caseOf(comparison) ?? "No case") : "All runs",
      measure: measure.title,
      baseline: setup.baseline,
      candidate: setup.candidate,
      baseline_runs: change.baselineCount,
      candidate_runs: change.candidateCount,
      baseline_mean: change.baseline,
      candidate_mean: change.candidate,
      difference: change.difference,
      difference_low: change.differenceLow,
      difference_high: change.differenceHigh,
      verdict: verdict(change, measure).text,
    };
  });

/**
 * The number of runs on each side, leading to them.
 * @param {Api.Comparison} comparison
 * @param {Setup} setup
 * @param {Changes} filter
 */
const runLinks = (comparison, setup, filter = {}) =>
  sides.map((side) =>
    h(
      "a.text-link",
      { href: linkTo("traces", { ...filter, [attributePrefix + setup.by]: setup[side] }) },
      `${format.count(comparison[side].count)} ${setup[side]}`,
    ),
  );

/** @param {Api.Comparison} overall @param {Measure[]} measures @param {Setup} setup */
function summary(overall, measures, setup) {
  const cards = measures.map((measure) => {
    const change = changeOf(overall, measure);
    const { tone, text } = verdict(change, measure);
    const range = interval(change, measure);
    const note = gaps(overall, measure, setup) || (range && ["95% interval ", h("span.range", range)]);
    return h(
      "div.figure",
      { "data-tone": tone },
      h("dt", measure.title),
      h("dd.change", size(change, measure), h("span.badge", text)),
      h("dd.means", means(change, measure)),
      [note, basis(overall, measure)].map((line) => line && h("dd.faint", line)),
    );
  });
  return h(
    "section.area",
    { "aria-label": "All runs" },
    h(
      "header",
      h("h2", "All runs"),
      h("span.faint", setup.case ? "Means per trace. The cases that both sides have weigh alike." : "Means per trace"),
      h("span.spacer"),
      runLinks(overall, setup),
    ),
    h("dl.figures.card.headline", cards),
  );
}

/** @param {Api.Comparison[]} cases @param {Measure[]} measures @param {Setup} setup */
function caseTable(cases, measures, setup) {
  const columns = measures.map((measure) => ({
    measure,
    plot: intervalPlots(
      cases.map((each) => changeOf(each, measure)),
      measure,
    ),
  }));
  const rows = cases.map((comparison) => {
    const value = caseOf(comparison);
    const runs =
      value === null
        ? `${comparison.baseline.count} and ${comparison.candidate.count} runs`
        : runLinks(comparison, setup, { [attributePrefix + setup.case]: value });
    const cells = columns.map(({ measure, plot }) => {
      const change = changeOf(comparison, measure);
      const { tone, text } = verdict(change, measure);
      const gap = gaps(comparison, measure, setup) || basis(comparison, measure);
      return h(
        "td",
        { "data-tone": tone },
        h("div.change", h("b", { title: text }, size(change, measure)), plot(change)),
        h("div.means", means(change, measure)),
        h("div.faint", interval(change, measure) || text),
        gap && h("div.faint", gap),
      );
    });
    return h("tr", h("th", { scope: "row" }, value ?? "No case", h("div.subline", runs)), cells);
  });
  const head = h(
    "tr",
    h("th", { scope: "col" }, setup.case),
    columns.map(({ measure }) => h("th", { scope: "col" }, measure.title)),
  );
  return h(
    "section.area",
    { "aria-label": "Per case" },
    h(
      "header",
      h("h2", "Per case"),
      h("span.faint", "A bar is the 95% interval of the difference. It is grey when it crosses zero."),
    ),
    h(
      "div.card.scroll-x",
      h("table.cases", { style: { "min-width": `${(measures.length + 1) * 160}px` } }, h("thead", head), h("tbody", rows)),
    ),
  );
}
