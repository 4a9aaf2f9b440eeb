import { allPages, countOf, request } from "../../lib/api.js";
import { csv } from "../../lib/csv.js";
import { fill, h } from "../../lib/dom.js";
import { scopeFilter, textFilter } from "../../lib/filter.js";
import * as format from "../../lib/format.js";
import { cellsOf, meanScore, measures } from "../../lib/measures.js";
import { scoreNames } from "../../lib/names.js";
import { allTime, rangeOf } from "../../lib/range.js";
import { change, linkTo } from "../../lib/route.js";
import { errorsBadge } from "../../ui/badges.js";
import { spendColumns, timeColumn } from "../../ui/columns.js";
import { serverSearchBox, toggle } from "../../ui/controls.js";
import { allTrafficLink } from "../../ui/empty.js";
import { csvButton } from "../../ui/export.js";
import { pageHeader, queryLink } from "../../ui/page.js";
import { rangePicker, trafficToggle } from "../../ui/range.js";
import { summaryChip } from "../../ui/scores.js";
import { contentText, empty, load } from "../../ui/states.js";
import { endlessTable, orderOf } from "../../ui/table.js";
import { searchTotal } from "../../ui/total.js";
import { rowSource } from "./rows.js";

/** @import { Measure } from "../../lib/measures.js" */
/** @import { Row } from "./rows.js" */

const byIdQuery = `query ConversationById($space: ID, $id: ID!, $range: TimeRange) {
  space(id: $space) {
    conversation(conversationId: $id) { conversationId }
    within: traces(range: $range, filter: {conversationId: [$id]}, first: 1) { totalCount }
  }
}`;

/** @param {Row} row */
const agentNames = ({ agents }) => agents.map(format.agentName).join(", ");

/**
 * @param {Context} context
 * @param {Measure[]} scores
 * @param {{find: string | null, outside: boolean}} search The words that a transcript opens at, and whether the range was lifted.
 * @returns {import("../../ui/table.js").Column<Row>[]}
 */
function columns(context, scores, { find, outside }) {
  /** @param {Row} row */
  function identity(row) {
    const { conversationId: id, title, errorCount, since } = row;
    const href = linkTo("conversation", { id, find });
    return [
      h("a.row-link", { href }, contentText(context, title && title.slice(0, 200), "Untitled")),
      h(
        "div.subline.wraps",
        h("code", id),
        errorsBadge(errorCount),
        since && h("span", { title: "Turns before the time range are left out of this row." }, `Began ${format.minute(since)}`),
        outside && h("span", "Outside the time range"),

        scores.map(({ title }, i) => summaryChip(title, row[`score${i}`])),
      ),
    ];
  }
  return [
    timeColumn,
    { title: "Conversation", least: 220, cell: identity },
    { title: "User", width: "12%", least: 80, cell: ({ user }) => h("div.preview", user ? format.userName(user) : format.none) },
    { title: "Agents", width: "16%", least: 90, cell: (row) => h("div.preview", agentNames(row) || format.none) },
    { title: "Turns", width: "64px", numeric: true, cell: ({ count }) => format.count(count) },
    ...spendColumns,
  ];
}

/** @param {Row} row @param {Measure[]} scores */
const record = (row, scores) =>
  Object.assign(
    { conversation_id: row.conversationId, title: row.title, start_time: row.startTime },
    { user: row.user && format.userName(row.user), agents: agentNames(row), turns: row.count, errors: row.errorCount },
    ...[measures.tokens, measures.cost, ...scores].map((measure) => cellsOf(measure, row)),
  );

/** Whether the search is a conversation's id, and whether that has no turn in the range. @param {Context} context @param {string} id */
async function lookUp({ space, params, signal }, id) {
  const found = id && (await request({ query: byIdQuery, variables: { space, id, range: rangeOf(params) } }, signal)).space;
  const isId = Boolean(found?.conversation);
  return { isId, outside: isId && found.within.totalCount === 0 };
}

/** @param {Context} context @param {string} search @param {HTMLElement} total @param {HTMLElement} actions */
async function list(context, search, total, actions) {
  const { space, params, signal } = context;
  const [names, { isId, outside }] = await Promise.all([scoreNames(context), lookUp(context, search)]);
  const tests = [
    ...(search ? [isId ? { conversationId: [search] } : textFilter(context, search)] : []),
    ...(params.has("errors") ? [{ hasError: true }] : []),
  ];
  const filter = { hasTrace: { ...(isId ? {} : scopeFilter(params)), and: tests } };
  const variables = { space, range: outside ? allTime : rangeOf(params), filter, order: orderOf(params) };
  const scores = names.map(meanScore);
  const { operation, pages } = rowSource(context, variables, scores);
  const found = search && !isId ? searchTotal(total, () => countOf(operation, "conversations", signal)) : undefined;

  const table = endlessTable(context, {
    label: "Conversations",
    columns: columns(context, scores, { find: isId ? null : search, outside }),
    order: variables.order,
    idOf: ({ conversationId }) => conversationId,
    fetchPage: pages(50, !found),
    found,
    counted: (count) => (total.textContent = format.count(count)),
    whenEmpty: () =>
      tests.length > 0
        ? empty("No conversations match", "Try a longer time range or another search.")
        : empty(
            "No conversations in this time range",
            ["Traces form a conversation when they share an id, such as ", h("code", "gen_ai.conversation.id"), "."],
            allTrafficLink(params),
          ),
  });
  // Each row that began earlier adds a list to a query, which bounds the size of a page.
  const file = async () => csv((await allPages(pages(200, false), signal)).map((row) => record(row, scores)));
  fill(actions, csvButton(context, "conversations", file), queryLink(operation));
  void table.reload();
  return table.element;
}

/** @param {Context} context */
export function conversations(context) {
  const { params, can, signal } = context;
  const [search, total, actions] = [params.get("q") ?? "", h("span.total"), h("span.actions")];
  const label = can("content:read") ? "Search content or a conversation id" : "Search a span name or a conversation id";
  return [
    pageHeader([h("h1", "Conversations"), total], rangePicker(params), actions),
    h(
      "div.toolbar",
      serverSearchBox(label, search, (q) => change({ q })),
      h("span.spacer"),
      trafficToggle(params),
      toggle("With errors only", params.has("errors"), (on) => change({ errors: on ? "1" : null })),
    ),
    load(h("div.page-fill"), signal, () => list(context, search, total, actions)),
  ];
}
