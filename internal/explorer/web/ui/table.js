import { fill, h, latestOnly } from "../lib/dom.js";
import { change } from "../lib/route.js";
import { failure, loading, messageOf } from "./states.js";

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => Child} cell The first link of a row is where a click on the row leads.
 * @property {string} [width]
 * @property {number} [least] Its least width in pixels, if it has no fixed one.
 * @property {boolean} [numeric]
 * @property {string} [sort] The value of the parameter that sorts by it.
 * @property {boolean} [ascending] Whether it is first sorted from the least.
 */

/** The address's order, as the API takes it. @param {URLSearchParams} params */
export const orderOf = (params, usual = "START_TIME") => ({
  by: params.get("sort") ?? usual,
  direction: params.has("ascending") ? "ASC" : "DESC",
});

/**
 * A table that loads the next page when its end comes into view.
 * @template T
 * @param {Context} context
 * @param {object} options
 * @param {string} options.label
 * @param {Column<T>[]} options.columns
 * @param {(item: T) => string} options.idOf
 * @param {(after: string | null, signal: AbortSignal) => Promise<Api.Page<T>>} options.fetchPage
 * @param {(total: number) => void} options.counted
 * @param {(rows: number, hasMore: boolean) => void} [options.found] Gets the size of a first page that is not counted.
 * @param {() => Child} options.whenEmpty
 * @param {ReturnType<typeof orderOf>} options.order
 */
export function endlessTable({ signal }, { label, columns, idOf, fetchPage, counted, found, whenEmpty, order }) {
  const body = h("tbody", { onclick: openRow, onkeydown: moveFocus });
  const end = h("div.table-end", loading());
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((column) => heading(column, order)),
    ),
  );
  const least = columns.reduce((sum, { width, least = 120 }) => sum + (width?.endsWith("px") ? parseInt(width) : least), 0);
  const table = h("table.list", { "aria-label": label, style: { "--least": `${least}px` } }, head, body);
  const element = h("div.table-scroll", table, end);
  /** In the order shown. @type {{item: T, row: HTMLElement}[]} */
  let entries = [];
  /** @type {Map<string, (typeof entries)[number]>} */
  const byId = new Map();
  /** @type {string | null} */
  let cursor = null;
  let hasFirstPage = false;
  /** @type {((trouble: string) => void) | undefined} */
  let toldOfFirstPage;

  const nextRequest = latestOnly(signal);
  const nearEnd = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && loadPage(cursor), {
    root: element,
    rootMargin: "400px",
  });
  signal.addEventListener("abort", () => nearEnd.disconnect());

  /** @param {T} item */
  const cells = (item) =>
    columns.map(({ title, cell, numeric }) => h(numeric ? "td.number" : "td", { "data-label": title }, cell(item)));

  /** @param {(typeof entries)[number]} entry */
  const takeOut = (entry) => entries.splice(entries.indexOf(entry), 1);

  /**
   * Adds or updates an item, ahead of another or at the end.
   * @param {T} item
   * @param {(typeof entries)[number]} [next]
   */
  function put(item, next) {
    const known = byId.get(idOf(item));
    const entry = known ?? { item, row: h("tr") };
    const focused = entry.row.contains(document.activeElement);
    if (known) takeOut(known);
    entries.splice(next ? entries.indexOf(next) : entries.length, 0, entry);
    if (!known || entry.row.nextSibling !== (next?.row ?? null)) body.insertBefore(entry.row, next?.row ?? null);
    byId.set(idOf(item), Object.assign(entry, { item }));
    fill(entry.row, cells(item));
    if (focused) entry.row.querySelector("a")?.focus({ preventScroll: true });
    return entry.row;
  }

  /** @param {string} id */
  function remove(id) {
    const entry = byId.get(id);
    if (!hasFirstPage || !entry) return;
    entry.row.remove();
    takeOut(entry);
    byId.delete(id);
    if (entries.length === 0 && !cursor) fill(end, whenEmpty());
  }

  /** Without a cursor, the page replaces all rows. @param {string | null} after */
  async function loadPage(after) {
    const request = nextRequest();
    if (!after) hasFirstPage = false;
    nearEnd.disconnect();
    fill(end, loading());
    try {
      const { nodes, totalCount, pageInfo } = await fetchPage(after, request);
      if (!after) {
        entries = [];
        byId.clear();
        fill(body);
        if (totalCount !== undefined) counted(totalCount);
        hasFirstPage = true;
        toldOfFirstPage?.("");
      }
      for (const item of nodes) put(item);
      cursor = pageInfo.hasNextPage ? pageInfo.endCursor : null;
      if (!after) found?.(entries.length, Boolean(cursor));
      fill(end, entries.length === 0 && whenEmpty());
      if (cursor) nearEnd.observe(end);
    } catch (error) {
      if (request.aborted) return;
      if (!after) toldOfFirstPage?.(messageOf(error));
      fill(
        end,
        failure(error, () => loadPage(after)),
      );
    }
  }

  return {
    element,
    reload: () => loadPage(null),
    hasMore: () => Boolean(cursor),
    isLoaded: () => hasFirstPage,
    /** @param {(trouble: string) => void} listener Gets why the first page failed, or "" once it is there. */
    onFirstPage: (listener) => void (toldOfFirstPage = listener),
    ids: () => [...byId.keys()],
    /** @param {T} item */
    has: (item) => byId.has(idOf(item)),
    /**
     * Shows an item ahead of the first that it precedes, unless it belongs on a page still to come.
     * Without a first page it would pass for the whole list, and hide why that page failed.
     * @param {T} item
     * @param {(a: T, b: T) => number} compare The list's order.
     */
    insert(item, compare) {
      if (!hasFirstPage) return;
      const known = byId.get(idOf(item));
      const stays = known && compare(item, known.item) === 0;
      const next = stays
        ? entries[entries.indexOf(known) + 1]
        : entries.find((entry) => entry !== known && compare(item, entry.item) < 0);
      if (!stays && !next && cursor) return remove(idOf(item));
      if (entries.length === 0) fill(end);
      const row = put(item, next);
      if (!known) row.classList.add("arrived");
    },
    remove,
  };
}

/** @template T @param {Column<T>} column @param {ReturnType<typeof orderOf>} order */
function heading({ title, width = "auto", numeric, sort, ascending }, order) {
  const direction = sort === order.by ? (order.direction === "ASC" ? "ascending" : "descending") : null;
  const onclick = () => change({ sort, ascending: (direction ? direction === "descending" : ascending) ? "1" : null });
  const label = sort ? h("button", { type: "button", name: `Sort by ${title}`, onclick }, title) : title;
  return h(numeric ? "th.number" : "th", { scope: "col", style: { "--width": width }, "aria-sort": direction }, label);
}

/** @param {MouseEvent & {target: Element}} event */
function openRow({ target, ctrlKey, metaKey }) {
  const link = target.closest("tr")?.querySelector("a");
  if (!link || target.closest("a, button") || getSelection()?.toString()) return;
  if (ctrlKey || metaKey) open(link.href);
  else link.click();
}

/** @param {KeyboardEvent & {target: Element}} event */
function moveFocus(event) {
  const row = event.target.closest("tr");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("a")?.focus();
}
