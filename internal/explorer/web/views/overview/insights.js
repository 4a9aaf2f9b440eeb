import { request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { scopeFilter } from "../../lib/filter.js";
import * as format from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { rangeOf } from "../../lib/range.js";
import { linkTo } from "../../lib/route.js";
import { panel } from "../../ui/figures/panels.js";
import { crumb, pageHeader, queryLink } from "../../ui/page.js";
import { rangePicker } from "../../ui/range.js";
import { load } from "../../ui/states.js";
import { adviceFields, adviceLinks } from "./advice.js";

const query = withFragments(`query Insights($space: ID, $range: TimeRange, $filter: TraceFilter, $first: Int!) {
  space(id: $space) {
    insights(range: $range, filter: $filter, first: $first) {
      kind traceCount usd durationMs
      ${adviceFields}
    }
  }
}`);

const [few, many] = [3, 50];

/** @param {Context} context @param {number} first */
const operation = ({ space, params }, first) => ({
  query,
  variables: { space, range: rangeOf(params), filter: scopeFilter(params), first },
});

/** @param {Api.Insight} insight */
function item(insight) {
  const { kind, traceCount, usd, durationMs, message } = insight;
  const stake = [usd !== null && format.money(usd), durationMs !== null && format.duration(durationMs)]
    .filter(Boolean)
    .join(" and ");
  const size = `${stake && `${stake} at stake `}in ${format.plural(traceCount, "trace")}`;
  return h("li", h("p", h("b", format.words(kind)), " ", h("span.faint", size)), h("p", message), adviceLinks(insight));
}

/** @param {Context} context @param {number} first */
const insightList = (context, first) =>
  load(h("div.advice"), context.signal, async () => {
    /** @type {Api.Insight[]} */
    const found = (await request(operation(context, first), context.signal)).space.insights;
    if (found.length === 0) return h("p.chart-empty", "Nothing to fix was found in this range");
    return [h("ol", found.map(item)), found.length === many && h("p.faint", `Only the top ${many} are shown.`)];
  });

/** It has a request of its own, so that the figures do not wait for it. @type {import("../../ui/figures/panels.js").Part} */
export const topInsights =
  ({ context }) =>
  () =>
    panel("Top insights", h("a.text-link", { href: linkTo("insights") }, "All insights"), insightList(context, few));

/** @param {Context} context */
export const insights = (context) => [
  pageHeader(
    [crumb("overview", "Overview"), h("h1", "Insights")],
    rangePicker(context.params),
    queryLink(operation(context, many)),
  ),
  h("div.page-body", h("div.area", panel("Most at stake first", null, insightList(context, many)))),
];
