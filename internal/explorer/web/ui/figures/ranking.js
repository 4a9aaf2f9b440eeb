// The groups with the most of a measure, each leading to its traces.
import { extent, h, onFirstSight } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { bounded, gap, measures, selection, unknownCalls, written } from "../../lib/measures.js";
import { questions } from "../../lib/questions.js";
import { linkTo, linkToCounted } from "../../lib/route.js";
import { linked, namedGroups, panel } from "./panels.js";
import { otherThan, remainder } from "./series.js";

/** @import { Question } from "../../lib/questions.js" */
/** @import { Part, Split } from "./panels.js" */

const maxRanked = 8;

/** The dimensions that have a table of their own. */
const tabled = ["agent", "model", "tool", "user"];

/** @param {Split} split */
function tableLink({ of, by, measure }) {
  if (!tabled.includes(by) || Object.keys(of).some((name) => name !== "step")) return null;
  // A table is sorted by its count unless it is told otherwise.
  const sort = of.step?.startsWith("failed") ? measures.failed.column : measure === measures.count ? null : measure.column;
  return h("a.text-link", { href: linkTo(`${by}s`, { sort }) }, `All ${by}s`);
}

/** What the named groups leave of the total. @param {Split} split @param {Api.Metrics} metrics @param {ReturnType<typeof namedGroups>} top */
function otherLine({ of, by, measure }, { total, to }, top) {
  const [ids, parts] = [top.map(({ id }) => id), top.map(({ stats }) => stats)];
  /** @param {(stats: Api.Stats) => number | null} value */
  const left = (value) => remainder(value(total), parts.map(value));
  if (!measure.adds || !left(measures.count.value)) return null;
  const sum = bounded(measure, left(measure.value), left((stats) => unknownCalls(measure, stats)) ?? 0);
  const href = linkToCounted({ ...of, ...otherThan(by, ids) }, to);
  return h("li.other", h("a.ranked", { href }, "Other"), h("span.number", sum));
}

/**
 * Says how many traces each line leads to. That takes longer than all other figures together, so it waits
 * until the list is in view.
 * @param {Context} context
 * @param {HTMLElement} list
 * @param {Question & Split} question
 * @param {Api.Metrics} metrics
 * @param {Map<string | null, HTMLElement>} cells By group, and for the total.
 */
function countTraces(context, list, question, { from, to }, cells) {
  async function count() {
    const asked = questions(context, "TracesOfGroups", { from, to });
    const answer = asked.ask("groups", { ...question, rows: "traceCount", total: "traceCount" });
    await asked.send();
    for (const { id, stats } of [...namedGroups(answer(), question.by), { id: null, stats: answer().total }]) {
      cells.get(id)?.append(format.plural(stats.traceCount, "trace"));
    }
  }
  // A failure is not shown, since the list that a line opens has the number too.
  onFirstSight(list, context.signal, () => count().catch(() => {}));
}

/** @param {string} title @param {Split} split @returns {Part} */
export const ranking = (title, split) => (asked) => {
  const { of, by, measure } = split;
  const rows = selection([measures.count, measures.failed, measure]);
  // One of the groups may be that of no name.
  const question = { ...split, order: measure.order, first: maxRanked + 1, rows, total: rows };
  const answer = asked.ask(title, question);
  const showsFailed = measure === measures.count && ["agent", "model", "tool"].includes(of.step);
  return () => {
    const { total, truncated, to } = answer();
    if (total.count === 0) return panel(title, null, h("p.chart-empty", "None in this range"));
    const named = namedGroups(answer(), by);
    const top = named.slice(0, maxRanked);
    const most = Math.max(...top.map(({ stats }) => measure.value(stats) ?? 0));
    /** @type {Map<string | null, HTMLElement>} */
    const traceCells = new Map();

    /** @param {{id: string | null, label: string, stats: Api.Stats}} group Without an id for the total. */
    function line({ id, label, stats }) {
      const [counted, size] = id === null ? [of, 0] : [{ ...of, [by]: id }, (measure.value(stats) ?? 0) / most];
      const failed = showsFailed && stats.errorCount > 0 && [linked(measures.failed, stats, counted, to), " failed"];
      traceCells.set(id, h("span.number.traces"));
      return [
        h("a.ranked", { href: linkToCounted(counted, to), title: label, style: { "--size": extent(size) } }, label),
        traceCells.get(id),
        h("span.number.bad-text", failed),
        h("span.number", { title: gap(measure, unknownCalls(measure, stats)) || null }, written(measure, stats)),
      ];
    }

    const lines = top.map((group) => h("li", line(group)));
    const sum = h("li.sum", line({ id: null, label: measure.adds ? "Total" : "All", stats: total }));
    const list = h("ol.ranking", lines, otherLine(split, answer(), top), sum);
    countTraces(asked.context, list, question, answer(), traceCells);
    const isCut = truncated || named.length > top.length;
    return panel(title, tableLink(split), list, isCut && h("p.faint", `Only the top ${top.length} are named.`));
  };
};
