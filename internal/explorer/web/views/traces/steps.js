// Spans are counted by their own start and traces are listed by theirs, so the trace of a counted span may lie outside the range.
import { request } from "../../lib/api.js";
import { activeFilters, hasStep, stepFilter, stepOf } from "../../lib/filter.js";
import { plural } from "../../lib/format.js";
import { allTime, rangeOf } from "../../lib/range.js";

const query = `query Steps($space: ID, $range: TimeRange, $step: SpanFilter, $near: TimeRange, $hasStep: TraceFilter) {
  space(id: $space) {
    steps: spanMetrics(range: $range, filter: $step) { total { count traceCount } }
    near: traces(range: $near, filter: $hasStep, first: 1) { totalCount }
  }
}`;

/**
 * Pages through the traces of the address's step. It looks near the range, and at all time only if that misses some.
 * @template T
 * @param {Context} context
 * @param {{range?: Api.Range}} variables Those that fetchPage sends.
 * @param {(after: string | null, signal: AbortSignal) => Promise<T>} fetchPage
 * @param {HTMLElement} tally Gets the number of steps, unless other filters leave some out.
 * @returns {typeof fetchPage}
 */
export const pagesWithStep =
  ({ space, params }, variables, fetchPage, tally) =>
  async (after, signal) => {
    if (after) return fetchPage(after, signal);
    const asked = { space, range: rangeOf(params), step: stepFilter(params), near: variables.range, hasStep: hasStep(params) };
    const [page, { space: found }] = await Promise.all([fetchPage(null, signal), request({ query, variables: asked }, signal)]);
    const { count, traceCount } = found.steps.total;
    const isWhole = !params.has("q") && activeFilters(params).every(({ ofStep }) => ofStep);
    // A live list would outgrow the number.
    if (isWhole && rangeOf(params).to) tally.textContent = `with ${plural(count, stepOf(params)?.noun ?? "")}`;
    if (found.near.totalCount >= traceCount) return page;
    variables.range = { ...allTime, to: variables.range?.to && allTime.to };
    return fetchPage(null, signal);
  };
