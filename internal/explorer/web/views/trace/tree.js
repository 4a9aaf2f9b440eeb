import { fill, h, onResize } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { spanLabel } from "../../ui/badges.js";
import { icon } from "../../ui/icons.js";
import { ancestors, visible } from "./outline.js";
import { timeline } from "./timeline.js";

/** @import { Item } from "./outline.js" */

const rowHeight = 30;
const spareRows = 8;
const maxIndent = 12;

/**
 * The spans as a tree beside a timeline. Only the rows in view are in the document.
 * @param {Item[]} items
 * @param {AbortSignal} signal
 * @param {(item: Item) => void} chosen
 */
export function spanTree(items, signal, chosen) {
  const scale = timeline(items.map(({ span }) => span));
  const canvas = h("div.tree-rows");
  const style = { "--row-height": `${rowHeight}px` };
  const viewport = h("div.tree", { role: "tree", "aria-label": "Spans", tabindex: 0, style, onscroll: paint, onkeydown }, canvas);
  /** @type {Item[]} */
  let shown = [];
  /** @type {Map<Item, HTMLElement>} */
  let painted = new Map();
  let selected = items[0];

  /** @param {Item} item @param {number} index */
  function row(item, index) {
    const { span, hasChildren, folded, matches } = item;
    const twisty = h("span.twisty", { onclick: hasChildren ? () => fold(item, !folded) : null }, hasChildren && icon("chevron"));
    const tokens = format.tokens(span.totalUsage, format.compact);
    return h(
      matches ? "div.span-row" : "div.span-row.context",
      {
        id: `span-${span.spanId}`,
        role: "treeitem",
        "aria-level": span.depth + 1,
        "aria-expanded": hasChildren ? !folded : null,
        "data-kind": span.status === "ERROR" ? "ERROR" : span.kind,
        style: { top: `${index * rowHeight}px`, "--depth": Math.min(span.depth, maxIndent) },
        onclick: () => select(item),
      },
      h("div.span-name", twisty, spanLabel(span)),
      h("span.number.faint.tokens", tokens !== format.none && tokens),
      h("span.number", format.duration(span.durationMs)),
      scale.bar(item),
    );
  }

  function paint() {
    const first = Math.max(Math.floor(viewport.scrollTop / rowHeight) - spareRows, 0);
    const inView = shown.slice(first, first + Math.ceil(viewport.clientHeight / rowHeight) + 2 * spareRows);
    const rows = new Map(inView.map((item, i) => [item, painted.get(item) ?? row(item, first + i)]));
    for (const [item, element] of painted) if (!rows.has(item)) element.remove();
    // Rows that stay are left in place, which spares their layout.
    let next = canvas.firstElementChild;
    for (const [item, element] of rows) {
      if (element === next) next = element.nextElementSibling;
      else canvas.insertBefore(element, next);
      element.ariaSelected = String(item === selected);
    }
    painted = rows;
    viewport.setAttribute("aria-activedescendant", rows.get(selected)?.id ?? "");
  }

  function refresh() {
    shown = visible(items);
    painted.clear();
    canvas.style.height = `${shown.length * rowHeight}px`;
    fill(canvas, shown.length === 0 && h("p.chart-empty", "No span matches"));
    paint();
  }

  /** @param {Item} item @param {boolean} folded */
  function fold(item, folded) {
    item.folded = folded;
    refresh();
  }

  function scrollToSelected() {
    const top = shown.indexOf(selected) * rowHeight;
    if (top >= 0) viewport.scrollTop = Math.min(Math.max(viewport.scrollTop, top + rowHeight - viewport.clientHeight), top);
    paint();
  }

  /** @param {Item | null | undefined} item */
  function select(item) {
    if (!item || item === selected) return;
    selected = item;
    scrollToSelected();
    chosen(item);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const page = Math.floor(viewport.clientHeight / rowHeight);
    const by = (/** @type {number} */ rows) =>
      select(shown[Math.min(Math.max(shown.indexOf(selected) + rows, 0), shown.length - 1)]);
    const action = {
      ArrowDown: () => by(1),
      ArrowUp: () => by(-1),
      PageDown: () => by(page),
      PageUp: () => by(-page),
      Home: () => select(shown[0]),
      End: () => select(shown.at(-1)),
      ArrowRight: () => selected.hasChildren && (selected.folded ? fold(selected, false) : by(1)),
      ArrowLeft: () => (selected.hasChildren && !selected.folded ? fold(selected, true) : select(selected.parent)),
    }[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  let laidOut = false;
  onResize(viewport, signal, () => {
    if (laidOut) paint();
    else scrollToSelected();
    laidOut = viewport.clientHeight > 0;
  });
  const head = h(
    "div.tree-head",
    { "aria-hidden": true },
    h("span", "Span"),
    h("span.number.tokens", "Tokens"),
    h("span.number", "Time"),
    scale.axis(),
  );
  return {
    element: [head, viewport],
    refresh,
    /** Selects an item, unfolding what hides it. @param {Item} item */
    reveal(item) {
      for (const above of ancestors(item)) above.folded = false;
      selected = item;
      refresh();
      scrollToSelected();
      chosen(item);
    },
    /** The top stays open, or one row would be all that is left. @param {boolean} folded */
    foldAll(folded) {
      for (const item of items) item.folded = folded && item.hasChildren && item.span.depth > 0;
      refresh();
    },
  };
}
