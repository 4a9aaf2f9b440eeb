import { request } from "../../lib/api.js";
import { append, h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { linkTo, remember } from "../../lib/route.js";
import { costPill, kindBadge, outcomeBadge, pill, userPill } from "../../ui/badges.js";
import { exportButtons } from "../../ui/export.js";
import { finder } from "../../ui/finder.js";
import { icon } from "../../ui/icons.js";
import { crumb, pageHeader, queryLink } from "../../ui/page.js";
import { contentText, load, missing } from "../../ui/states.js";

const query = withFragments(`query Transcript($space: ID, $id: ID!, $after: String) {
  space(id: $space) {
    conversation(conversationId: $id) {
      conversationId title startTime traceCount
      usage { ...Tokens }
      cost { ...Cost }
      user { ...User }
      traces(first: 50, after: $after) {
        pageInfo { ...More }
        nodes {
          ...TraceRow
          agent { ...Agent }
          spans(filter: {kind: [MODEL, EMBEDDING, TOOL, RETRIEVAL]}, first: 50) {
            totalCount
            nodes { spanId name kind status depth durationMs }
          }
        }
      }
    }
  }
}`);

/** Steps are folded away in a turn that has more. */
const fewSteps = 6;

/** @param {Context} context */
export function conversation(context) {
  const { space, id, params, signal } = context;
  const heading = h("h1", "Conversation");
  const turns = h("ol.transcript");
  const search = finder("Search this conversation", turns, params.get("find") ?? "", (find) => remember({ find }));

  /**
   * @param {string | null} after
   * @returns {Promise<(Api.Conversation & {traces: Api.Page<Api.Turn>}) | null>}
   */
  const fetchPage = async (after) => (await request({ query, variables: { space, id, after } }, signal)).space.conversation;

  /**
   * Shows a page of turns and goes on to the next, so that the search covers them all.
   * @param {Api.Page<Api.Turn>} page
   * @returns {Child}
   */
  function show({ nodes, pageInfo }) {
    const before = turns.childElementCount;
    append(
      turns,
      nodes.map((each, i) => turn(context, each, before + i + 1)),
    );
    requestAnimationFrame(search.refresh);
    if (!pageInfo.hasNextPage) return null;
    return load(h("div"), signal, async () => {
      const more = await fetchPage(pageInfo.endCursor);
      return more && show(more.traces);
    });
  }

  return [
    pageHeader(
      [crumb("conversations", "Conversations"), heading],
      exportButtons(context, "conversation"),
      queryLink({ query, variables: { space, id } }),
    ),
    load(h("div.page-fill"), signal, async () => {
      const found = await fetchPage(null);
      if (!found) return missing(context, "conversation");
      heading.textContent = found.title ?? found.conversationId;
      return [summary(found, search.element), h("div.page-body", turns, show(found.traces))];
    }),
  ];
}

/** @param {Api.Conversation} conversation @param {Child} search */
function summary({ startTime, traceCount, usage, cost, user }, search) {
  return h(
    "div.toolbar.pills",
    { role: "group", "aria-label": "Totals" },
    pill("Started", format.second(startTime), startTime),
    pill("Turns", format.count(traceCount)),
    pill("Tokens", format.tokens(usage)),
    costPill(cost),
    userPill(user),
    h("span.spacer"),
    search,
  );
}

/** @param {Context} context @param {Api.Turn} trace @param {number} number */
function turn(context, trace, number) {
  const { traceId, startTime, durationMs, usage, cost, input, output, agent } = trace;
  return h(
    "li.turn",
    h(
      "header",
      h("h3", `Turn ${number}`),
      h("time.faint", { title: startTime }, format.second(startTime)),
      outcomeBadge(trace),
      h("span.spacer"),
      pill("Latency", format.duration(durationMs)),
      pill("Tokens", format.tokens(usage)),
      costPill(cost),
      h("a.text-link", { href: linkTo("trace", { id: traceId }) }, icon("traces"), "Open the trace"),
    ),
    h(
      "article.message",
      { "data-role": "user" },
      h("h4", "User"),
      h("p.prose", contentText(context, input, "No message was recorded.")),
    ),
    steps(trace),
    h(
      "article.message",
      { "data-role": "assistant" },
      h("h4", agent ? format.agentName(agent) : "Assistant"),
      h("p.prose", contentText(context, output, "No reply was recorded.")),
    ),
  );
}

/** @param {Api.Turn} trace */
function steps({ traceId, spans: { nodes, totalCount } }) {
  if (totalCount === 0) return null;
  const top = Math.min(...nodes.map(({ depth }) => depth));
  const links = nodes.map(({ spanId, kind, name, status, depth, durationMs }) =>
    h(
      "a.step",
      { href: linkTo("trace", { id: traceId, span: spanId }), style: { "--depth": Math.min(depth - top, 6) } },
      kindBadge(kind),
      h("span", name),
      status === "ERROR" && h("span.badge.bad", "Error"),
      h("span.number.faint", format.duration(durationMs)),
    ),
  );
  const rest =
    totalCount > nodes.length &&
    h("a.step", { href: linkTo("trace", { id: traceId }) }, `${format.count(totalCount - nodes.length)} more in the trace`);
  return h("details.steps", { open: totalCount <= fewSteps }, h("summary", format.plural(totalCount, "step")), links, rest);
}
