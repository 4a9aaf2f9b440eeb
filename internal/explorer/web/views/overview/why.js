// The causes of a change from the period before, as a waterfall.
import { request } from "../../lib/api.js";
import { extent, fill, h } from "../../lib/dom.js";
import { scopeFilter } from "../../lib/filter.js";
import * as format from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { questions } from "../../lib/questions.js";
import { periodBefore } from "../../lib/range.js";
import { change } from "../../lib/route.js";
import { segmented } from "../../ui/controls.js";
import { crumb, pageHeader, queryLink } from "../../ui/page.js";
import { rangePicker } from "../../ui/range.js";
import { empty, load } from "../../ui/states.js";
import { adviceFields, adviceLinks } from "./advice.js";

const query =
  withFragments(`query Why($space: ID, $measure: ChangeMeasure!, $range: TimeRange, $before: TimeRange, $filter: TraceFilter) {
  space(id: $space) {
    explainChange(measure: $measure, range: $range, baselineRange: $before, filter: $filter, first: 8) {
      baseline candidate rest
      warnings { code message }
      causes { factor contribution ${adviceFields} }
    }
  }
}`);

const explained = [
  { measure: "COST", title: "Cost", style: format.money },
  { measure: "TOKENS", title: "Tokens", style: format.count },
  { measure: "LATENCY", title: "Mean latency", style: format.duration },
];

/** @typedef {{from: string, to: string}} Period */

/** @param {Context} context */
export function why(context) {
  const { space, params, signal } = context;
  const { measure, style } = explained.find((each) => each.measure === params.get("measure")) ?? explained[0];
  const link = h("span");
  const choices = explained.map((each) => /** @type {Choice} */ ([each.measure, each.title]));
  return [
    pageHeader([crumb("overview", "Overview"), h("h1", "Why it changed")], rangePicker(params), link),
    h(
      "div.toolbar",
      segmented("Measure", choices, measure, (chosen) => change({ measure: chosen })),
    ),
    load(h("div.page-body"), signal, async () => {
      // The server reads the range, so that both periods follow its clock.
      const asked = questions(context, "Period");
      const answer = asked.ask("period", { of: {} });
      await asked.send();
      const [range, before] = [{ from: answer().from, to: answer().to }, periodBefore(answer())];
      const operation = { query, variables: { space, measure, range, before, filter: scopeFilter(params) } };
      fill(link, queryLink(operation));
      /** @type {Api.Explanation} */
      const found = (await request(operation, signal)).space.explainChange;
      if (found.warnings.some(({ code }) => code === "NO_TRACES")) {
        return empty("Nothing to compare", `One of the two periods has no traces: ${dates(before)}, or ${dates(range)}.`);
      }
      const warnings = found.warnings.map(({ message }) => h("p.notice.warn", h("b", "Incomplete."), " ", inPeriods(message)));
      return h("div.area", warnings, waterfall(found, style, before, range));
    }),
  ];
}

/** The API's two sides need not be periods, so it calls them baseline and candidate. @param {string} warning */
const inPeriods = (warning) =>
  warning.replace(/the baseline's (calls.*) and (\d+) of the candidate's/, "the $1 in the period before and $2 in this period");

/** @param {Period} period */
const dates = ({ from, to }) => `${format.minute(from)} – ${format.minute(to)}`;

/**
 * Each cause's bar starts where the one before it ends.
 * @param {Api.Explanation} explanation
 * @param {(value: number) => string} style
 * @param {Period} before
 * @param {Period} range
 */
function waterfall({ baseline, candidate, causes, rest, warnings }, style, before, range) {
  /** @param {string} title @param {Period} period @param {number} value */
  const total = (title, period, value) => ({
    about: [h("b", title), h("p.faint", dates(period))],
    from: 0,
    to: value,
    tone: "neutral",
    text: warnings.length === 0 ? style(value) : value > 0 ? `≥ ${style(value)}` : "unknown",
  });
  let level = baseline;
  /** @param {Child} about @param {number} size */
  const step = (about, size) => ({
    about,
    from: level,
    to: (level += size),
    tone: size > 0 ? "bad" : "good",
    text: format.signed(size, style),
  });
  const bars = [
    total("The period before", before, baseline),
    ...causes.map((cause) =>
      step([h("b", format.words(cause.factor)), h("p", format.unbroken(cause.message)), adviceLinks(cause)], cause.contribution),
    ),
    ...(rest === 0 ? [] : [step(h("b", "Smaller causes"), rest)]),
    total("This period", range, candidate),
  ];
  const levels = bars.flatMap(({ from, to }) => [from, to]);
  const [least, width] = [Math.min(...levels), Math.max(...levels) - Math.min(...levels)];
  const items = bars.map(({ about, from, to, tone, text }) => {
    const place = { left: extent((Math.min(from, to) - least) / width), width: extent(Math.abs(to - from) / width) };
    return h("li", { "data-tone": tone }, h("div", about), h("div.fall", h("i", { style: place })), h("b.number", text));
  });
  return h("ol.waterfall.card", { "aria-label": "Causes" }, items);
}
