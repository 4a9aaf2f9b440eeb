import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { attempt } from "./states.js";

/**
 * Gives the function that shows how many rows a search has found. To count them all reads every text in the range, so that waits
 * for a click.
 * @param {HTMLElement} total
 * @param {() => Promise<number>} countAll
 * @returns {(rows: number, hasMore: boolean) => void}
 */
export const searchTotal = (total, countAll) => (rows, hasMore) => {
  const offer = h("button", { type: "button", title: "Count all matches", onclick: count }, `${format.count(rows)}+`);
  async function count() {
    offer.disabled = true;
    await attempt("The matches could not be counted.", async () => offer.replaceWith(format.count(await countAll())));
    offer.disabled = false;
  }
  fill(total, hasMore ? offer : format.count(rows));
};
