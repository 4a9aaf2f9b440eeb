// Names the extremes, which need not be among the busiest.
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { gap, measures, written } from "../../lib/measures.js";
import { linkTo } from "../../lib/route.js";
import { figure, linked, namedGroups } from "../../ui/figures/panels.js";

/** @import { Part, Split } from "../../ui/figures/panels.js" */

/**
 * @typedef {object} Top
 * @property {string} id
 * @property {Api.Stats} stats
 * @property {Child} link To its page.
 * @property {Api.Metrics} metrics
 */

/**
 * Gives a function that has the group with the most of a measure, if any has some.
 * @param {import("../../lib/questions.js").Questions} questions
 * @param {string} title
 * @param {Split} split
 * @returns {() => Top | undefined}
 */
function askTop(questions, title, { of, by, measure }) {
  const rows = `count errorCount ${measure.select}`;
  // One of the two may be the group of no name.
  const answer = questions.ask(title, { of, by, order: measure.order, first: 2, rows, total: rows });
  return () => {
    const top = namedGroups(answer(), by).find(({ stats }) => measure.value(stats));
    return (
      top && {
        ...top,
        metrics: answer(),
        link: h("a.counted", { href: linkTo(by, { id: top.id }), title: top.label }, top.label),
      }
    );
  };
}

/** A call of unknown cost might have made another the costliest. @param {Top} top */
function spending({ stats, metrics: { total } }) {
  const unknown = gap(measures.cost, total.cost.unpricedCalls);
  const share = format.percent((stats.cost.usd ?? 0) / (total.cost.usd ?? 1));
  return [
    `${written(measures.cost, stats)}, ${share} of ${unknown ? "the known cost" : "all"}`,
    unknown && `Leaves out ${unknown}`,
  ];
}

/** @param {Top} top */
const failures = ({ id, stats, metrics }) => [
  linked(measures.failed, stats, { step: "tool", tool: id }, metrics.to),
  ` of ${format.plural(stats.count, "call")} failed`,
];

/** @type {Part} */
export function standouts(questions) {
  /** @param {string} title @param {Split} split @param {string} absent @param {(top: Top) => Child[]} notes */
  function standout(title, split, absent, notes) {
    const answer = askTop(questions, title, split);
    return () => {
      const top = answer();
      return top ? figure(title, top.link, ...notes(top)) : figure(title, format.none, absent);
    };
  }

  const [usage, tools] = [{ step: "usage" }, { step: "tool" }];
  const worstRate = askTop(questions, "highest error rate", { of: tools, by: "tool", measure: measures.errorRate });
  const cards = [
    standout("Costliest model", { of: usage, by: "model", measure: measures.cost }, "No model has a known cost", spending),
    standout("Costliest agent", { of: usage, by: "agent", measure: measures.cost }, "No agent has a known cost", spending),
    standout("Slowest agent", { of: { step: "agent" }, by: "agent", measure: measures.mean }, "No agent ran", ({ stats }) => [
      `${written(measures.mean, stats)} on average, over ${format.plural(stats.count, "run")}`,
    ]),
    standout("Most failing tool", { of: tools, by: "tool", measure: measures.failed }, "No tool failed", (top) => {
      const worst = worstRate();
      return [failures(top), worst && worst.id !== top.id && ["By rate ", worst.link, ": ", failures(worst)]];
    }),
  ];
  return () =>
    h(
      "dl.figures.card.standouts",
      cards.map((card) => card()),
    );
}
