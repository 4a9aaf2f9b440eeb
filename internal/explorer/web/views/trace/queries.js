import { request } from "../../lib/api.js";
import { withFragments } from "../../lib/fragments.js";

const spanPage = `spans(first: 4000, after: $after) {
        pageInfo { ...More }
        nodes { spanId name kind status depth offsetMs durationMs totalUsage { ...Tokens } }
      }`;

export const traceQuery = withFragments(`query Trace($space: ID, $id: ID!, $after: String) {
  space(id: $space) {
    trace(traceId: $id) {
      ...TraceRow
      spanCount
      root { spanId }
      agent { ...Agent }
      user { ...User }
      conversation { conversationId }
      timeByKind { kind durationMs share }
      criticalPath { span { spanId } offsetMs durationMs }
      findings { kind message spans { spanId } }
      warnings { message spanId }
      ${spanPage}
    }
  }
}`);

const moreSpansQuery = withFragments(`query MoreSpans($space: ID, $id: ID!, $after: String) {
  space(id: $space) { trace(traceId: $id) { ${spanPage} } }
}`);

export const spanQuery = withFragments(`query Span($space: ID, $id: ID!, $spanId: ID!) {
  space(id: $space) {
    trace(traceId: $id) {
      span(spanId: $spanId) {
        spanId traceId parentSpanId status service startTime endTime durationMs selfTimeMs statusMessage errorType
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
export async function fetchTrace({ space, id, signal }) {
  const { trace } = (await request({ query: traceQuery, variables: { space, id } }, signal)).space;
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
