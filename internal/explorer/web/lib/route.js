// The address is the only state. It lives in the fragment, as in #/traces?q=refund, which keeps what
// people search for out of servers' logs and lets the page work below any path.

/** The parameters that follow from one view to the next. */
const carried = ["space", "from", "to", "agentic"];

export function currentRoute() {
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const params = new URLSearchParams(query);
  return { view: path || "overview", id: params.get("id") ?? "", params };
}

/** @param {string} view @param {URLSearchParams} params @param {Changes} changes */
function address(view, params, changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) params.set(name, value);
    else params.delete(name);
  }
  return params.size > 0 ? `#/${view}?${params}` : `#/${view}`;
}

/**
 * The address of a view, in the current space, time range and choice of traffic.
 * @param {string} view
 * @param {Changes} changes
 */
export function linkTo(view, changes = {}) {
  const kept = [...currentRoute().params].filter(([name]) => carried.includes(name));
  return address(view, new URLSearchParams(kept), changes);
}

/** The current address with some parameters changed. @param {Changes} changes */
export function linkWith(changes) {
  const { view, params } = currentRoute();
  return address(view, params, changes);
}

/** Goes to an address, or shows the current one afresh. @param {string} link */
export function go(link = location.hash) {
  if (link === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = link;
}

/** @param {Changes} changes */
export const change = (changes) => go(linkWith(changes));

/**
 * Notes in the address what the view already shows, with no new entry in the history.
 * @param {Changes} changes
 */
export const remember = (changes) => history.replaceState(history.state, "", linkWith(changes));

/**
 * The address of the traces behind a figure.
 * @param {Changes} filter
 * @param {string} countedUntil The end of the range, as the server took it.
 */
export const linkToCounted = (filter, countedUntil) =>
  linkTo("traces", { at: currentRoute().params.has("to") ? null : countedUntil, ...filter });
