// What an insight and a cause both lead to: the things that they name, and examples.
import { dimensions } from "../../lib/dimensions.js";
import { h } from "../../lib/dom.js";
import { linkTo } from "../../lib/route.js";

const named = /** @type {const} */ (["agent", "model", "tool"]);

export const adviceFields = `message key { ${named.map((name) => dimensions[name].select).join(" ")} } examples { traceId }`;

/** @param {Api.Advice} advice */
export function adviceLinks({ key, examples }) {
  const pages = named.map((name) => {
    const group = dimensions[name].read(key);
    return group && h("a.text-link", { href: linkTo(name, { id: group.id }) }, group.label);
  });
  const traces = examples.map(({ traceId }) =>
    h("a.text-link", { href: linkTo("trace", { id: traceId }) }, h("code", traceId.slice(0, 8))),
  );
  return h("div.subline.links", pages, traces.length > 0 && h("span.examples", h("span", "Examples"), traces));
}
