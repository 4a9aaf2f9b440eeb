import { request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { widened } from "../../lib/range.js";
import { go, linkTo } from "../../lib/route.js";
import { outcomeBadge } from "../../ui/badges.js";
import { button, field } from "../../ui/controls.js";
import { ask } from "../../ui/dialog.js";
import { load } from "../../ui/states.js";

const query = withFragments(`query SimilarTraces($space: ID, $range: TimeRange, $name: String!, $id: ID!) {
  space(id: $space) { traces(range: $range, filter: {name: [$name], not: {traceId: [$id]}}, first: 20) { nodes { ...TraceRow } } }
}`);

/** Asks for a second trace: by its id, or from those of the same name within a day. @param {Context} context @param {Api.TraceRow} trace */
export function diffButton({ space, signal }, { traceId: id, name, startTime }) {
  async function choose() {
    const input = h("input", {
      name: "other",
      required: true,
      pattern: String.raw`\s*[0-9a-fA-F]{32}\s*`,
      title: "32 hex digits",
    });
    /** @param {Api.TraceRow} trace */
    function option(trace) {
      const onclick = () => (input.value = trace.traceId);
      const about = [
        h("time", format.second(trace.startTime)),
        h("span.row-link", trace.input ?? trace.traceId),
        outcomeBadge(trace),
      ];
      return h("button", { value: "yes", onclick }, about, h("span.number", format.duration(trace.durationMs)));
    }
    const similar = load(h("div.choices"), signal, async () => {
      const variables = { space, id, name, range: widened({ from: startTime, to: startTime }) };
      const { nodes } = (await request({ query, variables }, signal)).space.traces;
      if (nodes.length === 0) return h("p.faint", "No other trace within a day has this name.");
      return [h("p.faint", "Or one of the same name, within a day:"), nodes.map(option)];
    });
    const values = await ask("Compare with another trace", field("Trace id", input), { action: "Compare", below: similar });
    if (values) go(linkTo("diff", { id, other: values.other.trim().toLowerCase() }));
  }
  return button("compare", "Compare", choose);
}
