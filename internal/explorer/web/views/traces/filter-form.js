import { request } from "../../lib/api.js";
import { dimensions } from "../../lib/dimensions.js";
import { h } from "../../lib/dom.js";
import { activeFilters, attributePrefix, criteria, scorePrefix } from "../../lib/filter.js";
import { naturalOrder } from "../../lib/format.js";
import { nameOf } from "../../lib/names.js";
import { questions } from "../../lib/questions.js";
import { change } from "../../lib/route.js";
import { chip, field, select } from "../../ui/controls.js";
import { ask } from "../../ui/dialog.js";
import { namedGroups } from "../../ui/figures/panels.js";
import { load } from "../../ui/states.js";

const keysQuery = "query FilterKeys($space: ID) { space(id: $space) { attributeKeys scoreNames } }";

/** The dimensions that the form offers, and where their values are found. */
const offered = /** @type {const} */ ([
  ["agent", { step: "agent" }],
  ["user", {}],
  ["model", { step: "model" }],
  ["provider", { step: "model" }],
  ["tool", { step: "tool" }],
]);

/** @param {string} label @param {string[]} keys */
const keyPicker = (label, keys) =>
  field(label, select(label, [["", "None"], ...keys.map((key) => /** @type {Choice} */ ([key, key]))], ""));

/** @param {Context} context */
async function fields(context) {
  const { space, params, signal } = context;
  const asked = questions(context, "FilterChoices");
  const lists = offered.map(([by, of]) => ({ by, answer: asked.ask(by, { of, by, first: 200, rows: "count" }) }));
  const [{ space: keys }] = await Promise.all([request({ query: keysQuery, variables: { space } }, signal), asked.send()]);

  /** @param {string} name @param {string} label @param {Choice[]} [choices] */
  function control(name, label, choices) {
    const value = params.get(name) ?? "";
    const element = choices
      ? select(label, [["", "Any"], ...choices], value)
      : h("input", { type: "number", min: 0, step: "any", value });
    element.name = name;
    return field(label, element);
  }

  return [
    lists.map(({ by, answer }) => {
      const groups = namedGroups(answer(), by).sort((a, b) => naturalOrder(a.label, b.label));
      return control(
        by,
        dimensions[by].label,
        groups.map(({ id, label }) => [id, label]),
      );
    }),
    Object.entries(criteria).map(([name, { label, choices }]) => control(name, label, choices)),
    keyPicker("Root attribute", keys.attributeKeys),
    field("Equals", h("input", { name: "equals" })),
    keys.scoreNames.length > 0 && [
      keyPicker("Score", keys.scoreNames),
      field("Verdict", h("input", { name: "verdict", placeholder: "Such as pass or <0.5" })),
    ],
  ];
}

/** @param {Context} context */
export async function askForFilters(context) {
  const values = await ask(
    "Filter traces",
    load(h("div.fields.pairs"), context.signal, () => fields(context)),
    { action: "Apply" },
  );
  if (!values) return;
  const { "Root attribute": key, equals, Score: score, verdict, ...chosen } = values;
  change({
    ...chosen,
    ...(key && { [attributePrefix + key]: equals }),
    ...(score && { [scorePrefix + score]: verdict.trim() || "any" }),
  });
}

/** @param {Context} context */
export const filterChips = (context) =>
  activeFilters(context.params).map(({ name, label, text }) => {
    const value = h("span", text);
    // The key stays if its name cannot be read.
    nameOf(context, name, text).then(
      (known) => (value.textContent = known),
      () => {},
    );
    return chip(label, value, () => change({ [name]: null }));
  });
