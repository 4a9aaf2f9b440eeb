import { graphiqlLink } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { linkBack } from "../lib/place.js";
import { currentRoute, linkTo } from "../lib/route.js";
import { icon } from "./icons.js";

/** @param {Child} title @param {Child[]} actions */
export const pageHeader = (title, ...actions) => h("header.page-header", h("div.page-title", title), h("div.actions", actions));

/** Leads back to a list as it was left. @param {string} view @param {string} label */
export const crumb = (view, label) => [
  h("a.crumb", linkBack(view, currentRoute().params.get("space")) ?? { href: linkTo(view) }, label),
  icon("chevron"),
];

/** @param {Operation} operation */
export const queryLink = (operation) =>
  h(
    "a.button",
    { href: graphiqlLink(operation), target: "_blank", title: "Open this view's query in GraphiQL" },
    icon("code"),
    "Query",
  );
