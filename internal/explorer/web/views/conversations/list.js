import { request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { change, linkTo } from "../../lib/route.js";
import { costText, errorsBadge } from "../../ui/badges.js";
import { serverSearchBox, toggle } from "../../ui/controls.js";
import { pageHeader, queryLink } from "../../ui/page.js";
import { rangeOf, rangePicker } from "../../ui/range.js";
import { contentText, empty } from "../../ui/states.js";
import { endlessTable, orderOf } from "../../ui/table.js";
import { textFilter } from "../traces/filter.js";

const query = withFragments(`query Conversations(
  $space: ID, $range: TimeRange, $filter: ConversationFilter, $order: Order, $after: String, $count: Boolean! = true
) {
  space(id: $space) {
    conversations(range: $range, filter: $filter, orderBy: $order, first: 50, after: $after) {
      totalCount @include(if: $count)
      pageInfo { ...More }
      nodes { ...Conversation }
    }
  }
}`);

/** @param {Context} context @returns {import("../../ui/table.js").Column<Api.Conversation>[]} */
function columns(context) {
  /** @param {Api.Conversation} conversation */
  const identity = ({ conversationId, title, errorCount }) => [
    h("a.row-link", { href: linkTo("conversation", { id: conversationId }) }, contentText(context, title, "Untitled")),
    h("div.subline", h("code", conversationId), errorsBadge(errorCount)),
  ];
  return [
    {
      title: "Started",
      width: "156px",
      sort: "START_TIME",
      cell: ({ startTime }) => h("time", { title: startTime }, format.second(startTime)),
    },
    { title: "Conversation", cell: identity },
    { title: "User", width: "14%", cell: ({ user }) => h("div.preview", user ? format.userName(user) : format.none) },
    {
      title: "Agents",
      width: "22%",
      cell: ({ agents }) => h("div.preview", agents.map(format.agentName).join(", ") || format.none),
    },
    { title: "Turns", width: "72px", numeric: true, cell: ({ traceCount }) => format.count(traceCount) },
    { title: "Tokens", width: "96px", numeric: true, sort: "TOTAL_TOKENS", cell: ({ usage }) => format.tokens(usage) },
    { title: "Cost", width: "112px", numeric: true, sort: "COST", cell: ({ cost }) => costText(cost) },
  ];
}

/** @param {Context} context */
export function conversations(context) {
  const { space, params, can } = context;
  const search = params.get("q") ?? "";
  const tests = [
    ...(search ? [{ or: [{ conversationId: [search] }, textFilter(context, search)] }] : []),
    ...(params.has("errors") ? [{ hasError: true }] : []),
  ];
  const filter = tests.length > 0 ? { hasTrace: { and: tests } } : undefined;
  const variables = { space, range: rangeOf(params), filter, order: orderOf(params) };
  const total = h("span.total");
  const table = endlessTable(context, {
    label: "Conversations",
    columns: columns(context),
    idOf: ({ conversationId }) => conversationId,
    fetchPage: async (after, signal) =>
      (await request({ query, variables: { ...variables, after, count: !after } }, signal)).space.conversations,
    counted: (count) => (total.textContent = format.count(count)),
    whenEmpty: () =>
      filter
        ? empty("No conversations match", "Try a longer time range or another search.")
        : empty("No conversations in this time range", [
            "Traces form a conversation when they share an id, such as ",
            h("code", "gen_ai.conversation.id"),
            ".",
          ]),
  });
  void table.reload();
  const label = can("content:read") ? "Search content or a conversation id" : "Search a span name or a conversation id";
  return [
    pageHeader([h("h1", "Conversations"), total], rangePicker(params), queryLink({ query, variables })),
    h(
      "div.toolbar",
      serverSearchBox(label, search, (q) => change({ q })),
      h("span.spacer"),
      toggle("With errors only", params.has("errors"), (on) => change({ errors: on ? "1" : null })),
    ),
    table.element,
  ];
}
