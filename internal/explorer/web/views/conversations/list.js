import { pagesOf, request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { textFilter } from "../../lib/filter.js";
import * as format from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { change, linkTo } from "../../lib/route.js";
import { errorsBadge } from "../../ui/badges.js";
import { spendColumns, timeColumn } from "../../ui/columns.js";
import { serverSearchBox, toggle } from "../../ui/controls.js";
import { pageHeader, queryLink } from "../../ui/page.js";
import { rangeOf, rangePicker, timeOf } from "../../ui/range.js";
import { contentText, empty } from "../../ui/states.js";
import { endlessTable, orderOf } from "../../ui/table.js";

const query = withFragments(`query Conversations(
  $space: ID, $range: TimeRange, $filter: ConversationFilter, $order: Order, $after: String, $count: Boolean! = true
) {
  space(id: $space) {
    conversations(range: $range, filter: $filter, orderBy: $order, first: 50, after: $after) {
      totalCount @include(if: $count)
      pageInfo { ...More }
      edges {
        node { conversationId title startTime errorCount user { ...User } agents { ...Agent } }
        stats { count usage { ...Tokens } cost { ...Cost } }
      }
    }
  }
}`);

/**
 * The server sorts by the turns in the range, so a row's start and figures are theirs.
 * `since` is the start of a conversation that has earlier turns too.
 * @typedef {Api.ConversationEdge["node"] & Api.ConversationEdge["stats"] & {since: string | null}} Row
 */

/**
 * An edge's stats hold no time, so it is asked for where a conversation began before the range.
 * @param {Api.ConversationEdge[]} edges
 * @param {{space: string, range: {from: string}}} variables
 * @param {AbortSignal} signal
 * @returns {Promise<Row[]>}
 */
async function rowsOf(edges, { space, range }, signal) {
  /** @type {Row[]} */
  const rows = edges.map(({ node, stats }) => ({ ...node, ...stats, since: null }));
  const older = rows.filter(({ startTime }) => Date.parse(startTime) < timeOf(range.from));
  if (older.length === 0) return rows;
  const lists = older.map(
    (_, i) => `c${i}: traces(range: $range, filter: {conversationId: [$c${i}]}, orderBy: {direction: ASC}, first: 1) {
      nodes { startTime }
    }`,
  );
  const query = `query FirstTurns($space: ID, $range: TimeRange, ${older.map((_, i) => `$c${i}: ID!`).join(", ")}) {
    space(id: $space) { ${lists.join(" ")} }
  }`;
  const ids = Object.fromEntries(older.map(({ conversationId }, i) => [`c${i}`, conversationId]));
  const found = (await request({ query, variables: { space, range, ...ids } }, signal)).space;
  older.forEach((row, i) => {
    const [first] = found[`c${i}`].nodes;
    if (first && first.startTime !== row.startTime) [row.since, row.startTime] = [row.startTime, first.startTime];
  });
  return rows;
}

/** @param {Context} context @returns {import("../../ui/table.js").Column<Row>[]} */
function columns(context) {
  /** @param {Row} row */
  const identity = ({ conversationId, title, errorCount, since }) => [
    h("a.row-link", { href: linkTo("conversation", { id: conversationId }) }, contentText(context, title, "Untitled")),
    h(
      "div.subline",
      h("code", conversationId),
      errorsBadge(errorCount),
      since && h("span", { title: "Turns before the time range are left out of this row." }, `Began ${format.minute(since)}`),
    ),
  ];
  return [
    timeColumn,
    { title: "Conversation", cell: identity },
    { title: "User", width: "14%", cell: ({ user }) => h("div.preview", user ? format.userName(user) : format.none) },
    {
      title: "Agents",
      width: "22%",
      cell: ({ agents }) => h("div.preview", agents.map(format.agentName).join(", ") || format.none),
    },
    { title: "Turns", width: "72px", numeric: true, cell: ({ count }) => format.count(count) },
    ...spendColumns,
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
  const fetchEdges = pagesOf({ query, variables }, "conversations");
  const table = endlessTable(context, {
    label: "Conversations",
    columns: columns(context),
    idOf: ({ conversationId }) => conversationId,
    async fetchPage(after, signal) {
      const { edges, ...page } = await fetchEdges(after, signal);
      return { ...page, nodes: await rowsOf(edges, variables, signal) };
    },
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
