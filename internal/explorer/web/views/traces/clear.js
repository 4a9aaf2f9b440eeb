import { request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { go } from "../../lib/route.js";
import { button } from "../../ui/controls.js";
import { ask } from "../../ui/dialog.js";
import { messageOf, notify } from "../../ui/states.js";

const query = "mutation Clear($space: ID!) { clearSpace(id: $space) }";

/** @param {Context} context */
export function clearButton({ space, can }) {
  async function clear() {
    const warning = h(
      "p",
      "This deletes every trace in ",
      h("b", space),
      ", whatever the filters and the time range. It cannot be undone.",
    );
    if (!(await ask("Clear this space?", warning, { action: "Delete all traces", danger: true }))) return;
    try {
      const { clearSpace } = await request({ query, variables: { space } });
      go();
      notify(`Deleted ${plural(clearSpace, "span")}.`);
    } catch (error) {
      notify(`The space was not cleared. ${messageOf(error)}`);
    }
  }
  return can("traces:delete") && button("trash", "Clear", clear);
}
