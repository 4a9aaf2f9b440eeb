// Reads the rows of the list of conversations.
import { pagesOf, request } from "../../lib/api.js";
import { withFragments } from "../../lib/fragments.js";
import { selection } from "../../lib/measures.js";
import { timeOf } from "../../lib/range.js";

/** @import { Measure } from "../../lib/measures.js" */

/**
 * The server sorts by the turns in the range, so a row's start and figures are theirs.
 * `since` is the start of a conversation that has earlier turns too.
 * @typedef {Api.ConversationEdge["node"] & Api.Stats & {since?: string}} Row
 * @typedef {{space: string, range: Api.Range, filter?: Api.Filter}} Variables
 */

/** @param {Measure[]} scores */
const queryFor = (scores) =>
  withFragments(`query Conversations(
  $space: ID, $range: TimeRange, $filter: ConversationFilter, $order: Order, $first: Int! = 50, $after: String, $count: Boolean! = true
) {
  space(id: $space) {
    conversations(range: $range, filter: $filter, orderBy: $order, first: $first, after: $after) {
      totalCount @include(if: $count)
      pageInfo { ...More }
      edges {
        node { conversationId title startTime errorCount user { ...User } agents { ...Agent } }
        stats { count usage { ...Tokens } cost { ...Cost } ${selection(scores)} }
      }
    }
  }
}`);

const firstMessagesQuery = `query FirstMessages($space: ID, $range: TimeRange, $untitled: [ID!], $first: Int!) {
  space(id: $space) {
    untitled: conversations(range: $range, filter: {hasTrace: {conversationId: $untitled}}, first: $first) {
      nodes { conversationId traces(first: 1) { nodes { input } } }
    }
  }
}`;

/** Gives the rows without a title their first message. @param {Row[]} rows @param {Variables} variables @param {AbortSignal} signal */
async function addFirstMessages(rows, { space, range }, signal) {
  const untitled = new Map(rows.filter(({ title }) => !title).map((row) => [row.conversationId, row]));
  if (untitled.size === 0) return;
  const variables = { space, range, untitled: [...untitled.keys()], first: untitled.size };
  for (const { conversationId, traces } of (await request({ query: firstMessagesQuery, variables }, signal)).space.untitled
    .nodes) {
    Object.assign(untitled.get(conversationId) ?? {}, { title: traces.nodes[0]?.input });
  }
}

/**
 * An edge's stats hold no time, so it is asked for where a conversation began before the range.
 * @param {Row[]} rows
 * @param {Variables} variables
 * @param {AbortSignal} signal
 */
async function addStarts(rows, { space, range }, signal) {
  const older = rows.filter(({ startTime }) => Date.parse(startTime) < timeOf(range.from));
  if (older.length === 0) return;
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
}

/** @param {Context} context @param {Variables} variables @param {Measure[]} scores */
export function rowSource({ can }, variables, scores) {
  const query = queryFor(scores);

  /** @param {number} first @param {boolean} counts @returns {(after: string | null, signal: AbortSignal) => Promise<Api.Page<Row>>} */
  const pages = (first, counts) => async (after, signal) => {
    const asked = { ...variables, first };
    const { edges, ...page } = await pagesOf({ query, variables: asked }, "conversations", counts)(after, signal);
    const nodes = edges.map((/** @type {Api.ConversationEdge} */ { node, stats }) => ({ ...node, ...stats }));
    await Promise.all([can("content:read") && addFirstMessages(nodes, asked, signal), addStarts(nodes, asked, signal)]);
    return { ...page, nodes };
  };

  return { operation: { query, variables }, pages };
}
