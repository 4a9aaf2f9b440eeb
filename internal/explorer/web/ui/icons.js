import { svg } from "../lib/dom.js";

// Outlines on a grid of 16.
const outlines = {
  overview: "M2.5 13.5h11M4.5 11V7.5M8 11V2.5M11.5 11V5.5",
  traces: "M2 3.5h12M4.5 8h5M8 12.5h6",
  conversations:
    "M3.5 2.5h9a1.5 1.5 0 0 1 1.5 1.5v5.5a1.5 1.5 0 0 1-1.5 1.5H7.5l-3 2.5V11h-1A1.5 1.5 0 0 1 2 9.5V4a1.5 1.5 0 0 1 1.5-1.5z",
  compare: "M2.5 5h10M10 2.5 12.5 5 10 7.5M13.5 11h-10M6 8.5 3.5 11 6 13.5",
  user: "M8 7.5a2.5 2.5 0 1 0 0-5 2.5 2.5 0 0 0 0 5zM3 13.5c0-5 10-5 10 0",
  up: "M5 7.5 7.5 2c1.5 0 2 1 1.7 2.2L8.8 6.5h3.4c1 0 1.5.8 1.3 1.6l-1 4.2c-.2.7-.7 1.2-1.5 1.2H2.5v-6H5v6",
  down: "M5 8.5 7.5 14c1.5 0 2-1 1.7-2.2l-.4-2.3h3.4c1 0 1.5-.8 1.3-1.6l-1-4.2c-.2-.7-.7-1.2-1.5-1.2H2.5v6H5v-6",
  note: "M2.5 13.5l.7-3 8-8 2.3 2.3-8 8zM9.7 4l2.3 2.3",
  code: "M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
  theme: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a4.6 4.6 0 0 0 7 7z",
  leave: "M6.5 13.5h-3v-11h3M10.5 5l3 3-3 3M13.5 8H7",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zM10.5 10.5l3 3",
  filter: "M2.5 4h11M4.5 8h7M6.5 12h3",
  close: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  check: "M3.5 8.5l3 3 6-7",
  chevron: "M6 4l4 4-4 4",
  fold: "M5 2.5l3 3 3-3M5 13.5l3-3 3 3",
  unfold: "M5 5.5l3-3 3 3M5 10.5l3 3 3-3",
  copy: "M6 6h7.5v7.5H6zM3.5 10h-1V2.5H10v1",
  download: "M8 2.5V10M5 7l3 3 3-3M3 13.5h10",
  refresh: "M13.2 9.5A5.4 5.4 0 1 1 12.5 5M13 2v3.3H9.7",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  alert: "M8 2.2l6.2 11H1.8zM8 6.5v3M8 11.3v.1",
  empty: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
  ROUND: "M3 7.5V7a3 3 0 0 1 3-3h7M11 2l2 2-2 2M13 8.5V9a3 3 0 0 1-3 3H3M5 14l-2-2 2-2",
  AGENT:
    "M4.5 5h7A1.5 1.5 0 0 1 13 6.5v5a1.5 1.5 0 0 1-1.5 1.5h-7A1.5 1.5 0 0 1 3 11.5v-5A1.5 1.5 0 0 1 4.5 5zM8 5V2.5M6.2 8.3v1.2M9.8 8.3v1.2",
  MODEL: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14 6.4 9.6 2 8l4.4-1.6z",
  EMBEDDING: "M5 3H3v10h2M11 3h2v10h-2M6.5 8h.1M9.5 8h.1",
  TOOL: "M10.8 2.5a3.4 3.4 0 0 0-3.9 4.7l-4.2 4.2a1.3 1.3 0 0 0 1.9 1.9l4.2-4.2a3.4 3.4 0 0 0 4.7-3.9l-2.3 2-2.4-2.4z",
  RETRIEVAL: "M3 4.5c0-2.6 10-2.6 10 0s-10 2.6-10 0v7c0 2.6 10 2.6 10 0v-7M3 8c0 2.6 10 2.6 10 0",
  WORKFLOW: "M2.5 2.5h4v4h-4zM9.5 9.5h4v4h-4zM4.5 6.5v5h5",
  EVALUATOR: "M8 2.5v11M5 13.5h6M3 4.5h10M3 4.5 1.5 9h3zM13 4.5 11.5 9h3z",
  GUARDRAIL: "M8 2 3 4v4c0 3 2.2 5 5 6 2.8-1 5-3 5-6V4z",
  OTHER: "M8 10.5a2.5 2.5 0 1 0 0-5 2.5 2.5 0 0 0 0 5z",
};

/** @typedef {keyof typeof outlines} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  svg("svg", { viewBox: "0 0 16 16", class: "icon", "aria-hidden": "true" }, svg("path", { d: outlines[name] }));
