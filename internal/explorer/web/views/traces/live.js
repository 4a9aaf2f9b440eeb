import { request } from "../../lib/api.js";
import { h, sleep } from "../../lib/dom.js";
import { withFragments } from "../../lib/fragments.js";
import { timeOf } from "../../lib/range.js";
import { subscribe } from "../../lib/subscribe.js";
import { messageOf } from "../../ui/states.js";

// A filtered stream is silent about a trace that ceases to match, so this one only says what to read again.
const updatesQuery = "subscription TraceUpdates($space: ID) { traceUpdated(space: $space) { traceId } }";

const batchSize = 100;

const changedQuery = withFragments(`query ChangedTraces($space: ID, $filter: TraceFilter) {
  space(id: $space) { traces(filter: $filter, first: ${batchSize}) { nodes { ...TraceRow } } }
}`);

const countQuery = `query TraceCount($space: ID, $range: TimeRange, $filter: TraceFilter, $ids: [ID!], $count: Boolean!) {
  space(id: $space) {
    traces(range: $range, filter: $filter, first: 1) @include(if: $count) { totalCount }
    shown: traces(range: $range, filter: {traceId: $ids}, first: 1) { totalCount }
  }
}`;

/** No event tells of a deletion, so the list asks this often whether its rows are still there. */
const checkMs = 5000;

/** Fewer than a filter may list. */
const maxChecked = 5000;

/** The rest between two rounds of reading. */
const pauseMs = 1000;
/** How long the first page waits for the stream. Were it read first, a trace could fall between the two. */
const patienceMs = 1000;
/** After this many new rows the list starts afresh, so that a tab left open does not grow without end. */
const maxArrivals = 1000;

/**
 * Loads a list of the newest traces and keeps it current. Gives an element that shows the stream's state.
 * @param {ReturnType<typeof import("../../ui/table.js").endlessTable<Api.TraceRow>>} table
 * @param {object} list
 * @param {{space: string, range?: Api.Range, filter?: Api.Filter}} list.variables
 * @param {(after: null, signal: AbortSignal) => Promise<Api.Page<Api.TraceRow>>} list.fetchPage
 * @param {(total: number) => void} list.counted
 * @param {(rows: number, hasMore: boolean) => void} [list.found] Takes the place of counting, for a search.
 * @param {AbortSignal} signal
 */
export function keepLive(table, { variables, fetchPage, counted, found }, signal) {
  const { space, filter } = variables;
  const status = h("span.live", { role: "status" }, "Connecting");
  /** The ids of the traces to read again. @type {Set<string>} */
  const changed = new Set();
  let stream = { text: "Connecting", title: "" };
  /** Why the last round failed, if it did. */
  let trouble = "";
  /** Why there is no list to keep current, if there is none. */
  let refusal = "";
  let started = false;
  /** Whether updates may have been missed. */
  let missed = false;
  /** Whether it is time to look for deleted rows. */
  let due = false;
  let working = false;
  let arrivals = 0;

  function tell() {
    const fault = refusal ? { text: "Not live", title: refusal } : trouble && { text: "Out of date", title: trouble };
    const { text, title } = (stream.text === "Live" && fault) || stream;
    if (status.textContent !== text) status.textContent = text;
    status.title = title;
    status.classList.toggle("on", text === "Live");
  }

  function reload() {
    [started, missed, trouble, arrivals] = [true, false, "", 0];
    changed.clear();
    return table.reload();
  }

  /** @param {Api.TraceRow} trace */
  function insert(trace) {
    if (!table.has(trace)) arrivals++;
    table.insert(trace, (a, b) => Date.parse(b.startTime) - Date.parse(a.startTime));
  }

  async function catchUp() {
    const { nodes, pageInfo } = await fetchPage(null, signal);
    const leavesGap = pageInfo.hasNextPage && !table.has(nodes[nodes.length - 1]);
    if (leavesGap || nodes.length === 0) return reload();
    for (const id of [...table.ids(), ...nodes.map(({ traceId }) => traceId)]) changed.add(id);
  }

  /** Shows those of the traces that belong in the list, and removes the others. @param {string[]} ids */
  async function reread(ids) {
    const operation = { query: changedQuery, variables: { space, filter: { traceId: ids, and: filter && [filter] } } };
    /** @type {Api.TraceRow[]} */
    const found = (await request(operation, signal)).space.traces.nodes;
    const kept = found.filter(({ startTime }) => !variables.range || Date.parse(startTime) >= timeOf(variables.range.from));
    kept.forEach(insert);
    for (const id of ids) if (!kept.some(({ traceId }) => traceId === id)) table.remove(id);
  }

  async function round() {
    if (arrivals + changed.size >= maxArrivals && table.element.scrollTop === 0) return reload();
    const [ids, before] = [[...changed], table.ids().length];
    changed.clear();
    for (let i = 0; i < ids.length; i += batchSize) await reread(ids.slice(i, i + batchSize));
    if (table.ids().length !== before) found?.(table.ids().length, table.hasMore());
    const shown = table.ids().slice(0, maxChecked);
    // An update does not say whether its trace was counted before, so the server counts again.
    const asked = { space, range: variables.range, filter, ids: shown, count: ids.length > 0 && !found };
    const counts = (await request({ query: countQuery, variables: asked }, signal)).space;
    if (counts.traces) counted(counts.traces.totalCount);
    if (counts.shown.totalCount < shown.length) for (const id of shown) changed.add(id);
  }

  /** Reads one round at a time, so that an older answer never replaces a newer one. */
  async function work() {
    if (working) return;
    working = true;
    for (; (missed || due || changed.size > 0) && !signal.aborted; await sleep(pauseMs)) {
      if (!table.isLoaded()) continue;
      try {
        if (missed) {
          missed = false;
          await catchUp();
        }
        due = false;
        await round();
        trouble = "";
      } catch (error) {
        [missed, trouble] = [true, messageOf(error)];
      }
      tell();
    }
    working = false;
  }

  function start() {
    if (!started) void reload();
  }

  table.onFirstPage((why) => {
    refusal = why;
    tell();
  });
  const timer = setInterval(() => {
    due = !document.hidden;
    void work();
  }, checkMs);
  signal.addEventListener("abort", () => clearInterval(timer));
  void sleep(patienceMs).then(start);
  void subscribe({ query: updatesQuery, variables: { space } }, signal, {
    opened() {
      stream = { text: "Live", title: "New traces appear as they arrive." };
      if (table.isLoaded()) missed = true;
      else void reload();
      tell();
      void work();
    },
    next({ traceUpdated: { traceId } }) {
      changed.add(traceId);
      void work();
    },
    failed(error, retrying) {
      stream = { text: retrying ? "Reconnecting" : "Not live", title: messageOf(error) };
      tell();
      start();
    },
  });
  return status;
}
