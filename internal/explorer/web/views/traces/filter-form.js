import { request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { activeFilters, attributePrefix, criteria, groupOf } from "../../lib/filter.js";
import { withFragments } from "../../lib/fragments.js";
import { change } from "../../lib/route.js";
import { field, iconButton, select } from "../../ui/controls.js";
import { ask } from "../../ui/dialog.js";
import { rangeOf } from "../../ui/range.js";
import { load } from "../../ui/states.js";

const choicesQuery = withFragments(`query FilterChoices($space: ID, $range: TimeRange) {
  space(id: $space) {
    agent: spanMetrics(range: $range, filter: {kind: [AGENT]}, groupBy: {dimensions: [AGENT]}, first: 200) { rows { key { agent { ...Agent } } } }
    user: traceMetrics(range: $range, groupBy: {dimensions: [USER]}, first: 200) { rows { key { user { ...User } } } }
    model: spanMetrics(range: $range, filter: {kind: [MODEL, EMBEDDING]}, groupBy: {dimensions: [MODEL]}, first: 200) { rows { key { model } } }
    provider: spanMetrics(range: $range, filter: {kind: [MODEL, EMBEDDING]}, groupBy: {dimensions: [PROVIDER]}) { rows { key { provider } } }
    tool: spanMetrics(range: $range, filter: {kind: [TOOL]}, groupBy: {dimensions: [TOOL]}, first: 200) { rows { key { tool { name } } } }
    attributeKeys
  }
}`);

/** @param {string} name @param {Api.Metrics} metrics @returns {Choice[]} */
function choicesOf(name, { rows }) {
  const groups = rows.map(({ key }) => groupOf(key)).sort((a, b) => a.label.localeCompare(b.label));
  return groups.flatMap(({ label, filter }) => (filter[name] ? [/** @type {Choice} */ ([filter[name], label])] : []));
}

/** @param {Context} context */
export async function askForFilters({ space, params, signal }) {
  const form = load(h("div.fields"), signal, async () => {
    const data = (await request({ query: choicesQuery, variables: { space, range: rangeOf(params) } }, signal)).space;
    const fields = Object.entries(criteria).map(([name, { label, choices = data[name] && choicesOf(name, data[name]) }]) => {
      const value = params.get(name) ?? "";
      const control = choices
        ? select(label, [["", "Any"], ...choices], value)
        : h("input", { type: "number", min: 0, step: "any", value });
      control.name = name;
      return field(label, control);
    });
    const keys = data.attributeKeys.map((/** @type {string} */ key) => [key, key]);
    return [
      fields,
      field("Root attribute", select("Root attribute", [["", "None"], ...keys], "")),
      field("Equals", h("input", { name: "equals" })),
    ];
  });
  const values = await ask("Filter traces", form, { action: "Apply" });
  if (!values) return;
  const { "Root attribute": key, equals, ...chosen } = values;
  change(key ? { ...chosen, [attributePrefix + key]: equals } : chosen);
}

/** @param {URLSearchParams} params */
export const filterChips = (params) =>
  activeFilters(params).map(({ name, label, text }) =>
    h(
      "span.chip",
      h("span", label),
      " ",
      h("b", text),
      iconButton("close", `Remove the filter ${label}`, () => change({ [name]: null })),
    ),
  );
