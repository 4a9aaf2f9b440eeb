// Scores: what judges said, and the reader's own thumbs and note.
import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { withFragments } from "../lib/fragments.js";
import { field, iconButton } from "./controls.js";
import { ask } from "./dialog.js";
import { attempt } from "./states.js";

/** The name under which the reader's verdict is kept. */
const thumbs = "thumbs";

const putQuery = "mutation PutScore($space: ID, $input: ScoreInput!) { putScore(space: $space, input: $input) { name } }";

const deleteQuery = `mutation DeleteScore($space: ID, $traceId: ID, $conversationId: ID, $name: String!) {
  deleteScore(space: $space, traceId: $traceId, conversationId: $conversationId, name: $name)
}`;

/** The mean of several scores, or else their most frequent label. @param {Api.ScoreStats} stats */
export function summary({ count, value: { mean }, labels: [top] }) {
  if (mean !== null) return format.decimal(mean);
  return top ? `${top.label} ${format.percent(top.count / count)}` : format.none;
}

/** @param {string} name @param {string} verdict @param {string} [title] */
const scoreChip = (name, verdict, title) => h("span.score", { title }, h("span", name), " ", h("b", verdict));

/** @param {string} name @param {Api.ScoreStats | undefined} stats */
export const summaryChip = (name, stats) =>
  Boolean(stats?.count) &&
  stats &&
  scoreChip(name, (stats.count === 1 && stats.labels[0]?.label) || summary(stats), `Of ${format.plural(stats.count, "score")}`);

/** A thumb's number says no more than its label. @param {Api.Verdict} score */
const verdictOf = ({ name, label, value }) =>
  [label, value !== null && !(name === thumbs && label) && format.decimal(value)].filter(Boolean).join(" ") || "note";

/** @param {Api.Verdict} score */
const judgeOf = ({ author, source }) => author ?? (source && { HUMAN: "a person", MODEL: "a model", CODE: "a program" }[source]);

/** One chip for each name and verdict. @param {Api.Verdict[]} scores */
export const scoreChips = (scores) =>
  [...Map.groupBy(scores, (score) => JSON.stringify([score.name, verdictOf(score)])).values()].map((alike) => {
    const judges = [...new Set(alike.flatMap((score) => judgeOf(score) ?? []))].join(", ");
    return scoreChip(
      alike[0].name,
      verdictOf(alike[0]) + (alike.length > 1 ? ` ×${alike.length}` : ""),
      judges && `By ${judges}`,
    );
  });

/** @param {Api.Score[]} scores */
function explanations(scores) {
  const explained = scores.filter(({ explanation }) => explanation);
  const items = explained.map((score) =>
    h("li", h("b", score.name), judgeOf(score) && `, by ${judgeOf(score)}`, ": ", score.explanation),
  );
  return items.length > 0 && h("ul.reasons", items);
}

/** @param {Api.Score[]} scores */
export const scoreList = (scores) => scores.length > 0 && h("div.scores", scoreChips(scores), explanations(scores));

/**
 * The scores of a trace or a conversation, with thumbs and a note if the token may score.
 * @param {Context} context
 * @param {"trace" | "conversation"} subject
 * @param {string} id
 * @param {Api.Score[]} scores
 */
export function scoreBar({ space, subject: author, can, signal }, subject, id, scores) {
  if (!can("scores:write")) return scoreList(scores);
  const target = { [`${subject}Id`]: id };
  const query = withFragments(`query Scores($space: ID, $id: ID!) {
    space(id: $space) { scored: ${subject}(${subject}Id: $id) { scores { ...Score } } }
  }`);
  const own = scores.find((score) => score.name === thumbs && score.author === author && !score.span);
  let verdict = { label: own?.label ?? null, explanation: own?.explanation ?? null };
  let saving = Promise.resolve();

  /** Each change starts from what the one before left. @param {() => Partial<typeof verdict>} changes */
  function save(changes) {
    const send = async () => {
      const next = { ...verdict, ...changes() };
      const input = { ...target, ...next, name: thumbs, value: next.label && Number(next.label === "up") };
      const put = { query: putQuery, variables: { space, input } };
      await request(next.label || next.explanation ? put : { query: deleteQuery, variables: { space, ...target, name: thumbs } });
      verdict = next;
      show((await request({ query, variables: { space, id } })).space.scored?.scores ?? []);
    };
    saving = saving.then(async () => void (await attempt("The score was not saved.", send)));
  }

  async function writeNote() {
    await saving;
    const text = h("textarea", { name: "note", rows: 4, maxlength: 5000 }, verdict.explanation);
    const values = await ask(`Your note on this ${subject}`, field("Note", text), { action: "Save" });
    if (values && !signal.aborted) save(() => ({ explanation: values.note.trim() || null }));
  }

  const buttons = /** @type {const} */ (["up", "down"]).map((label) => ({
    label,
    button: iconButton(label, `Thumbs ${label}`, () => save(() => ({ label: verdict.label === label ? null : label }))),
  }));
  const given = h("div.given");

  /** @param {Api.Score[]} all */
  function show(all) {
    for (const { label, button } of buttons) button.ariaPressed = String(verdict.label === label);
    fill(given, scoreChips(all), explanations(all));
  }

  show(scores);
  const controls = h(
    "span.thumbs",
    buttons.map(({ button }) => button),
    iconButton("note", "Write a note", writeNote),
  );
  return h("div.scores", { role: "group", "aria-label": `Scores of the ${subject}` }, controls, given);
}
