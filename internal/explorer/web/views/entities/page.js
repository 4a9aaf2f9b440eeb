// One agent, model, tool or user over time.
import { fill, h } from "../../lib/dom.js";
import { scorePrefix } from "../../lib/filter.js";
import { meanScore, selection } from "../../lib/measures.js";
import { nameOf, scoreNames } from "../../lib/names.js";
import { questions } from "../../lib/questions.js";
import { linkTo } from "../../lib/route.js";
import { measureChart, prepare } from "../../ui/figures/panels.js";
import { icon } from "../../ui/icons.js";
import { crumb, pageHeader, queryLink } from "../../ui/page.js";
import { rangePicker, trafficToggle } from "../../ui/range.js";
import { empty, load } from "../../ui/states.js";

/** @import { Counted, Part } from "../../ui/figures/panels.js" */

/** A chart for each score that the traces have values of. @param {Counted} traces @param {string[]} names @returns {Part} */
const scoreCharts = (traces, names) => (asked) => {
  const scores = names.map(meanScore);
  const answer = asked.ask("traces", { of: traces, total: `count ${selection(scores)}` });
  const charts = scores.map((score) =>
    measureChart(`Mean ${score.title} of its traces`, { ...traces, [scorePrefix + score.title]: "any" }, [score])(asked),
  );
  return () => {
    const scored = charts.filter((_, i) => scores[i].value(answer().total) !== null);
    return (
      scored.length > 0 &&
      h(
        "div.panels",
        scored.map((draw) => draw()),
      )
    );
  };
};

/** @param {import("./kinds.js").Kind} kind @returns {(context: Context) => Child} */
export const entityPage =
  ({ name, title, counted, parts }) =>
  (context) => {
    const { id, params, signal } = context;
    const [heading, link] = [h("h1", id), h("span")];
    const of = { ...counted, [name]: id };
    return [
      pageHeader(
        [crumb(`${name}s`, title), heading],
        !counted.step && trafficToggle(params),
        rangePicker(params),
        h("a.button", { href: linkTo("traces", { [name]: id }) }, icon("traces"), "Traces"),
        link,
      ),
      load(h("div.page-body"), signal, async () => {
        const asked = questions(context, title.slice(0, -1));
        // An agent may have calls but no runs of its own.
        const present = [of, { ...of, step: "usage" }].slice(0, name === "agent" ? 2 : 1);
        const counts = present.map((each) => asked.ask("any", { of: each, total: "count" }));
        const draw = prepare(asked, [...parts(of), scoreCharts({ [name]: id }, await scoreNames(context))]);
        fill(link, queryLink(asked.operation()));
        const [label] = await Promise.all([nameOf(context, name, id), asked.send()]);
        heading.textContent = label;
        if (counts.some((answer) => answer().total.count > 0)) return h("section.area", { "aria-label": "Figures" }, draw());
        return empty("Nothing in this time range", [
          "No trace that your token may see has the ",
          name,
          " ",
          h("code", id),
          " then.",
        ]);
      }),
    ];
  };
