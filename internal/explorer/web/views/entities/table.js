// The table of agents, models, tools or users.
import { csv } from "../../lib/csv.js";
import { dimensions } from "../../lib/dimensions.js";
import { fill, h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { cellsOf, gap, meanScore, unknownCalls } from "../../lib/measures.js";
import { scoreNames } from "../../lib/names.js";
import { linkTo } from "../../lib/route.js";
import { csvButton } from "../../ui/export.js";
import { linked } from "../../ui/figures/panels.js";
import { pageHeader, queryLink } from "../../ui/page.js";
import { rangePicker, trafficToggle } from "../../ui/range.js";
import { summary } from "../../ui/scores.js";
import { empty, load } from "../../ui/states.js";
import { endlessTable, orderOf } from "../../ui/table.js";
import { rowSource } from "./rows.js";

/** @import { Measure } from "../../lib/measures.js" */
/** @import { Kind } from "./kinds.js" */
/** @import { Row } from "./rows.js" */
/** @typedef {import("../../ui/table.js").Column<Row>} Column */

/** @param {Kind} kind @returns {Column} */
const nameColumn = ({ name }) => ({
  title: dimensions[name].label,
  least: 190,
  sort: "name",
  ascending: true,
  cell: ({ id, label }) => h("a.row-link", { href: linkTo(name, { id }), title: label }, label),
});

/** @param {Measure} measure @param {Column["cell"]} cell @returns {Column} */
const measureColumn = ({ title, column, unknown }, cell) => ({
  title,
  // A heading breaks between its words.
  width: `${Math.min(Math.max(...title.split(" ").map((word) => word.length * 6.5 + 30), unknown ? 104 : 76), 160)}px`,
  numeric: true,
  sort: column,
  cell,
});

/** @param {Kind} kind @param {Measure} measure */
const figureColumn = ({ name, counted }, measure) =>
  measureColumn(measure, ({ id, stats, until }) =>
    h(
      "span",
      { title: gap(measure, unknownCalls(measure, stats)) || null },
      linked(measure, stats, { ...counted, [name]: id }, until),
    ),
  );

/** Nothing if none of the rows has the score. @param {Measure} score @param {number} index @param {Row[]} rows */
function scoreColumn(score, index, rows) {
  if (!rows.some(({ stats }) => stats[`score${index}`]?.count)) return [];
  return measureColumn(score, ({ stats }) => {
    const given = stats[`score${index}`];
    return given?.count ? h("span", { title: `Of ${format.plural(given.count, "score")}` }, summary(given)) : format.none;
  });
}

/** @param {Kind} kind @param {Measure[]} scores @param {Row} row */
const record = ({ name, columns }, scores, { id, label, stats }) =>
  Object.assign({ [name]: label, key: id }, ...[...columns, ...scores].map((measure) => cellsOf(measure, stats)));

/** @param {Kind} kind @returns {(context: Context) => Child} */
export const entityTable = (kind) => (context) => {
  const { params, signal } = context;
  const [total, actions] = [h("span.total"), h("span.actions")];
  return [
    pageHeader([h("h1", kind.title), total], !kind.counted.step && trafficToggle(params), rangePicker(params), actions),
    load(h("div.page-fill"), signal, async () => {
      const scores = (await scoreNames(context)).map(meanScore);
      const order = orderOf(params, kind.columns[0].column);
      const by = [...kind.columns, ...scores].find(({ column }) => column === order.by);
      const source = rowSource(context, kind, scores, { ...order, by });
      const first = await source.fetchPage(null, signal);
      total.textContent = format.count(first.totalCount);
      if (first.totalCount === 0) return empty(`No ${kind.name}s in this time range`, "Try a longer one.");
      const file = async () => csv((await source.all()).map((row) => record(kind, scores, row)));
      fill(actions, csvButton(context, `${kind.name}s`, file), queryLink(source.operation));
      const table = endlessTable(context, {
        label: kind.title,
        order,
        columns: [
          nameColumn(kind),
          ...kind.columns.map((measure) => figureColumn(kind, measure)),
          ...scores.flatMap((score, i) => scoreColumn(score, i, first.nodes)),
        ],
        idOf: ({ id }) => id,
        fetchPage: async (after, request) => (after ? source.fetchPage(after, request) : first),
        counted() {},
        whenEmpty: () => null,
      });
      table.element.classList.add("dense");
      await table.reload();
      return table.element;
    }),
  ];
};
