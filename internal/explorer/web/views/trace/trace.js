import { fill, h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { go, linkTo, remember } from "../../lib/route.js";
import { outcomeBadge, pill, spanName, spendPills, userPill } from "../../ui/badges.js";
import { iconButton, searchBox, segmented, select } from "../../ui/controls.js";
import { deleteButton } from "../../ui/delete.js";
import { exportButtons } from "../../ui/export.js";
import { icon } from "../../ui/icons.js";
import { crumb, pageHeader, queryLink } from "../../ui/page.js";
import { scoreBar } from "../../ui/scores.js";
import { load, missing } from "../../ui/states.js";
import { diffButton } from "../diff/choose.js";
import { spanDetail } from "./detail.js";
import { insights, notesOf } from "./insights.js";
import { match, outline } from "./outline.js";
import { fetchTrace, traceQuery } from "./queries.js";
import { spanTree } from "./tree.js";

/** @param {Context} context */
export function trace(context) {
  const { space, id, signal } = context;
  const heading = h("h1", "Trace");
  const [outcome, actions] = [h("span.badges"), h("span.actions")];
  return [
    pageHeader(
      [crumb("traces", "Traces"), heading, outcome],
      iconButton("refresh", "Refresh", () => go()),
      actions,
      queryLink({ query: traceQuery, variables: { space, id } }),
    ),
    load(h("div.page-fill"), signal, async () => {
      const found = await fetchTrace(context);
      if (!found) return missing(context, "trace");
      fill(heading, spanName(found.trace.name));
      heading.title = found.trace.name;
      fill(outcome, outcomeBadge(found.trace));
      fill(actions, diffButton(context, found.trace), deleteButton(context, "trace"), exportButtons(context, "trace"));
      return [summary(context, found.trace), workspace(context, found.trace, found.spans)];
    }),
  ];
}

/** @param {Context} context @param {Api.Trace} trace */
function summary(context, trace) {
  const { traceId, startTime, spanCount, agent, user, conversation, scores } = trace;
  return h(
    "div.toolbar.pills",
    { role: "group", "aria-label": "Totals" },
    pill("Started", format.second(startTime), startTime),
    spendPills(trace),
    pill("Spans", format.count(spanCount)),
    agent && pill("Agent", h("a", { href: linkTo("agent", { id: agent.key }) }, format.agentName(agent))),
    userPill(user),
    h("span.spacer"),
    conversation &&
      h(
        "a.text-link",
        { href: linkTo("conversation", { id: conversation.conversationId, turn: traceId }) },
        icon("conversations"),
        "Open the conversation",
      ),
    scoreBar(context, "trace", traceId, scores),
  );
}

/** @param {Context} context @param {Api.Trace} trace @param {Api.SpanRow[]} spans */
function workspace(context, trace, spans) {
  const { params, signal } = context;
  const byId = outline(spans, trace.criticalPath);
  const items = [...byId.values()];
  const notes = notesOf(trace, byId);
  const detail = spanDetail(context, trace, notes, byId);
  const tree = spanTree(items, signal, ({ span }) => detail.show(span));
  const tally = h("span.tally", { role: "status" });
  const filter = { filter: params.get("filter") ?? "", only: params.get("only") ?? "" };

  /** @param {Partial<typeof filter>} changes */
  function refilter(changes) {
    remember(Object.assign(filter, changes));
    const matches = match(items, filter.filter, filter.only);
    tally.textContent = matches < items.length ? `${format.count(matches)} of ${format.count(items.length)}` : "";
    tree.refresh();
  }

  /** @param {string} spanId */
  const reveal = (spanId) => tree.reveal(byId.get(spanId) ?? items[0]);

  const search = searchBox("Filter spans", filter.filter, { typed: (text) => refilter({ filter: text }) });
  search.append(tally);
  const kinds = [...new Set(spans.map(({ kind }) => kind))].map((kind) => /** @type {Choice} */ ([kind, format.words(kind)]));
  const layout = params.get("layout") === "tree" ? "tree" : "timeline";
  const toolbar = h(
    "div.toolbar",
    search,
    select("Show", [["", "All spans"], ["CRITICAL", "Critical path"], ["ERROR", "Errors"], ...kinds], filter.only, (only) =>
      refilter({ only }),
    ),
    iconButton("fold", "Collapse all", () => tree.foldAll(true)),
    iconButton("unfold", "Expand all", () => tree.foldAll(false)),
    segmented(
      "Layout",
      [
        ["timeline", "Timeline"],
        ["tree", "Tree"],
      ],
      layout,
      (choice) => {
        element.dataset.layout = choice;
        remember({ layout: choice });
      },
    ),
  );
  const element = h(
    "div.workspace",
    { "data-layout": layout },
    h("div.spans", toolbar, tree.element, insights(trace, notes, reveal)),
    detail.element,
  );
  // On a narrow screen the pane lies below the tree, where a tap would seem to do nothing.
  element.addEventListener("click", ({ target }) => {
    if (/** @type {Element} */ (target).matches(":is(.span-row, .note) :not(.twisty, .twisty *), .span-row, .note")) {
      detail.element.scrollIntoView({ block: "nearest" });
    }
  });
  refilter({});
  reveal(params.get("span") ?? trace.hits?.nodes[0]?.spanId ?? "");
  return element;
}
