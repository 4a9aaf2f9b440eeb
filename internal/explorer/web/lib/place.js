// Where the reader was in each view that was left, so that Back and the breadcrumb lead there again.

/**
 * @typedef {object} Place
 * @property {string} address
 * @property {string} space
 * @property {number} top
 * @property {number} left
 * @property {boolean[]} folds Whether each fold was open.
 * @property {Link} [link] The one that was followed last.
 *
 * @typedef {{target: string, index: number}} Link The index is among those with the same target.
 */

/** By entry of the history. @type {Map<number, Place>} */
const ofEntry = new Map();

/** The latest of each view. @type {Map<string, Place>} */
const ofView = new Map();

/** @type {{entry: number, view: string, space: string, main: HTMLElement, link?: Link} | null} */
let shown = null;

/** @type {Place | undefined} */
let wanted;

/** @param {HTMLElement} main */
const scrollerOf = (main) => main.querySelector(".page-body, .table-scroll");

/** A figure's link is made anew with a later moment. @param {HTMLAnchorElement} link */
const targetOf = ({ hash }) => hash.replace(/&at=[^&]*/, "");

/** @param {HTMLElement} main @param {string} target */
const linksTo = (main, target) => [...main.querySelectorAll("a")].filter((link) => targetOf(link) === target);

/** Call while the view that is left is still in the page. @param {string} address */
export function leavePlace(address) {
  if (!shown) return;
  const { entry, view, space, main, link } = shown;
  const { scrollTop: top = 0, scrollLeft: left = 0 } = scrollerOf(main) ?? {};
  const place = { address, space, top, left, link, folds: [...main.querySelectorAll("details")].map(({ open }) => open) };
  ofEntry.set(entry, place);
  ofView.set(view, place);
  shown = null;
}

export function forgetPlaces() {
  ofEntry.clear();
  ofView.clear();
  shown = null;
}

/** The attributes of a link to where a view was left, if it was. @param {string} view @param {string | null} space */
export function linkBack(view, space) {
  const place = ofView.get(view);
  return place?.space === space ? { href: place.address, onclick: () => (wanted = place) } : null;
}

/** The place that the current address returns to, if any. */
export const placeToResume = () => (wanted?.address === location.hash ? wanted : ofEntry.get(history.state));

/**
 * Follows a view that has just been put in the page, and resumes its place.
 * @param {{view: string, space: string, main: HTMLElement}} view
 * @param {AbortSignal} signal
 */
export function enterPlace(view, signal) {
  const place = placeToResume();
  wanted = undefined;
  if (typeof history.state !== "number") history.replaceState(Math.random(), "");
  /** @type {NonNullable<typeof shown>} */
  const entered = (shown = { ...view, entry: history.state });
  view.main.addEventListener("click", ({ target }) => {
    const link = /** @type {Element} */ (target).closest("a");
    if (link) entered.link = { target: targetOf(link), index: linksTo(view.main, targetOf(link)).indexOf(link) };
  });
  if (place) resume(view.main, place, signal);
}

/**
 * Content comes in parts, and a list loads more as it is scrolled. So this goes on until the place is
 * reached, or the reader takes over.
 * @param {HTMLElement} main
 * @param {Place} place
 * @param {AbortSignal} signal
 */
function resume(main, { top, left, folds, link }, signal) {
  let unfolded = 0;
  const observer = new MutationObserver(() => {
    const all = main.querySelectorAll("details");
    for (; unfolded < Math.min(all.length, folds.length); unfolded++) all[unfolded].open = folds[unfolded];
    const scroller = scrollerOf(main);
    scroller?.scrollTo(left, top);
    if (!scroller || scroller.scrollTop < top - 1 || main.querySelector(".loading")) return;
    observer.disconnect();
    if (link) linksTo(main, link.target)[link.index]?.focus();
  });
  observer.observe(main, { childList: true, subtree: true });
  for (const event of ["wheel", "pointerdown", "keydown"]) addEventListener(event, () => observer.disconnect(), { signal });
  signal.addEventListener("abort", () => observer.disconnect());
}
