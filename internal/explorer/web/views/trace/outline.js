// Which spans of a trace are shown, given what is folded and filtered. Nothing here recurses, so depth is no limit.

/**
 * @typedef {object} Item
 * @property {Api.SpanRow} span
 * @property {Item | null} parent
 * @property {boolean} hasChildren
 * @property {boolean} folded
 * @property {boolean} matches
 * @property {Api.Trace["criticalPath"]} critical Its stretches of the critical path.
 */

/**
 * @param {Api.SpanRow[]} spans In tree order.
 * @param {Api.Trace["criticalPath"]} path
 * @returns {Map<string, Item>} By span id, in the same order.
 */
export function outline(spans, path) {
  /** @type {Map<string, Item>} */
  const items = new Map();
  /** @type {Item[]} */
  const latestAtDepth = [];
  for (const span of spans) {
    const parent = latestAtDepth[span.depth - 1] ?? null;
    if (parent) parent.hasChildren = true;
    latestAtDepth[span.depth] = { span, parent, hasChildren: false, folded: false, matches: true, critical: [] };
    items.set(span.spanId, latestAtDepth[span.depth]);
  }
  for (const step of path) items.get(step.span.spanId)?.critical.push(step);
  return items;
}

/**
 * Marks the items that match, unfolds what hides them, and gives their number.
 * @param {Iterable<Item>} items
 * @param {string} text
 * @param {string} only A kind, ERROR or CRITICAL.
 */
export function match(items, text, only) {
  const wanted = text.toLowerCase();
  let matches = 0;
  for (const item of items) {
    const { name, spanId, kind, status } = item.span;
    const chosen = !only || only === kind || only === status || (only === "CRITICAL" && item.critical.length > 0);
    item.matches = chosen && (name.toLowerCase().includes(wanted) || spanId === wanted);
    item.folded = false;
    if (item.matches) matches++;
  }
  return matches;
}

/** The matching items and those above them, less what is folded away. @param {Item[]} items */
export function visible(items) {
  /** @type {Set<Item | null>} */
  const kept = new Set();
  for (const item of items.toReversed()) if (item.matches || kept.has(item)) kept.add(item).add(item.parent);
  let foldedAt = Infinity;
  return items.filter((item) => {
    if (item.span.depth > foldedAt) return false;
    foldedAt = item.folded ? item.span.depth : Infinity;
    return kept.has(item);
  });
}

/** The items above one, the nearest first. @param {Item | undefined} item */
export function ancestors(item) {
  const found = [];
  for (let above = item?.parent; above; above = above.parent) found.push(above);
  return found;
}
