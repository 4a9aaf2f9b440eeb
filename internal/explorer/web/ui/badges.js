import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { linkTo } from "../lib/route.js";
import { icon } from "./icons.js";

/** @param {Api.Kind} kind */
export const kindBadge = (kind) =>
  h("span.kind", { "data-kind": kind, title: format.words(kind), role: "img", "aria-label": format.words(kind) }, icon(kind));

/**
 * Nothing stands for a value that is missing.
 * @param {string} label
 * @param {Child} value
 * @param {string} [title]
 */
export const pill = (label, value, title) =>
  value !== format.none && value && h("span.pill", { title }, h("span", label), " ", h("b", value));

/** @param {Api.Cost} cost */
export const costPill = (cost) => pill("Cost", format.cost(cost), format.sentence(format.costNote(cost)));

/** @param {Api.User | null} user */
export const userPill = (user) => user && pill("User", h("a", { href: linkTo("user", { id: user.key }) }, format.userName(user)));

/** @param {Api.Cost} cost */
export const costText = (cost) => h("span", { title: format.sentence(format.costNote(cost)) }, format.cost(cost));

/** @param {number} errors */
export const errorsBadge = (errors) => errors > 0 && h("span.badge.warn", format.plural(errors, "error"));

/**
 * Marks a trace that did not simply succeed.
 * @param {Pick<Api.TraceRow, "status" | "hasRoot" | "errorCount">} trace
 */
export const outcomeBadge = ({ status, hasRoot, errorCount }) => [
  !hasRoot && h("span.badge.info", { title: "Its root span has not arrived. The run may still be under way." }, "Unfinished"),
  hasRoot && status === "ERROR" ? h("span.badge.bad", "Failed") : errorsBadge(errorCount),
];

/** @param {Pick<Api.TraceRow, "durationMs" | "usage" | "cost">} trace */
export const spendPills = ({ durationMs, usage, cost }) => [
  pill("Latency", format.duration(durationMs)),
  pill("Tokens", format.tokens(usage)),
  costPill(cost),
];

/**
 * Marks the operation, so that a narrow screen can leave it out and keep what tells spans apart.
 * @param {string} name
 * @param {Api.Kind} [kind]
 */
export function spanName(name, kind) {
  const [operation] = name.match(kind === "MODEL" ? /^chat (?=\S)/ : /^(invoke_agent|execute_tool) (?=\S)/) ?? [];
  return operation ? [h("span.operation", operation), name.slice(operation.length)] : name;
}

/** @param {Pick<Api.SpanRow, "kind" | "name" | "status">} span */
export const spanLabel = ({ kind, name, status }) => [
  kindBadge(kind),
  h("span", { title: name }, spanName(name, kind)),
  status === "ERROR" && h("span.badge.bad", "Error"),
];
