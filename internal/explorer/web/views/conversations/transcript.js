import { request } from "../../lib/api.js";
import { append, fill, h } from "../../lib/dom.js";
import { errorBrief, errorMessage } from "../../lib/failure.js";
import * as format from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { linkTo, remember } from "../../lib/route.js";
import { costPill, outcomeBadge, pill, spanLabel, spendPills, userPill } from "../../ui/badges.js";
import { deleteButton } from "../../ui/delete.js";
import { exportButtons } from "../../ui/export.js";
import { finder } from "../../ui/finder.js";
import { icon } from "../../ui/icons.js";
import { crumb, pageHeader, queryLink } from "../../ui/page.js";
import { scoreBar } from "../../ui/scores.js";
import { contentText, load, missing } from "../../ui/states.js";

const isStep = "{kind: [MODEL, EMBEDDING, TOOL, RETRIEVAL]}";

const query = withFragments(`query Transcript($space: ID, $id: ID!, $after: String, $find: String, $search: Boolean! = false) {
  space(id: $space) {
    conversation(conversationId: $id) {
      conversationId title startTime traceCount
      usage { ...Tokens }
      cost { ...Cost }
      user { ...User }
      scores { ...Score }
      traces(first: 50, after: $after) {
        pageInfo { ...More }
        nodes {
          ...ExplainedRow
          agent { ...Agent }
          spans(filter: ${isStep}, first: 50) {
            totalCount
            nodes { spanId name kind status durationMs parent { spanId } }
          }
          ancestors: spans(filter: {above: ${isStep}}, first: 200) { nodes { spanId parent { spanId } } }
          failures: spans(filter: {status: [ERROR]}, first: 10) { nodes { ...Failure } }
          hits: spans(filter: {text: $find}, first: 1) @include(if: $search) { nodes { spanId name } }
        }
      }
    }
  }
}`);

/** Steps are folded away in a turn that has more. */
const fewSteps = 6;

/** @param {Context} context */
export function conversation(context) {
  const { space, id, params, signal, can, resumed } = context;
  const [heading, actions] = [h("h1", "Conversation"), h("span.actions")];
  const find = params.get("find") ?? "";
  /** Whether it is still to be found where the words that were searched for are. */
  let seeking = Boolean(find) && can("content:read");
  const turns = h("ol.transcript");
  const search = finder("Search this conversation", turns, find, (text) => remember({ find: text }));

  /**
   * @param {string | null} after
   * @returns {Promise<(Api.Conversation & {traces: Api.Page<Api.Turn>}) | null>}
   */
  const fetchPage = async (after) =>
    (await request({ query, variables: { space, id, after, find, search: seeking } }, signal)).space.conversation;

  /**
   * Shows a page of turns and goes on to the next, so that the search covers them all.
   * @param {Api.Page<Api.Turn>} page
   * @returns {Child}
   */
  function show({ nodes, pageInfo }) {
    const before = turns.childElementCount;
    // Each call resends the history, so only the first turn that has the words tells where they are from.
    const hit = nodes.find(({ hits }) => hits?.nodes.length);
    seeking &&= !hit;
    const elements = nodes.map((each, i) => turn(context, each, before + i + 1, each === hit ? find : ""));
    append(turns, elements);
    const asked = elements[nodes.findIndex(({ traceId }) => traceId === params.get("turn"))];
    asked?.classList.add("asked");
    requestAnimationFrame(() => {
      search.refresh(!resumed);
      if (!resumed) asked?.scrollIntoView();
    });
    if (!pageInfo.hasNextPage) return null;
    return load(h("div"), signal, async () => {
      const more = await fetchPage(pageInfo.endCursor);
      return more && show(more.traces);
    });
  }

  return [
    pageHeader([crumb("conversations", "Conversations"), heading], actions, queryLink({ query, variables: { space, id } })),
    load(h("div.page-fill"), signal, async () => {
      const found = await fetchPage(null);
      if (!found) return missing(context, "conversation");
      heading.textContent = found.title ?? found.traces.nodes[0]?.input?.slice(0, 200) ?? found.conversationId;
      fill(actions, deleteButton(context, "conversation"), exportButtons(context, "conversation"));
      return [summary(context, found, search.element), h("div.page-body", turns, show(found.traces))];
    }),
  ];
}

/** @param {Context} context @param {Api.Conversation} conversation @param {Child} search */
function summary(context, { conversationId, startTime, traceCount, usage, cost, user, scores }, search) {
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
    scoreBar(context, "conversation", conversationId, scores),
  );
}

/** @param {Context} context @param {Api.Turn} trace @param {number} number @param {string} find Words that one of its spans has. */
function turn(context, trace, number, find) {
  const { traceId, startTime, status, input, output, agent, scores, failures, hits } = trace;
  const inSight = [input, output].some((text) => text?.toLowerCase().includes(find.toLowerCase()));
  const hit = find && !inSight && hits?.nodes[0];
  const failure = status === "ERROR" && failures.nodes.findLast(errorMessage);
  return h(
    "li.turn",
    h(
      "header",
      h("h3", `Turn ${number}`),
      h("time.faint", { title: startTime }, format.second(startTime)),
      outcomeBadge(trace),
      h("span.spacer"),
      spendPills(trace),
      h("a.text-link", { href: linkTo("trace", { id: traceId }) }, icon("traces"), "Open the trace"),
    ),
    h(
      "article.message",
      { "data-role": "user" },
      h("h4", "User"),
      h("p.prose", contentText(context, input, "No message was recorded.")),
    ),
    steps(trace),
    hit && h("a.notice", { href: linkTo("trace", { id: traceId, span: hit.spanId, find }) }, `“${find}” is in ${hit.name}`),
    failure && h("p.notice.bad", errorBrief(failure)),
    h(
      "article.message",
      { "data-role": "assistant" },
      h("h4.named", agent ? format.agentName(agent) : "Assistant"),
      h("p.prose", contentText(context, output, "No reply was recorded.")),
    ),
    scoreBar(context, "trace", traceId, scores),
  );
}

/**
 * How many steps lie above each. The depth in the trace would also count the spans between, and so put a
 * call below a tool that only ran before it.
 * @param {Api.Turn} trace
 */
function levels({ spans, ancestors }) {
  const isStep = new Set(spans.nodes.map(({ spanId }) => spanId));
  /** @type {Map<string | undefined, number>} */
  const levelOf = new Map();
  // Both lists are in tree order, so a parent comes first.
  for (const { spanId, parent } of [...ancestors.nodes, ...spans.nodes]) {
    levelOf.set(spanId, parent ? (levelOf.get(parent.spanId) ?? 0) + Number(isStep.has(parent.spanId)) : 0);
  }
  return levelOf;
}

/** @param {Api.Turn} trace */
function steps(trace) {
  const { traceId, failures } = trace;
  const { nodes, totalCount } = trace.spans;
  if (totalCount === 0) return null;
  const levelOf = levels(trace);
  const links = nodes.map((span) => {
    const failure = failures.nodes.find((each) => each.spanId === span.spanId && errorMessage(each));
    const style = { "--depth": Math.min(levelOf.get(span.spanId) ?? 0, 6) };
    return h(
      "a.step",
      { href: linkTo("trace", { id: traceId, span: span.spanId }), style },
      spanLabel(span),
      h("span.number.faint", format.duration(span.durationMs)),
      failure && h("span.bad-text", errorBrief(failure)),
    );
  });
  const rest =
    totalCount > nodes.length &&
    h("a.step", { href: linkTo("trace", { id: traceId }) }, `${format.count(totalCount - nodes.length)} more in the trace`);
  return h("details.steps", { open: totalCount <= fewSteps }, h("summary", format.plural(totalCount, "step")), links, rest);
}
