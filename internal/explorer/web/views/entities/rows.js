// Reads the rows of the table of agents, models, tools or users.
import { allPages, request } from "../../lib/api.js";
import { dimensions } from "../../lib/dimensions.js";
import { scopeFilter, stepFilter } from "../../lib/filter.js";
import { naturalOrder } from "../../lib/format.js";
import { withFragments } from "../../lib/fragments.js";
import { selection } from "../../lib/measures.js";
import { rangeOf } from "../../lib/range.js";

/** @import { Measure } from "../../lib/measures.js" */
/** @import { Kind } from "./kinds.js" */

/**
 * `until` is the end of the range, as the server took it.
 * @typedef {import("../../lib/dimensions.js").Group & {stats: Api.Stats, until: string}} Row
 */

const [pageSize, largestPage] = [100, 1000];

/** @param {Kind} kind @param {Measure[]} scores */
function queryFor({ name, columns }, scores) {
  const paging = "range: $range, filter: $filter, orderBy: $order, first: $first, after: $after";
  const stats = `stats { ${selection([...columns, ...scores])} }`;
  const list =
    name === "model"
      ? `spanMetrics(${paging}, groupBy: {dimensions: [MODEL_FAMILY]}) { truncated endCursor rows { key { modelFamily } ${stats} } }`
      : `${name}s(${paging}) {\n      totalCount\n      pageInfo { ...More }\n      edges { ${dimensions[name].select.replace(" ", ": node ")} ${stats} }\n    }`;
  // Most scores are given to whole traces, and an agent's own are only those of its spans.
  const led = `led: traceMetrics(range: $range, groupBy: {dimensions: [AGENT]}, first: 10000) {
      rows { key { agent { key } } stats { ${selection(scores)} } }
    }`;
  return withFragments(`query Table(
  $space: ID, $range: TimeRange, $filter: ${name === "model" ? "Span" : "Trace"}Filter, $order: MetricOrder, $first: Int!, $after: String
) {
  space(id: $space) {
    clock: traceMetrics(range: {from: "now"}) { to }
    list: ${list}
    ${name === "agent" && scores.length > 0 ? led : ""}
  }
}`);
}

/** @param {Row[]} rows @param {Api.Row[]} led The scores of each agent's traces. */
function addTraceScores(rows, led) {
  const byAgent = new Map(led.map(({ key, stats }) => [key.agent?.key, stats]));
  for (const { id, stats } of rows) {
    const scores = Object.entries(byAgent.get(id) ?? {}).filter(([, { count }]) => count > 0);
    Object.assign(stats, Object.fromEntries(scores));
  }
}

/** Rows without the value come last, in either direction. @param {Measure | undefined} by @param {number} sign */
const inOrder = (by, sign) => (/** @type {Row} */ a, /** @type {Row} */ b) => {
  if (!by) return sign * naturalOrder(a.label, b.label);
  const [x, y] = [by.value(a.stats), by.value(b.stats)];
  return Number(x === null) - Number(y === null) || sign * ((x ?? 0) - (y ?? 0));
};

/**
 * @param {Context} context
 * @param {Kind} kind
 * @param {Measure[]} scores
 * @param {{by: Measure | undefined, direction: string}} order By name, without a measure.
 */
export function rowSource({ space, params, signal }, kind, scores, { by, direction }) {
  const { name, counted } = kind;
  // Agents, tools and model calls are found in agent traces only.
  const filter = name === "model" ? stepFilter(new URLSearchParams(counted)) : name === "user" ? scopeFilter(params) : undefined;
  const order = by?.order && { by: by.order, direction };
  const operation = {
    query: queryFor(kind, scores),
    variables: { space, range: rangeOf(params), filter, order, first: pageSize },
  };
  let until = "";

  /** @param {number} first @returns {(after: string | null, signal: AbortSignal) => Promise<Api.Page<Row>>} */
  const pages = (first) => async (after, signal) => {
    const { clock, list, led } = (await request({ ...operation, variables: { ...operation.variables, first, after } }, signal))
      .space;
    if (!after) until = clock.to;
    /** @type {Row[]} */
    const nodes = (list.rows ?? list.edges).flatMap((/** @type {Api.Row & Api.Key} */ each) => {
      const group = dimensions[name].read(each.key ?? each);
      return group ? { ...group, stats: each.stats, until } : [];
    });
    if (led) addTraceScores(nodes, led.rows);
    return {
      nodes,
      totalCount: list.totalCount,
      pageInfo: list.pageInfo ?? { hasNextPage: list.truncated, endCursor: list.endCursor },
    };
  };

  const all = async () => (await allPages(pages(largestPage), signal)).sort(inOrder(by, direction === "ASC" ? 1 : -1));

  /** @type {Row[]} */
  let sorted = [];

  /** For what the server cannot sort by or count. @param {string | null} after */
  async function pageOfAll(after) {
    if (!after) sorted = await all();
    const end = Number(after) + pageSize;
    const pageInfo = { hasNextPage: end < sorted.length, endCursor: String(end) };
    return { nodes: sorted.slice(Number(after), end), totalCount: sorted.length, pageInfo };
  }

  return { operation, all, fetchPage: order && name !== "model" ? pages(pageSize) : pageOfAll };
}
