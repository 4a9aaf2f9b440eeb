// Explains why a view has nothing to show, and leads to what there is.
import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { agentsOnly } from "../lib/filter.js";
import { minute, plural, sentence } from "../lib/format.js";
import { between, dayMs, hourMs, rangeOf } from "../lib/range.js";
import { linkWith } from "../lib/route.js";
import { empty, load } from "./states.js";

const query = `query WhyEmpty($space: ID, $range: TimeRange) {
  unreadStreams { name advice }
  space(id: $space) {
    others: traces(range: $range, filter: {agentic: false}, first: 1) { totalCount }
    latest: traces(range: {from: "2000-01-01"}, first: 1) { nodes { startTime } }
  }
}`;

/** @param {URLSearchParams} params */
export const allTrafficLink = (params) =>
  agentsOnly(params) && h("a.button", { href: linkWith({ agentic: "0" }) }, "Include other traces");

/** @param {{name: string, advice: string}[]} streams */
const unread = (streams) =>
  streams.length > 0 &&
  h(
    "section.unread",
    { "aria-label": "Streams that are not read" },
    h("h3", "Elasticsearch has traces that this server does not read"),
    streams.map(({ name, advice }) => h("p", h("code", name), h("br"), sentence(advice))),
  );

/** For a range without traces. @param {Context} context */
export function emptyRange({ space, params, signal }) {
  return load(h("div"), signal, async () => {
    const { space: found, unreadStreams } = await request({ query, variables: { space, range: rangeOf(params) } }, signal);
    const [streams, others, [latest]] = [unread(unreadStreams), found.others.totalCount, found.latest.nodes];
    if (others > 0 && agentsOnly(params)) {
      const text = `It has ${plural(others, "trace")} in which no agent, model or tool was recognised.`;
      return empty("No agent traces in this time range", text, allTrafficLink(params), streams);
    }
    if (!latest)
      return empty("No traces yet", "Traces appear here once an agent sends them to this space over OpenTelemetry.", streams);
    const end = Date.parse(latest.startTime) + hourMs;
    const link = h("a.button.primary", { href: linkWith({ ...between(end - dayMs, end), at: null }) }, "Show the latest traces");
    return empty("No traces in this time range", `The latest one started on ${minute(latest.startTime)}.`, link, streams);
  });
}
