import { fill, h, latestOnly } from "../lib/dom.js";
import { change, go } from "../lib/route.js";
import { failure, loading } from "./states.js";

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => Child} cell The first link of a row is where a click on the row leads.
 * @property {string} [width]
 * @property {boolean} [numeric]
 * @property {string} [sort] The OrderField that sorts by it.
 */

/** How far newer rows may have pushed a row down while its list was not shown. */
const drift = 50;

/** The address's order, as the API takes it. @param {URLSearchParams} params */
export const orderOf = (params) => ({
  by: params.get("sort") ?? "START_TIME",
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
 * @param {() => Child} options.whenEmpty
 */
export function endlessTable({ params, signal }, { label, columns, idOf, fetchPage, counted, whenEmpty }) {
  const body = h("tbody", { onclick, onkeydown: moveFocus });
  const end = h("div.table-end", loading());
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((column) => heading(column, orderOf(params))),
    ),
  );
  const element = h("div.table-scroll", h("table.list", { "aria-label": label }, head, body), end);
  /** In the order shown. @type {{item: T, row: HTMLElement}[]} */
  let entries = [];
  /** @type {Map<string, (typeof entries)[number]>} */
  const byId = new Map();
  /** @type {string | null} */
  let cursor = null;
  let hasFirstPage = false;

  /**
   * The row by which the list was left, kept in the history so that Back returns to it.
   * @type {{id: string, index: number} | null}
   */
  let bookmark = history.state;
  history.replaceState(null, "");

  /** @param {MouseEvent & {target: Element}} event */
  function onclick(event) {
    const index = entries.findIndex(({ row }) => row.contains(event.target));
    if (index >= 0) history.replaceState({ id: idOf(entries[index].item), index }, "");
    openRow(event);
  }

  /** Focuses the bookmark's row, after loading more pages if it lay further down. */
  function resume() {
    if (!bookmark) return;
    const row = byId.get(bookmark.id)?.row;
    if (!row && cursor && entries.length <= bookmark.index + drift) return void loadPage(cursor);
    bookmark = null;
    row?.querySelector("a")?.focus();
  }

  const nextRequest = latestOnly(signal);
  const nearEnd = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && loadPage(cursor), {
    root: element,
    rootMargin: "400px",
  });
  signal.addEventListener("abort", () => nearEnd.disconnect());

  /** @param {T} item */
  const cells = (item) => columns.map(({ cell, numeric }) => h(numeric ? "td.number" : "td", cell(item)));

  /**
   * Adds an item at an index, or updates it where it is.
   * @param {T} item
   * @param {number} index
   */
  function put(item, index) {
    let entry = byId.get(idOf(item));
    if (!entry) {
      entry = { item, row: h("tr") };
      body.insertBefore(entry.row, entries[index]?.row ?? null);
      entries.splice(index, 0, entry);
      byId.set(idOf(item), entry);
    }
    const focused = entry.row.contains(document.activeElement);
    entry.item = item;
    fill(entry.row, cells(item));
    if (focused) entry.row.querySelector("a")?.focus();
    return entry.row;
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
        counted(totalCount);
        hasFirstPage = true;
      }
      for (const item of nodes) put(item, entries.length);
      cursor = pageInfo.hasNextPage ? pageInfo.endCursor : null;
      fill(end, entries.length === 0 && whenEmpty());
      if (cursor) nearEnd.observe(end);
      resume();
    } catch (error) {
      if (!request.aborted)
        fill(
          end,
          failure(error, () => loadPage(after)),
        );
    }
  }

  return {
    element,
    reload: () => loadPage(null),
    isLoaded: () => hasFirstPage,
    ids: () => [...byId.keys()],
    /** @param {T} item */
    has: (item) => byId.has(idOf(item)),
    /**
     * Shows an item ahead of the first that it precedes, unless it belongs on a page still to come.
     * Without a first page it would pass for the whole list, and hide why that page failed.
     * @param {T} item
     * @param {(other: T) => boolean} precedes
     */
    insert(item, precedes) {
      if (!hasFirstPage) return;
      const isNew = !byId.has(idOf(item));
      const index = entries.findIndex((entry) => precedes(entry.item));
      if (isNew && index < 0 && cursor) return;
      if (entries.length === 0) fill(end);
      const row = put(item, index < 0 ? entries.length : index);
      if (isNew) row.classList.add("arrived");
    },
    /** @param {string} id */
    remove(id) {
      const entry = byId.get(id);
      if (!hasFirstPage || !entry) return;
      entry.row.remove();
      entries.splice(entries.indexOf(entry), 1);
      byId.delete(id);
      if (entries.length === 0 && !cursor) fill(end, whenEmpty());
    },
  };
}

/** @template T @param {Column<T>} column @param {ReturnType<typeof orderOf>} order */
function heading({ title, width = "auto", numeric, sort }, order) {
  const direction = sort === order.by ? (order.direction === "ASC" ? "ascending" : "descending") : null;
  const onclick = () => change({ sort, ascending: direction === "descending" ? "1" : null });
  const label = sort ? h("button", { type: "button", name: `Sort by ${title}`, onclick }, title) : title;
  return h(numeric ? "th.number" : "th", { scope: "col", style: { width }, "aria-sort": direction }, label);
}

/** @param {MouseEvent & {target: Element}} event */
function openRow({ target, ctrlKey, metaKey }) {
  const link = target.closest("tr")?.querySelector("a");
  if (!link || target.closest("a, button") || getSelection()?.toString()) return;
  if (ctrlKey || metaKey) open(link.href);
  else go(link.hash);
}

/** @param {KeyboardEvent & {target: Element}} event */
function moveFocus(event) {
  const row = event.target.closest("tr");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("a")?.focus();
}
