// Who calls an agent, and whom it calls.
import { h, svg } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { measures } from "../../lib/measures.js";
import { linkTo } from "../../lib/route.js";
import { kindBadge } from "../../ui/badges.js";
import { linked, namedGroups, panel } from "../../ui/figures/panels.js";

/** @import { Counted, Part } from "../../ui/figures/panels.js" */

/** @typedef {{kind: Api.Kind, stats: Api.Stats, element: HTMLElement}} Neighbour */

/** Of each kind. */
const maxNeighbours = 10;

const widestLine = 10;

/**
 * A line from each row to the middle of the other side, wider with more calls.
 * @param {Neighbour[]} neighbours
 * @param {number} most
 * @param {boolean} inward
 */
function lines(neighbours, most, inward) {
  const rows = neighbours.length;
  const paths = neighbours.map(({ kind, stats }, i) => {
    const [from, to] = inward ? [i + 0.5, rows / 2] : [rows / 2, i + 0.5];
    const width = 1 + ((widestLine - 1) * stats.count) / most;
    return svg("path", { d: `M0 ${from}C1 ${from} 1 ${to} 2 ${to}`, "stroke-width": width, "data-kind": kind });
  });
  return svg("svg", { viewBox: `0 0 2 ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" }, ...paths);
}

/** @param {string} agent @returns {Part} */
export const callGraph = (agent) => (questions) => {
  /** @param {Counted} of @param {"agent" | "caller" | "model" | "tool"} by */
  function ask(of, by) {
    const answer = questions.ask(`${by}s`, { of, by, first: maxNeighbours, rows: "count errorCount" });
    const kind = /** @type {Api.Kind} */ (of.step.toUpperCase());
    const neighbours = () =>
      namedGroups(answer(), by).map(({ id, label, stats }) => {
        /** @param {import("../../lib/measures.js").Measure} measure */
        const calls = (measure) => linked(measure, stats, { ...of, [by]: id }, answer().to);
        const element = h(
          "li",
          kindBadge(kind),
          h("a.row-link", { href: linkTo(of.step, { id }), title: label }, label),
          stats.errorCount > 0 && h("span.number.bad-text", calls(measures.failed), " failed"),
          h("span.number", calls(measures.count)),
        );
        return { kind, stats, element };
      });
    return { answer, neighbours };
  }

  const above = ask({ step: "agent", agent }, "caller");
  const below = [
    ask({ step: "agent", caller: agent }, "agent"),
    ask({ step: "tool", agent }, "tool"),
    ask({ step: "model", agent }, "model"),
  ];
  return () => {
    const [callers, callees] = [above.neighbours(), below.flatMap(({ neighbours }) => neighbours())];
    const most = Math.max(...[...callers, ...callees].map(({ stats }) => stats.count));
    /** @param {string} label @param {Neighbour[]} neighbours @param {boolean} inward */
    function side(label, neighbours, inward) {
      const parts = [
        h(
          "ul",
          { "aria-label": label },
          neighbours.map(({ element }) => element),
        ),
        h("div.lines", lines(neighbours, most, inward)),
      ];
      return neighbours.length > 0 && h("div.side", { "data-label": label }, inward ? parts : parts.reverse());
    }
    const self = h("div.self", kindBadge("AGENT"), "This agent");
    return panel(
      callers.length > 0 ? "Who calls it, and whom it calls" : "Whom it calls",
      null,
      h("div.call-graph", side("Called by", callers, true), self, side("Calls", callees, false)),
      callees.length === 0 && h("p.faint", "It called nothing in this range."),
      [above, ...below].some(({ answer }) => answer().truncated) &&
        h("p.faint", `Only the ${format.count(maxNeighbours)} most frequent of each kind are drawn.`),
    );
  };
};
