import { request } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { attributePrefix } from "../../lib/filter.js";
import * as format from "../../lib/format.js";
import { linkTo } from "../../lib/route.js";
import { pageHeader, queryLink } from "../../ui/page.js";
import { rangeOf, rangePicker } from "../../ui/range.js";
import { empty, load } from "../../ui/states.js";
import { changeOf, gaps, interval, intervalPlots, means, sides, size, verdict } from "./change.js";
import { resolveSetup, setupFields } from "./setup.js";

/** @import { Measure } from "./change.js" */
/** @import { Setup } from "./setup.js" */

const query = `query Compare(
  $space: ID, $range: TimeRange, $baseline: TraceFilter, $candidate: TraceFilter,
  $case: String!, $perCase: Boolean!, $score: String!, $scored: Boolean!
) {
  space(id: $space) {
    overall: compare(range: $range, baseline: $baseline, candidate: $candidate) { ...Sides }
    cases: compare(range: $range, baseline: $baseline, candidate: $candidate, groupBy: {attributes: [{key: $case}]}) @include(if: $perCase) {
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
  score: attribute(key: $score) @include(if: $scored) { ...Change }
}

fragment Change on Change { baseline candidate difference relative differenceLow differenceHigh }`;

/** @param {Context} context @param {Setup} setup */
function operationFor({ space, params }, setup) {
  const side = (/** @type {string} */ equals) => ({ attributes: [{ key: setup.by, equals }] });
  const filters = { baseline: side(setup.baseline), candidate: side(setup.candidate) };
  const extras = { case: setup.case, perCase: Boolean(setup.case), score: setup.score, scored: Boolean(setup.score) };
  return { query, variables: { space, range: rangeOf(params), ...filters, ...extras } };
}

/** @param {Setup} setup @returns {Measure[]} */
const measuresFor = ({ score }) => [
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
  ...(score ? [/** @type {Measure} */ ({ title: score, field: "score", style: format.decimal, lowerIsBetter: false })] : []),
];

/** @param {Context} context */
export function compare(context) {
  const { params, signal } = context;
  const link = h("span");
  const fields = h("div.toolbar.setup", { hidden: true });
  const focused = document.activeElement?.getAttribute("name");
  return [
    pageHeader(h("h1", "Compare"), rangePicker(params), link),
    fields,
    load(h("div.page-body"), signal, async () => {
      const resolved = await resolveSetup(context);
      const { setup } = resolved;
      fill(fields, setupFields(resolved));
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
        return empty("Two values are needed", [
          "In this time range, root spans have fewer than two values of ",
          h("code", setup.by),
          ".",
        ]);
      }
      const operation = operationFor(context, setup);
      fill(link, queryLink(operation));
      const {
        overall: [overall],
        cases,
      } = (await request(operation, signal)).space;
      if (!overall?.baseline.count && !overall?.candidate.count)
        return empty("No runs to compare", "Neither value has a trace in this time range.");
      return [summary(overall, setup), cases && caseTable(cases, setup)];
    }),
  ];
}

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

/** @param {Api.Comparison} overall @param {Setup} setup */
function summary(overall, setup) {
  const cards = measuresFor(setup).map((measure) => {
    const change = changeOf(overall, measure);
    const { tone, text } = verdict(change, measure);
    const range = interval(change, measure);
    const note = gaps(overall, measure, setup) || (range && `95% interval ${range}`);
    return h(
      "div.figure",
      { "data-tone": tone },
      h("dt", measure.title),
      h("dd.change", size(change, measure), h("span.badge", text)),
      h("dd.means", means(change, measure)),
      note && h("dd.faint", note),
    );
  });
  return h(
    "section.area",
    { "aria-label": "All runs" },
    h("header", h("h2", "All runs"), h("span.faint", "Means per trace"), h("span.spacer"), runLinks(overall, setup)),
    h("dl.figures.card.headline", cards),
  );
}

/** @param {Api.Comparison[]} cases @param {Setup} setup */
function caseTable(cases, setup) {
  const columns = measuresFor(setup).map((measure) => ({
    measure,
    plot: intervalPlots(cases.map((each) => changeOf(each, measure))),
  }));
  const rows = cases.map((comparison) => {
    const value = comparison.key?.attribute ?? null;
    const runs =
      value === null
        ? `${comparison.baseline.count} and ${comparison.candidate.count} runs`
        : runLinks(comparison, setup, { [attributePrefix + setup.case]: format.text(value) });
    const cells = columns.map(({ measure, plot }) => {
      const change = changeOf(comparison, measure);
      const { tone, text } = verdict(change, measure);
      const gap = gaps(comparison, measure, setup);
      return h(
        "td",
        { "data-tone": tone },
        h("div.change", h("b", { title: text }, size(change, measure)), plot(change)),
        h("div.means", means(change, measure)),
        h("div.faint", interval(change, measure) || text),
        gap && h("div.faint", gap),
      );
    });
    return h("tr", h("th", { scope: "row" }, value === null ? "No case" : format.text(value), h("div.subline", runs)), cells);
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
    h("div.card.scroll-x", h("table.cases", h("thead", head), h("tbody", rows))),
  );
}
