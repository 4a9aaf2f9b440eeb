// Many emitters record a tool's arguments only in the reply of the model that asked for it.
import { request } from "../../lib/api.js";
import { ancestors } from "./outline.js";

/** @import { Item } from "./outline.js" */

const query = `query ToolRequest($space: ID, $id: ID!, $spanId: ID!) {
  space(id: $space) {
    trace(traceId: $id) {
      span(spanId: $spanId) { content { outputMessages { parts { ... on ToolCallPart { callId name arguments } } } } }
    }
  }
}`;

/** How many calls back a request is looked for by its id. Judges and titles may come between. */
const maxCalls = 3;

/**
 * The spans before a tool's, the latest first, less those inside other tools.
 * @param {Item} tool
 * @param {Item[]} items
 */
function* before(tool, items) {
  const own = new Set(ancestors(tool));
  for (const item of items.slice(0, items.indexOf(tool)).reverse()) {
    if (ancestors(item).every((above) => above.span.kind !== "TOOL" || own.has(above))) yield item.span;
  }
}

/**
 * Null unless the span is a tool's, lacks its arguments, and one request is clearly its own.
 * @param {Context} context
 * @param {Api.Span} span
 * @param {Map<string, Item>} items
 * @param {AbortSignal} signal
 */
export async function requestedArguments({ space, id }, { spanId, toolCall, content, contentState }, items, signal) {
  const tool = items.get(spanId);
  if (!tool || !toolCall || content?.rawInput || !["PRESENT", "NOT_RECORDED"].includes(contentState)) return null;
  let [calls, alike] = [0, 0];
  for (const earlier of before(tool, [...items.values()])) {
    if (earlier.kind === "TOOL" && earlier.name === tool.span.name) alike++;
    if (earlier.kind !== "MODEL") continue;
    const found = await request({ query, variables: { space, id, spanId: earlier.spanId } }, signal);
    /** @type {{parts: {callId?: string, name?: string, arguments?: unknown}[]}[]} */
    const replies = found.space.trace?.span?.content?.outputMessages ?? [];
    const requests = replies.flatMap(({ parts }) => parts);
    // Without ids, the uses of a tool answer the last call's requests in order.
    const inOrder = requests.filter(({ name, callId }) => name === toolCall.tool.name && !(callId && toolCall.callId));
    const own = requests.find(({ callId }) => callId && callId === toolCall.callId) ?? (calls === 0 ? inOrder[alike] : undefined);
    if (own || ++calls === maxCalls || !toolCall.callId) return own?.arguments ?? null;
  }
  return null;
}
