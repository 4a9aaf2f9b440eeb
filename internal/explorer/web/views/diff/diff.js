// Two traces side by side, with their steps aligned.
import { request } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { linkTo, linkWith } from "../../lib/route.js";
import { outcomeBadge, spanLabel, spendPills } from "../../ui/badges.js";
import { icon } from "../../ui/icons.js";
import { crumb, pageHeader, queryLink } from "../../ui/page.js";
import { scoreList } from "../../ui/scores.js";
import { contentText, load, missing } from "../../ui/states.js";
import { contentSections } from "../trace/content.js";
import { errorNotice } from "../trace/detail.js";
import { fetchSpan } from "../trace/queries.js";

const query = withFragments(`query Diff($space: ID, $id: ID!, $other: ID!) {
  space(id: $space) {
    own: trace(traceId: $id) {
      ...ExplainedRow
      diff(otherTraceId: $other) { change own { ...Step } other { ...Step } }
    }
    other: trace(traceId: $other) { ...ExplainedRow }
  }
}

fragment Step on Span { spanId name kind status durationMs totalUsage { ...Tokens } totalCost { ...Cost } }`);

/** @param {Context} context */
export function diff(context) {
  const { space, id, params, signal } = context;
  const otherId = params.get("other") ?? "";
  const operation = { query, variables: { space, id, other: otherId } };
  const swap = h("a.button", { href: linkWith({ id: otherId, other: id }) }, icon("compare"), "Swap");
  return [
    pageHeader([crumb("traces", "Traces"), h("h1", "Two traces")], swap, queryLink(operation)),
    load(h("div.page-body"), signal, async () => {
      /** @type {{own: (Api.ExplainedRow & {diff: Api.StepPair[]}) | null, other: Api.ExplainedRow | null}} */
      const { own, other } = (await request(operation, signal)).space;
      if (!own || !other) return missing({ ...context, id: own ? otherId : id }, "trace");
      const alone = own.diff.filter(({ change }) => change !== "SAME").length;
      const tally = `${format.count(own.diff.length - alone)} in both, ${format.count(alone)} in one only. Open a step for its input and output.`;
      return [
        h("section.area", { "aria-label": "Traces" }, h("div.pair", head(context, own), head(context, other, own))),
        h(
          "section.area",
          { "aria-label": "Steps" },
          h("header", h("h2", "Steps"), h("span.faint", tally)),
          h(
            "div.card.step-pairs",
            own.diff.map((pair) => stepRow(context, pair, otherId)),
          ),
        ),
      ];
    }),
  ];
}

/** A figure that leaves calls out is not compared. @param {Api.ExplainedRow} trace */
const comparable = ({ durationMs, usage, cost }) => ({
  latency: durationMs,
  tokens: usage.unknownCalls === 0 ? usage.totalTokens : null,
  cost: cost.unpricedCalls === 0 ? cost.usd : null,
});

/** @param {Api.ExplainedRow} trace @param {Api.ExplainedRow} first */
function changes(trace, first) {
  const before = Object.values(comparable(first));
  const parts = Object.entries(comparable(trace)).flatMap(([what, value], i) => {
    const earlier = before[i];
    return value !== null && earlier ? `${what} ${format.growth(value / earlier - 1)}` : [];
  });
  return parts.length > 0 && h("p.faint", `Against the first: ${parts.join(", ")}`);
}

/** @param {Context} context @param {Api.ExplainedRow} trace @param {Api.ExplainedRow} [first] */
function head(context, trace, first) {
  const { traceId, name, startTime, input, output, scores } = trace;
  /** @param {string} role @param {string | null} text */
  const message = (role, text) =>
    h("article.message", { "data-role": role }, h("h4", role), h("p.prose", contentText(context, text, "Not recorded.")));
  return h(
    "div.card.panel",
    h("header", h("a.row-link", { href: linkTo("trace", { id: traceId }), title: name }, name), outcomeBadge(trace)),
    h("div.subline.wraps", h("code", traceId.slice(0, 8)), h("time", format.second(startTime)), first && changes(trace, first)),
    h("div.pills", spendPills(trace)),
    scoreList(scores),
    message("user", input),
    message("assistant", output),
  );
}

/** @param {Api.Step | null} step */
function stepCell(step) {
  if (!step) return h("div.step-cell.absent", "Not in this trace");
  const figures = {
    Tokens: format.tokens(step.totalUsage),
    Cost: format.cost(step.totalCost),
    Latency: format.duration(step.durationMs),
  };
  return h(
    "div.step-cell",
    h("div.step-name", spanLabel(step)),
    Object.entries(figures).map(([title, text]) => h("span.number.faint", { title }, text !== format.none && text)),
  );
}

/** @param {Context} context Of the step's trace. @param {Api.Step | null} step @param {"first" | "second"} which */
function stepContent(context, step, which) {
  if (!step) return h("div");
  return load(h("div.detail-body"), context.signal, async () => {
    const span = await fetchSpan(context, step.spanId, context.signal);
    if (!span) return missing(context, "trace");
    const link = h("a.text-link", { href: linkTo("trace", { id: context.id, span: step.spanId }) }, `Open in the ${which} trace`);
    return [span.status === "ERROR" && errorNotice(span), link, contentSections(span)];
  });
}

/** @param {Context} context @param {Api.StepPair} pair @param {string} otherId */
function stepRow(context, { change, own, other }, otherId) {
  const contents = h("div.pair");
  const ontoggle = () =>
    contents.hasChildNodes() ||
    fill(contents, stepContent(context, own, "first"), stepContent({ ...context, id: otherId }, other, "second"));
  return h("details", { "data-change": change, ontoggle }, h("summary.pair", stepCell(own), stepCell(other)), contents);
}
