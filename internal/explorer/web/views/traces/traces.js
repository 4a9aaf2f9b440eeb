import { countOf, exportTraces, pagesOf } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { activeFilters, isTraceId, stepOf, traceFilter } from "../../lib/filter.js";
import * as format from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { rangeOf, widened } from "../../lib/range.js";
import { change, linkTo } from "../../lib/route.js";
import { outcomeBadge, spanName } from "../../ui/badges.js";
import { spendColumns, timeColumn } from "../../ui/columns.js";
import { button, serverSearchBox, toggle } from "../../ui/controls.js";
import { clearButton } from "../../ui/delete.js";
import { allTrafficLink, emptyRange } from "../../ui/empty.js";
import { csvButton } from "../../ui/export.js";
import { pageHeader, queryLink } from "../../ui/page.js";
import { rangePicker, trafficToggle } from "../../ui/range.js";
import { scoreChips } from "../../ui/scores.js";
import { contentText, empty } from "../../ui/states.js";
import { endlessTable, orderOf } from "../../ui/table.js";
import { searchTotal } from "../../ui/total.js";
import { askForFilters, filterChips } from "./filter-form.js";
import { keepLive } from "./live.js";
import { pagesWithStep } from "./steps.js";

const query = withFragments(`query Traces(
  $space: ID, $range: TimeRange, $filter: TraceFilter, $order: Order, $after: String, $count: Boolean! = true
) {
  space(id: $space) {
    traces(range: $range, filter: $filter, orderBy: $order, first: 50, after: $after) {
      totalCount @include(if: $count)
      pageInfo { ...More }
      nodes { ...TraceRow }
    }
  }
}`);

/** More than a cell can show. */
const previewLength = 300;

/** @param {Context} context @returns {import("../../ui/table.js").Column<Api.TraceRow>[]} */
function columns(context) {
  /** @param {string | null} text */
  const preview = (text) => h("div.preview", contentText(context, text && text.slice(0, previewLength), format.none));
  const search = context.params.get("q") ?? "";
  /** A trace that was found by its words opens at them. @param {string} id */
  const linkOf = (id) =>
    linkTo("trace", {
      id,
      [context.can("content:read") ? "find" : "filter"]: id.startsWith(search.toLowerCase()) ? null : search,
    });
  /** @param {Api.TraceRow} trace */
  const identity = (trace) => [
    h("a.row-link", { href: linkOf(trace.traceId), title: trace.name }, spanName(trace.name || "Unnamed")),
    h(
      "div.subline.wraps",
      h("code", { title: trace.traceId }, trace.traceId.slice(0, 8)),
      outcomeBadge(trace),
      scoreChips(trace.scores),
    ),
  ];
  return [
    timeColumn,
    { title: "Trace", width: "24%", cell: identity },
    { title: "Input", cell: (trace) => preview(trace.input) },
    { title: "Output", cell: (trace) => preview(trace.output) },
    { title: "Latency", width: "88px", numeric: true, sort: "DURATION", cell: (trace) => format.duration(trace.durationMs) },
    ...spendColumns,
  ];
}

/** @param {Context} context */
export function traces(context) {
  const { space, params, signal, can } = context;
  const search = params.get("q") ?? "";
  // The API finds a whole id at any time when it gets no range.
  const range = isTraceId(search) ? undefined : rangeOf(params);
  const byStep = range && stepOf(params);
  const variables = { space, range: byStep ? widened(range) : range, filter: traceFilter(context), order: orderOf(params) };
  const [total, steps] = [h("span.total"), h("span.step-count")];
  const counted = (/** @type {number} */ count) => (total.textContent = format.count(count));
  const found = search && range ? searchTotal(total, () => countOf({ query, variables }, "traces", signal)) : undefined;
  const fetchPage = pagesOf({ query, variables }, "traces", !found);
  const list = { variables, counted, found, fetchPage: byStep ? pagesWithStep(context, variables, fetchPage, steps) : fetchPage };
  const noMatch = () =>
    empty(
      "No traces match",
      "Try a longer time range or fewer filters.",
      h("a.button", { href: linkTo("traces") }, "Remove all filters"),
      !byStep && allTrafficLink(params),
    );
  const table = endlessTable(context, {
    ...list,
    order: variables.order,
    label: "Traces",
    columns: columns(context),
    idOf: (trace) => trace.traceId,
    whenEmpty: () => (search || activeFilters(params).length > 0 ? noMatch() : emptyRange(context)),
  });

  const showsNewest = !range?.to && variables.order.by === "START_TIME" && variables.order.direction === "DESC";
  const live = showsNewest && !params.has("paused") && keepLive(table, list, signal);
  if (!live) void table.reload();

  return [
    pageHeader(
      [h("h1", "Traces"), total, steps, live],
      rangePicker(params),
      clearButton(context),
      csvButton(context, "traces", () => exportTraces(variables)),
      queryLink({ query, variables }),
    ),
    h(
      "div.toolbar",
      serverSearchBox(can("content:read") ? "Search content or a trace id" : "Search a span name or a trace id", search, (q) =>
        change({ q }),
      ),
      button("filter", "Filter", () => askForFilters(context)),
      filterChips(context),
      h("span.spacer"),
      !byStep && trafficToggle(params),
      showsNewest && toggle("Stream new traces", !params.has("paused"), (on) => change({ paused: on ? null : "1" })),
    ),
    table.element,
  ];
}
