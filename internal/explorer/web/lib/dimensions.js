// What figures are grouped by. Each name is also a filter parameter of the address.
import { agentName, userName } from "./format.js";

/**
 * @typedef {object} Dimension
 * @property {string} label
 * @property {string} groupBy The API's name for it.
 * @property {string} select Its fields of a GroupKey.
 * @property {string} field Its field of a SpanFilter.
 * @property {(key: Api.Key) => Group | null | undefined} read Nothing for the group that has no value.
 *
 * @typedef {{id: string, label: string}} Group
 * @typedef {keyof typeof dimensions} DimensionName
 */

/** @param {string | null | undefined} name */
const named = (name) => (name ? { id: name, label: name } : null);

/** @param {Api.Agent | null | undefined} agent */
const ofAgent = (agent) => agent && { id: agent.key, label: agentName(agent) };

/** @satisfies {Record<string, Dimension>} */
export const dimensions = {
  agent: { label: "Agent", groupBy: "AGENT", select: "agent { ...Agent }", field: "agentKey", read: (key) => ofAgent(key.agent) },
  caller: {
    label: "Called by",
    groupBy: "CALLER",
    select: "caller { ...Agent }",
    field: "callerKey",
    read: (key) => ofAgent(key.caller),
  },
  user: {
    label: "User",
    groupBy: "USER",
    select: "user { ...User }",
    field: "userKey",
    read: ({ user }) => user && { id: user.key, label: userName(user) },
  },
  model: {
    label: "Model",
    groupBy: "MODEL_FAMILY",
    select: "modelFamily",
    field: "modelFamily",
    read: (key) => named(key.modelFamily),
  },
  provider: { label: "Provider", groupBy: "PROVIDER", select: "provider", field: "provider", read: (key) => named(key.provider) },
  tool: { label: "Tool", groupBy: "TOOL", select: "tool { name }", field: "tool", read: (key) => named(key.tool?.name) },
  error: { label: "Error", groupBy: "ERROR_TYPE", select: "errorType", field: "errorType", read: (key) => named(key.errorType) },
};

/** @param {string} name @returns {name is DimensionName} */
export const isDimension = (name) => Object.hasOwn(dimensions, name);
