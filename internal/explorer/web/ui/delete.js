// Deleting, where the token may. Each way asks first.
import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { linkBack } from "../lib/place.js";
import { go, linkTo } from "../lib/route.js";
import { button } from "./controls.js";
import { ask } from "./dialog.js";
import { attempt, notify } from "./states.js";

const clearQuery = "mutation Clear($space: ID!) { clearSpace(id: $space) }";

const deleteQuery = `mutation Delete($space: ID!, $filter: TraceFilter!, $dryRun: Boolean!) {
  deleteTraces(space: $space, filter: $filter, dryRun: $dryRun)
}`;

/** @param {string} title @param {Child} what @param {string} action */
const confirm = (title, what, action) =>
  ask(title, h("p", "This deletes ", what, ". It cannot be undone."), { action, danger: true });

/** @param {Context} context */
export function clearButton({ space, can }) {
  async function clear() {
    const what = ["every trace in ", h("b", space), ", whatever the filters and the time range"];
    if (!(await confirm("Clear this space?", what, "Delete all traces"))) return;
    const { clearSpace } = await request({ query: clearQuery, variables: { space } });
    go();
    notify(`Deleted ${plural(clearSpace, "span")}.`);
  }
  return can("traces:delete") && button("trash", "Clear space", () => attempt("The space was not cleared.", clear));
}

/** @param {Context} context @param {"trace" | "conversation"} subject */
export function deleteButton({ space, id, can }, subject) {
  /** @param {boolean} dryRun */
  async function send(dryRun) {
    const variables = { space, filter: { [`${subject}Id`]: [id] }, dryRun };
    return plural((await request({ query: deleteQuery, variables })).deleteTraces, "trace");
  }
  async function remove() {
    if (!(await confirm(`Delete this ${subject}?`, `${await send(true)}, with all messages and scores`, `Delete the ${subject}`)))
      return;
    const deleted = await send(false);
    location.replace(linkBack(`${subject}s`, space)?.href ?? linkTo(`${subject}s`));
    notify(`Deleted ${deleted}.`);
  }
  return can("traces:delete") && button("trash", "Delete", () => attempt(`The ${subject} was not deleted.`, remove));
}
