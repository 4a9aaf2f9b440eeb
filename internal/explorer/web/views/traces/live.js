import { request } from "../../lib/api.js";
import { h, sleep } from "../../lib/dom.js";
import { withFragments } from "../../lib/fragments.js";
import { subscribe } from "../../lib/subscribe.js";
import { timeOf } from "../../ui/range.js";
import { messageOf } from "../../ui/states.js";

const updatesQuery = withFragments(`subscription TraceUpdates($space: ID, $filter: TraceFilter) {
  traceUpdated(space: $space, filter: $filter) { ...TraceRow }
}`);

const countQuery = `query TraceCount($space: ID, $range: TimeRange, $filter: TraceFilter) {
  space(id: $space) { traces(range: $range, filter: $filter, first: 1) { totalCount } }
}`;

const recountMs = 1500;
/** How long the first page waits for the stream. Were it read first, a trace could fall between the two. */
const patienceMs = 1000;
/** After this many updates the list starts afresh, so that a tab left open does not grow without end. */
const maxUpdates = 1000;

/**
 * Loads a list of the newest traces and keeps it current. Gives an element that shows the stream's state.
 * @param {ReturnType<typeof import("../../ui/table.js").endlessTable<Api.TraceRow>>} table
 * @param {object} list
 * @param {{space: string, range?: {from: string}, filter?: Api.Filter}} list.variables
 * @param {(after: null, signal: AbortSignal) => Promise<Api.Page<Api.TraceRow>>} list.fetchPage
 * @param {(total: number) => void} list.counted
 * @param {AbortSignal} signal
 */
export function keepLive(table, { variables: { space, range, filter }, fetchPage, counted }, signal) {
  const status = h("span.live", { role: "status" }, "Connecting");
  /** @type {Promise<void> | undefined} */
  let loaded;
  let recounting = false;
  let updates = 0;

  /** @param {string} text @param {string} title */
  function tell(text, title) {
    Object.assign(status, { textContent: text, title });
    status.classList.toggle("on", text === "Live");
  }
  /** @param {unknown} error */
  const fallBehind = (error) => tell("Out of date", messageOf(error));

  /** @param {Api.TraceRow} trace */
  const insert = (trace) => table.insert(trace, (other) => Date.parse(trace.startTime) > Date.parse(other.startTime));

  // An update does not say whether its trace was counted before, so the server counts again.
  async function recount() {
    if (recounting) return;
    recounting = true;
    await sleep(recountMs);
    recounting = false;
    counted((await request({ query: countQuery, variables: { space, range, filter } }, signal)).space.traces.totalCount);
  }

  async function catchUp() {
    const { nodes, totalCount, pageInfo } = await fetchPage(null, signal);
    const leavesGap = pageInfo.hasNextPage && !table.has(nodes[nodes.length - 1]);
    if (leavesGap || totalCount === 0) return table.reload();
    nodes.forEach(insert);
    counted(totalCount);
  }

  const start = () => (loaded ??= table.reload());
  void sleep(patienceMs).then(start);
  void subscribe({ query: updatesQuery, variables: { space, filter } }, signal, {
    opened() {
      tell("Live", "New traces appear as they arrive.");
      loaded = loaded ? loaded.then(catchUp).catch(fallBehind) : table.reload();
    },
    async next({ traceUpdated: trace }) {
      if (range && Date.parse(trace.startTime) < timeOf(range.from)) return;
      await loaded;
      insert(trace);
      recount().catch(fallBehind);
      if (++updates >= maxUpdates && table.element.scrollTop === 0) [updates, loaded] = [0, table.reload()];
    },
    failed(error, retrying) {
      tell(retrying ? "Reconnecting" : "Not live", messageOf(error));
      void start();
    },
  });
  return status;
}
