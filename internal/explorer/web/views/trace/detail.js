import { request } from "../../lib/api.js";
import { fill, h, latestOnly, sleep } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { linkTo, remember } from "../../lib/route.js";
import { costPill, kindBadge, pill } from "../../ui/badges.js";
import { copyButton } from "../../ui/controls.js";
import { finder } from "../../ui/finder.js";
import { empty, failure, loading } from "../../ui/states.js";
import { contentSections, foldable } from "./content.js";
import { notesOf } from "./insights.js";
import { spanQuery } from "./queries.js";

/** While an arrow key is held, the spans that it passes are not fetched. */
const settleMs = 60;

/**
 * The pane that shows one span.
 * @param {Context} context
 * @param {Api.Trace} trace
 */
export function spanDetail({ space, id, params, signal }, trace) {
  const notes = notesOf(trace);
  const title = h("div.detail-title");
  const body = h("div.detail-body", { tabindex: 0 });
  const search = finder("Search this span", body, params.get("find") ?? "", (find) => remember({ find }));
  const nextSpan = latestOnly(signal);

  /** @param {Api.SpanRow} row */
  async function show(row) {
    const { spanId, kind, name } = row;
    const current = nextSpan();
    fill(title, kindBadge(kind), h("h2", { title: name }, name));
    fill(body, loading());
    try {
      await sleep(settleMs);
      current.throwIfAborted();
      remember({ span: spanId });
      /** @type {Api.Span | undefined} */
      const span = (await request({ query: spanQuery, variables: { space, id, spanId } }, current)).space.trace?.span;
      if (!span) return fill(body, empty("This span is gone", "It was deleted after the trace was loaded."));
      const own = notes.filter(({ spanIds }) => spanIds.includes(spanId));
      const content = contentSections(span, spanId === trace.root.spanId ? trace : null, search.refresh);
      fill(body, pills(span), notices(span, own), content, records(span));
      search.refresh();
    } catch (error) {
      const retry = () => show(row);
      if (!current.aborted) fill(body, failure(error, retry));
    }
  }

  return { element: h("section.detail", { "aria-label": "Span" }, h("header", title, search.element), body), show };
}

/** @param {Api.Span} span */
function pills({ durationMs, selfTimeMs, startTime, endTime, totalUsage: usage, totalCost, modelCall: call, toolCall }) {
  /** @param {string} label @param {number} tokens */
  const part = (label, tokens) => tokens > 0 && pill(label, format.count(tokens));
  return h(
    "div.pills",
    pill("Latency", format.duration(durationMs)),
    selfTimeMs !== durationMs && pill("Self", format.duration(selfTimeMs), "The time in which none of its children ran"),
    pill("First token", format.duration(call?.timeToFirstTokenMs ?? null)),
    pill("Tokens", format.tokens(usage), "Counted on this span and all below it"),
    part("In", usage.inputTokens),
    part("Out", usage.outputTokens),
    part("Cache read", usage.cacheReadTokens),
    part("Cache write", usage.cacheWriteTokens),
    part("Reasoning", usage.reasoningTokens),
    costPill(totalCost),
    pill("Model", call?.model),
    pill("Provider", call?.provider),
    pill("Temperature", format.decimal(call?.temperature ?? null)),
    pill("Finish", call?.finishReasons.join(", ")),
    pill("Start", format.instant(startTime), startTime),
    pill("End", format.instant(endTime), endTime),
    pill("Tool", toolCall?.tool.name),
    pill("Description", toolCall?.description),
  );
}

/** @param {Api.Span} span @param {import("./insights.js").Note[]} notes */
const notices = ({ status, errorType, statusMessage }, notes) => [
  status === "ERROR" && h("p.notice.bad", h("b", errorType ?? "Error"), " ", statusMessage),
  notes.map(({ message, serious }) => h(serious ? "p.notice.warn" : "p.notice", format.sentence(message))),
];

/** @param {Api.Values} values */
function valueTable(values) {
  const keys = Object.keys(values).sort();
  return h(
    "dl.values",
    keys.map((key) => [h("dt", key), h("dd", format.text(values[key]))]),
  );
}

/** @param {string} title @param {number} count @param {Child} content */
const group = (title, count, content) => count > 0 && foldable([title, " ", h("span.total", format.count(count))], content);

/** Ids, attributes, events and links. @param {Api.Span} span */
function records({ traceId, spanId, parentSpanId, toolCall, service, attributes, resourceAttributes, events, links }) {
  const ids = Object.entries({
    Trace: traceId,
    Span: spanId,
    Parent: parentSpanId,
    "Tool call": toolCall?.callId,
    Service: service,
  });
  const eventList = events.map((event) =>
    foldable([event.name, " ", h("span.faint", format.instant(event.time))], valueTable(event.attributes)),
  );
  const linkList = links.map((link) =>
    h(
      "p",
      h("a", { href: linkTo("trace", { id: link.traceId, span: link.spanId }) }, h("code", `${link.traceId} / ${link.spanId}`)),
    ),
  );
  return h(
    "section",
    { "aria-label": "Ids and attributes" },
    h("header", h("h3", "Ids and attributes")),
    h(
      "div.stack",
      h(
        "dl.values.ids",
        ids.map(
          ([label, value]) => value && [h("dt", label), h("dd", value, copyButton(`the ${label.toLowerCase()} id`, value))],
        ),
      ),
      group("Attributes", Object.keys(attributes).length, valueTable(attributes)),
      group("Resource", Object.keys(resourceAttributes).length, valueTable(resourceAttributes)),
      group("Events", events.length, eventList),
      group("Links", links.length, linkList),
    ),
  );
}
