import { fill, h, latestOnly, sleep } from "../../lib/dom.js";
import { errorClass, errorMessage } from "../../lib/failure.js";
import * as format from "../../lib/format.js";
import { linkTo, remember } from "../../lib/route.js";
import { costPill, kindBadge, pill, spanName } from "../../ui/badges.js";
import { copyButton } from "../../ui/controls.js";
import { finder } from "../../ui/finder.js";
import { scoreList } from "../../ui/scores.js";
import { empty, failure, loading } from "../../ui/states.js";
import { contentSections, foldable } from "./content.js";
import { causeOf } from "./insights.js";
import { fetchSpan } from "./queries.js";
import { requestedArguments } from "./request.js";

/** While an arrow key is held, the spans that it passes are not fetched. */
const settleMs = 60;

/**
 * The pane that shows one span.
 * @param {Context} context
 * @param {Api.Trace} trace
 * @param {import("./insights.js").Note[]} notes
 * @param {Map<string, import("./outline.js").Item>} items
 */
export function spanDetail(context, trace, notes, items) {
  const { params, signal } = context;
  const title = h("div.detail-title");
  const body = h("div.detail-body", { tabindex: 0 });
  const search = finder("Search this span", body, params.get("find") ?? "", (find) => remember({ find }));
  const nextSpan = latestOnly(signal);

  /** @param {Api.SpanRow} row */
  async function show(row) {
    const { spanId, kind, name } = row;
    const current = nextSpan();
    fill(title, kindBadge(kind), h("h2", { title: name }, spanName(name, kind)));
    fill(body, loading());
    try {
      await sleep(settleMs);
      current.throwIfAborted();
      remember({ span: spanId });
      const span = await fetchSpan(context, spanId, current);
      if (!span) return fill(body, empty("This span is gone", "It was deleted after the trace was loaded."));
      const requested = await requestedArguments(context, span, items, current);
      const own = notes.filter(({ spanIds, tone }) => tone !== "bad" && spanIds.includes(spanId));
      fill(
        body,
        span.status === "ERROR" && errorNotice(span, causeOf(span, trace.failures.nodes, items)),
        pills(span),
        own.map(({ message, tone }) => h("p.notice", { class: tone && `notice ${tone}` }, format.sentence(message))),
        scoreList(trace.scores.filter((score) => score.span?.spanId === spanId)),
        contentSections(span, { rootOf: spanId === trace.root.spanId ? trace : null, requested, changed: search.refresh }),
        records(span),
      );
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

/** @param {Api.Failure} span @param {Api.Failure} cause */
export function errorNotice(span, cause = span) {
  const [message, type] = [errorMessage(cause), errorClass(span)];
  const about = [message && type !== "Error" && type, cause !== span && `From ${cause.name}, below this span`].filter(Boolean);
  return h("p.notice.bad.error", h("b", message || type), about.length > 0 && h("span", about.join(". ")));
}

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
