import { pagesOf } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { isTraceId, traceFilter } from "../../lib/filter.js";
import * as format from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { change, linkTo } from "../../lib/route.js";
import { outcomeBadge } from "../../ui/badges.js";
import { spendColumns, timeColumn } from "../../ui/columns.js";
import { button, serverSearchBox, toggle } from "../../ui/controls.js";
import { pageHeader, queryLink } from "../../ui/page.js";
import { emptyRange, rangeOf, rangePicker } from "../../ui/range.js";
import { contentText, empty } from "../../ui/states.js";
import { endlessTable, orderOf } from "../../ui/table.js";
import { clearButton } from "./clear.js";
import { askForFilters, filterChips } from "./filter-form.js";
import { keepLive } from "./live.js";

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
  /** @param {Api.TraceRow} trace */
  const identity = (trace) => [
    h("a.row-link", { href: linkTo("trace", { id: trace.traceId }), title: trace.name }, trace.name || "Unnamed"),
    h("div.subline", h("code", { title: trace.traceId }, trace.traceId.slice(0, 8)), outcomeBadge(trace)),
  ];
  return [
    timeColumn,
    { title: "Trace", width: "20%", cell: identity },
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
  const variables = { space, range, filter: traceFilter(context), order: orderOf(params) };
  const total = h("span.total");
  const list = {
    variables,
    fetchPage: pagesOf({ query, variables }, "traces"),
    counted: (/** @type {number} */ count) => (total.textContent = format.count(count)),
  };
  const noMatch = () =>
    empty(
      "No traces match",
      "Try a longer time range or fewer filters.",
      h("a.button", { href: linkTo("traces") }, "Remove all filters"),
    );
  const table = endlessTable(context, {
    ...list,
    label: "Traces",
    columns: columns(context),
    idOf: (trace) => trace.traceId,
    whenEmpty: () => (variables.filter ? noMatch() : emptyRange(context)),
  });

  const showsNewest = !range?.to && variables.order.by === "START_TIME" && variables.order.direction === "DESC";
  const live = showsNewest && !params.has("paused") && keepLive(table, list, signal);
  if (!live) void table.reload();

  return [
    pageHeader([h("h1", "Traces"), total, live], rangePicker(params), clearButton(context), queryLink({ query, variables })),
    h(
      "div.toolbar",
      serverSearchBox(can("content:read") ? "Search content or a trace id" : "Search a span name or a trace id", search, (q) =>
        change({ q }),
      ),
      button("filter", "Filter", () => askForFilters(context)),
      filterChips(params),
      h("span.spacer"),
      toggle("Agent traces only", params.has("agentic"), (on) => change({ agentic: on ? "1" : null })),
      showsNewest && toggle("Stream new traces", !params.has("paused"), (on) => change({ paused: on ? null : "1" })),
    ),
    table.element,
  ];
}
