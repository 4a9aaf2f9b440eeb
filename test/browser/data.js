// Tokens, and traces whose figures can be worked out in the head.
import assert from "node:assert/strict";
import { createHmac, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";

const server = (name) => ({ link: process.env[`${name}_LINK`], otlp: process.env[`${name}_OTLP`] });

export const [embedded, elastic, contentless] = ["DEMO", "ELASTIC", "CONTENTLESS"].map(server);

const hex = (bytes) => randomBytes(bytes).toString("hex");

export const newSpace = () => `browser${hex(4)}`;

export function token({ spaces = ["*"], scope = "traces:read", seconds = 3600 }) {
  const claims = { sub: "browser", aud: "spangraph", exp: Math.ceil(Date.now() / 1000) + seconds, spaces, scope };
  const signed = [{ alg: "HS256", typ: "JWT" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${createHmac("sha256", process.env.SPANGRAPH_JWT_SECRET).update(signed).digest("base64url")}`;
}

function anyValue(value) {
  if (typeof value === "string") return { stringValue: value };
  return Number.isInteger(value) ? { intValue: value } : { doubleValue: value };
}

const keyValues = (attributes) => Object.entries(attributes).map(([key, value]) => ({ key, value: anyValue(value) }));

/** Gives a span an event, at its end. */
export function withEvent(span, name, attributes) {
  span.events = [...(span.events ?? []), { name, timeUnixNano: span.endTimeUnixNano, attributes: keyValues(attributes) }];
  return span;
}

export const judged = (span, name, value, more = {}) =>
  withEvent(span, "gen_ai.evaluation.result", {
    "gen_ai.evaluation.name": name,
    "gen_ai.evaluation.score.value": value,
    ...more,
  });

/** Gives a function that makes the spans of a new trace, with times in milliseconds from its start. */
export function newTrace(start = Date.now() - 60_000) {
  const traceId = hex(16);
  return (name, parent, from, to, attributes = {}, error = undefined) => ({
    traceId,
    spanId: hex(8),
    parentSpanId: parent?.spanId,
    name,
    startTimeUnixNano: `${start + from}000000`,
    endTimeUnixNano: `${start + to}000000`,
    attributes: keyValues(attributes),
    status: error && { code: 2, message: error },
  });
}

const messages = (role, content) => JSON.stringify([{ role, parts: [{ type: "text", content }] }]);

/** A call of 1,000 tokens in and 200 out, to a model that has no price. */
export const chat = (prompt, reply, more = {}) => ({
  "gen_ai.operation.name": "chat",
  "gen_ai.provider.name": "in-house",
  "gen_ai.request.model": "house-model",
  "gen_ai.request.temperature": 0,
  "gen_ai.usage.input_tokens": 1000,
  "gen_ai.usage.output_tokens": 200,
  "gen_ai.input.messages": messages("user", prompt),
  "gen_ai.output.messages": messages("assistant", reply),
  ...more,
});

export const tool = (name, more) => ({ "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, ...more });

export const agent = (name, more) => ({ "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, ...more });

/** An agent's run of 4 s: a call, a slow tool beside a quick one that fails, and a last call. */
export function run({
  prompt = "Where is my parcel?",
  reply = "It is in Lyon.",
  name = "helper",
  start,
  conversation = "talk-1",
} = {}) {
  const span = newTrace(start);
  const root = span(
    `invoke_agent ${name}`,
    null,
    0,
    4000,
    agent(name, { "gen_ai.conversation.id": conversation, "user.id": "user-17" }),
  );
  const track = tool("track", {
    "gen_ai.tool.description": "Finds a parcel.",
    "gen_ai.tool.call.arguments": '{"parcel":9007199254740993}',
    "gen_ai.tool.call.result": JSON.stringify({ place: reply }),
  });
  return [
    root,
    span("chat first", root, 0, 1000, chat(prompt, "Let me look.")),
    span("execute_tool track", root, 1000, 3500, track),
    span(
      "execute_tool weather",
      root,
      1100,
      1200,
      tool("weather", { "error.type": "TimeoutError" }),
      `No forecast for ${prompt}`,
    ),
    span("chat last", root, 3500, 4000, chat(prompt, reply)),
  ];
}

/** A root with workflows below it, each of 100 spans, less one in the last so that the count is exact. */
export function wideTrace(count) {
  const span = newTrace();
  const spans = [span("batch", null, 0, count)];
  let group;
  for (let i = 1; i < count; i++) {
    if (i % 100 === 1) spans.push((group = span(`group ${i}`, spans[0], i, Math.min(i + 100, count))));
    else spans.push(span(`chat ${i}`, group, i, i + 1, chat(`Question ${i}`, `Answer ${i}`)));
  }
  return spans;
}

async function post(space, body, { otlp, dataset = "" } = embedded) {
  const headers = { "Content-Type": "application/json", "X-Spangraph-Space": space, "X-Dataset": dataset };
  const reply = await fetch(`${otlp}/v1/traces`, { method: "POST", headers, body });
  assert.deepEqual([reply.status, await reply.text()], [200, "{}"]);
}

export const send = (space, spans, to) => post(space, JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] }), to);

/** Sends spans to a new space, and gives the parameters that lead to the first one's trace. */
export async function sendAlone(spans, to) {
  const space = newSpace();
  await send(space, spans, to);
  return { space, trace: `trace?space=${space}&id=${spans[0].traceId}` };
}

export const testdata = (name) => readFileSync(new URL(`../../testdata/${name}`, import.meta.url), "utf8");

/** Sends a real emitter's recording to a new space, and gives that with the recording's ledger. */
export async function sendRecording(name) {
  const space = newSpace();
  for (const line of testdata(`recorded/${name}.traces.jsonl`).trim().split("\n")) await post(space, line);
  return { space, ledger: JSON.parse(testdata(`recorded/${name}.expected.json`)) };
}
