import { request } from "../../lib/api.js";
import { withFragments } from "../../lib/fragments.js";

const spanPage = `spans(first: 4000, after: $after) {
        pageInfo { ...More }
        nodes { spanId name kind status depth offsetMs durationMs totalUsage { ...Tokens } }
      }`;

export const traceQuery =
  withFragments(`query Trace($space: ID, $id: ID!, $after: String, $find: String, $search: Boolean! = false) {
  space(id: $space) {
    trace(traceId: $id) {
      ...ExplainedRow
      spanCount
      root { spanId }
      agent { ...Agent }
      user { ...User }
      conversation { conversationId }
      timeByKind { kind durationMs share }
      criticalPath { span { spanId } offsetMs durationMs }
      findings { kind message spans { spanId } }
      warnings { message spanId }
      failures: spans(filter: {status: [ERROR]}, first: 100) { nodes { ...Failure } }
      hits: spans(filter: {text: $find}, first: 1) @include(if: $search) { nodes { spanId } }
      ${spanPage}
    }
  }
}`);

const moreSpansQuery = withFragments(`query MoreSpans($space: ID, $id: ID!, $after: String) {
  space(id: $space) { trace(traceId: $id) { ${spanPage} } }
}`);

const spanQuery = withFragments(`query Span($space: ID, $id: ID!, $spanId: ID!) {
  space(id: $space) {
    trace(traceId: $id) {
      span(spanId: $spanId) {
        ...Failure
        traceId parentSpanId kind status service startTime endTime durationMs selfTimeMs
        totalUsage { ...Usage }
        totalCost { ...Cost }
        modelCall { model provider temperature finishReasons timeToFirstTokenMs }
        toolCall { tool { name } callId description }
        contentState
        content {
          systemInstructions toolArguments toolResult rawInput rawOutput
          inputMessages { ...Message }
          outputMessages { ...Message }
          toolDefinitions { name description parameters }
        }
        attributes
        resourceAttributes
        events { name time attributes }
        links { traceId spanId }
      }
    }
  }
}

fragment Message on Message {
  role
  parts {
    __typename
    ... on TextPart { text }
    ... on ReasoningPart { text }
    ... on ToolCallPart { callId name arguments }
    ... on ToolResultPart { callId result }
    ... on OtherPart { type value }
  }
}`);

/**
 * A trace with all of its spans, in tree order.
 * @param {Context} context
 * @returns {Promise<{trace: Api.Trace, spans: Api.SpanRow[]} | null>}
 */
export async function fetchTrace({ space, id, params, can, signal }) {
  const find = params.get("find");
  const search = Boolean(find) && !params.has("span") && can("content:read");
  const { trace } = (await request({ query: traceQuery, variables: { space, id, find, search } }, signal)).space;
  if (!trace) return null;
  /** @type {Api.Page<Api.SpanRow>} */
  let page = trace.spans;
  const pages = [page.nodes];
  while (page.pageInfo.hasNextPage) {
    const more = await request({ query: moreSpansQuery, variables: { space, id, after: page.pageInfo.endCursor } }, signal);
    if (!more.space.trace) return null;
    page = more.space.trace.spans;
    pages.push(page.nodes);
  }
  return { trace, spans: pages.flat() };
}

/** @param {Context} context @param {string} spanId @param {AbortSignal} signal @returns {Promise<Api.Span | undefined>} */
export const fetchSpan = async ({ space, id }, spanId, signal) =>
  (await request({ query: spanQuery, variables: { space, id, spanId } }, signal)).space.trace?.span;
