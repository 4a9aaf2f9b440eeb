// Gathers the aggregates of a page into one query, in which they share their work.
import { request } from "./api.js";
import { dimensions } from "./dimensions.js";
import { stepFilter, traceFilter } from "./filter.js";
import { withFragments } from "./fragments.js";
import { rangeOf } from "./range.js";

/**
 * @typedef {object} Question
 * @property {Record<string, string>} of Filter parameters. With a step it counts spans, and else traces.
 * @property {import("./dimensions.js").DimensionName} [by]
 * @property {string} [order] The Measure that ranks the groups.
 * @property {number} [first]
 * @property {boolean} [overTime]
 * @property {string} [rows] The fields of each row's Stats.
 * @property {string} [total] Those of the total's.
 *
 * @typedef {ReturnType<typeof questions>} Questions
 */

/** @param {string} title */
const camelCase = (title) => title.toLowerCase().replace(/[^a-z]+(.?)/g, (_, letter) => letter.toUpperCase());

/** @param {string} alias @param {Question} question */
function fieldOf(alias, { of, by, order, first = 1, overTime, rows, total }) {
  const grouping = [by && `dimensions: [${dimensions[by].groupBy}]`, overTime && "interval: AUTO, timeZone: $zone"].filter(
    Boolean,
  );
  const ranking = by ? `, orderBy: {by: ${order ?? "COUNT"}}` : "";
  const key = [overTime && "time", by && dimensions[by].select].filter(Boolean).join(" ");
  const lines = [
    "from to interval truncated",
    total && `total { ${total} }`,
    rows && `rows { key { ${key} } stats { ${rows} } }`,
  ];
  const groupBy = grouping.length > 0 ? `, groupBy: {${grouping.join(", ")}}` : "";
  return `    ${alias}: ${of.step ? "span" : "trace"}Metrics(range: $range, filter: $${alias}${groupBy}${ranking}, first: ${first}) {
      ${lines.filter(Boolean).join("\n      ")}
    }`;
}

/** @param {Context} context @param {string} name @param {Api.Range} range */
export function questions(context, name, range = rangeOf(context.params)) {
  /** @type {Map<string, Question>} */
  const asked = new Map();
  /** @type {Record<string, Api.Metrics>} */
  let answers = {};

  /** @param {Question} question */
  function filterOf({ of }) {
    const params = new URLSearchParams({ agentic: context.params.get("agentic") ?? "", ...of });
    return of.step ? stepFilter(params) : traceFilter({ ...context, params });
  }

  /** @returns {Operation} */
  function operation() {
    const all = [...asked];
    const zone = all.some(([, { overTime }]) => overTime) ? Intl.DateTimeFormat().resolvedOptions().timeZone : undefined;
    const declared = all.map(([alias, { of }]) => `$${alias}: ${of.step ? "Span" : "Trace"}Filter`);
    const query = `query ${name}(\n  ${[`$space: ID, $range: TimeRange${zone ? ", $zone: String!" : ""}`, ...declared].join("\n  ")}\n) {
  space(id: $space) {\n${all.map((each) => fieldOf(...each)).join("\n")}\n  }\n}`;
    const filters = Object.fromEntries(all.map(([alias, question]) => [alias, filterOf(question)]));
    return { query: withFragments(query), variables: { space: context.space, range, zone, ...filters } };
  }

  return {
    context,
    operation,
    /**
     * Gives a function that has the answer once the questions are sent.
     * @param {string} title Names it in the query.
     * @param {Question} question
     */
    ask(title, question) {
      const alias = camelCase(title) + (asked.has(camelCase(title)) ? asked.size : "");
      asked.set(alias, question);
      return () => answers[alias];
    },
    async send() {
      answers = (await request(operation(), context.signal)).space;
    },
  };
}
