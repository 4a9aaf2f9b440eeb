// The columns that the lists of traces and of conversations share.
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { costText } from "./badges.js";

/** @import { Column } from "./table.js" */

/** @type {Column<{startTime: string}>} */
export const timeColumn = {
  title: "Time",
  width: "156px",
  sort: "START_TIME",
  cell: ({ startTime }) => h("time", { title: startTime }, format.second(startTime)),
};

/** @type {Column<{usage: Api.Tokens, cost: Api.Cost}>[]} */
export const spendColumns = [
  { title: "Tokens", width: "96px", numeric: true, sort: "TOTAL_TOKENS", cell: ({ usage }) => format.tokens(usage) },
  { title: "Cost", width: "112px", numeric: true, sort: "COST", cell: ({ cost }) => costText(cost) },
];
