// The overview's first line. It counts whole traces, so that it adds up to the list of traces and to the users.
import { fill, h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { measures, selection, unknownCalls, written } from "../../lib/measures.js";
import { questions } from "../../lib/questions.js";
import { periodBefore } from "../../lib/range.js";
import { linkTo, linkToCounted } from "../../lib/route.js";
import { figure, linked } from "../../ui/figures/panels.js";
import { messageOf } from "../../ui/states.js";

/** @import { Measure } from "../../lib/measures.js" */

/** @type {{measure: Measure, note?: (stats: Api.Stats, until: string) => Child, why?: string}[]} */
const figures = [
  {
    measure: { ...measures.count, title: "Traces" },
    note: (stats) => `in ${format.plural(stats.conversationCount, "conversation")}`,
  },
  { measure: measures.cost, note: (stats) => format.costNote(stats.cost), why: "COST" },
  { measure: measures.tokens, note: ({ usage }) => `${format.compact(usage.outputTokens)} of them output`, why: "TOKENS" },
  { measure: measures.median, note: ({ durationMs }) => `95% within ${format.duration(durationMs.p95)}`, why: "LATENCY" },
  {
    measure: measures.errorRate,
    note: ({ errorCount }, until) =>
      errorCount > 0
        ? h("a.counted", { href: linkToCounted({ outcome: "failed" }, until) }, `${format.plural(errorCount, "trace")} failed`)
        : "no trace failed",
  },
  { measure: { title: "Users", column: "users", select: "userCount", value: (stats) => stats.userCount, style: format.count } },
];

const compared = selection(figures.map(({ measure }) => measure));

export const summaryQuestion = {
  of: {},
  total: `${compared} conversationCount errorCount durationMs { p95 } usage { outputTokens }`,
};

/** @param {Measure} measure @param {Api.Stats} now @param {Api.Stats} before */
function change(measure, now, before) {
  const [value, earlier] = [measure.value(now), measure.value(before)];
  const was = written(measure, before);
  // A percentage of a percentage is easily misread.
  if (value === null || !earlier || measure.style === format.percent) return `Was ${was}`;
  const size = h("b", format.growth(value / earlier - 1));
  // Calls without a figure could pass for a change.
  return unknownCalls(measure, now) + unknownCalls(measure, before) > 0 ? ["Known part ", size] : [size, ` from ${was}`];
}

/** @param {Context} context @param {Api.Metrics} metrics */
export function summary(context, metrics) {
  const { total, to } = metrics;
  const changes = figures.map(() => h("span.trend"));
  const period = periodBefore(metrics);
  const about = h("p.faint", "Reading the period before…");

  async function compare() {
    const asked = questions(context, "PeriodBefore", period);
    const answer = asked.ask("summary", { of: {}, total: compared });
    await asked.send();
    const dates = `${format.minute(period.from)} – ${format.minute(period.to)}`;
    if (answer().total.count === 0) return fill(about, `The period before, ${dates}, has no traces to compare with.`);
    fill(about, `Changes are from the period before, ${dates}.`);
    figures.forEach(({ measure, why }, i) => {
      const link = why && h("a.text-link", { href: linkTo("why", { measure: why }) }, "Why?");
      fill(changes[i], change(measure, total, answer().total), " ", link);
    });
  }
  compare().catch((error) => fill(about, `The period before could not be read. ${messageOf(error)}`));

  const cards = figures.map(({ measure, note }, i) =>
    figure(measure.title, linked(measure, total, {}, to), note?.(total, to), changes[i]),
  );
  return h("section.area.summary", { "aria-label": "Summary" }, h("dl.figures.card.headline", cards), about);
}
