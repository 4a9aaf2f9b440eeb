import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { searchBox } from "./controls.js";

const maxMatches = 1000;

/**
 * A search box that marks its text within an element. Enter goes to the next match, and Shift-Enter back.
 * Call refresh after the element's content changes.
 * @param {string} label
 * @param {HTMLElement} within
 * @param {string} text
 * @param {(text: string) => void} typed
 */
export function finder(label, within, text, typed) {
  const tally = h("span.tally", { role: "status" });
  /** The marks of each match. @type {HTMLElement[][]} */
  let matches = [];
  let current = 0;

  /** @param {number} index */
  function visit(index, scroll = true) {
    for (const mark of matches[current] ?? []) mark.classList.remove("current");
    current = (index + matches.length) % matches.length || 0;
    const total = count(matches.length) + (matches.length === maxMatches ? "+" : "");
    tally.textContent = text && (matches.length > 0 ? `${current + 1} of ${total}` : "No matches");
    const marks = matches[current];
    if (!marks) return;
    for (let fold = marks[0].closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) fold.open = true;
    for (const mark of marks) mark.classList.add("current");
    if (scroll) marks[0].scrollIntoView({ block: "nearest" });
  }

  function refresh(scroll = true) {
    for (const mark of matches.flat()) mark.replaceWith(mark.textContent);
    within.normalize();
    matches = text ? markAll(within, text) : [];
    visit(0, scroll);
  }

  const element = searchBox(label, text, {
    typed(value) {
      typed((text = value));
      refresh();
    },
    entered: (_, event) => visit(current + (event.shiftKey ? -1 : 1)),
  });
  element.append(tally);
  return { element, refresh };
}

/** The text nodes, grouped into what reads as one text: colouring cuts JSON into many. @param {HTMLElement} within */
function passages(within) {
  const walker = document.createTreeWalker(within, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(/** @type {Text} */ (walker.currentNode));
  const searched = nodes.filter((node) => !node.parentElement?.closest("button, h3"));
  return Map.groupBy(searched, (node) => node.parentElement?.closest("pre, .part-label, :has(> .operation)") ?? node).values();
}

/** @param {HTMLElement} within @param {string} text */
function markAll(within, text) {
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "giu");
  const matches = [];
  for (const nodes of passages(within)) {
    const mark = marker(nodes);
    const passage = nodes.map(({ data }) => data).join("");
    for (const match of passage.matchAll(pattern)) {
      matches.push(mark(match.index, match.index + match[0].length));
      if (matches.length === maxMatches) return matches;
    }
  }
  return matches;
}

/**
 * Gives a function that marks a stretch of the nodes' joined text, with a mark in each node. Stretches must come in order.
 * @param {Text[]} nodes
 */
function marker(nodes) {
  // What is left of the current node, and where that starts in the joined text.
  let [index, rest, offset] = [0, nodes[0], 0];
  /** @param {number} from @param {number} to */
  return (from, to) => {
    const marks = [];
    while (from < to) {
      while (offset + rest.length <= from) [offset, rest] = [offset + rest.length, nodes[++index]];
      const found = rest.splitText(from - offset);
      rest = found.splitText(Math.min(to - from, found.length));
      offset = from += found.length;
      const mark = h("mark");
      found.replaceWith(mark);
      mark.append(found);
      marks.push(mark);
    }
    return marks;
  };
}
