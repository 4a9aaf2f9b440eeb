import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { searchBox } from "./controls.js";

const maxMarks = 1000;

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
  /** @type {HTMLElement[]} */
  let marks = [];
  let current = 0;

  /** @param {number} index */
  function visit(index) {
    marks[current]?.classList.remove("current");
    current = (index + marks.length) % marks.length || 0;
    const total = count(marks.length) + (marks.length === maxMarks ? "+" : "");
    tally.textContent = text && (marks.length > 0 ? `${current + 1} of ${total}` : "No matches");
    const mark = marks[current];
    if (!mark) return;
    for (let fold = mark.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) fold.open = true;
    mark.classList.add("current");
    mark.scrollIntoView({ block: "nearest" });
  }

  function refresh() {
    for (const mark of marks) mark.replaceWith(mark.textContent);
    within.normalize();
    marks = text ? markAll(within, text) : [];
    visit(0);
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

/** @param {HTMLElement} within @param {string} text */
function markAll(within, text) {
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "iu");
  const walker = document.createTreeWalker(within, NodeFilter.SHOW_TEXT);
  const marks = [];
  while (marks.length < maxMarks && walker.nextNode()) {
    const node = /** @type {Text} */ (walker.currentNode);
    const match = pattern.exec(node.data);
    if (!match || node.parentElement?.closest("button, h3")) continue;
    const found = node.splitText(match.index);
    found.splitText(match[0].length);
    const mark = h("mark");
    found.replaceWith(mark);
    mark.append(found);
    marks.push(mark);
    walker.currentNode = found;
  }
  return marks;
}
