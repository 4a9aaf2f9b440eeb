import assert from "node:assert/strict";
import { agent, chat, contentless, newTrace, run, sendAlone, tool, wideTrace, withEvent } from "./data.js";
import { eventually, grouped, shows, suite } from "./explorer.js";

suite("one trace", {
  async "a demo trace shows its spans, findings and warnings"({ page, open, api, spans, region }) {
    const { space } = await api(`{ space { traces(range: {from: "now-7d"}, filter: {status: [ERROR]}, first: 50) { nodes {
      traceId spanCount spans { nodes { name } } findings { message spans { name } } warnings { message }
    } } } }`);
    const trace = space.traces.nodes.find(({ warnings, spanCount }) => warnings.length > 0 && spanCount < 20);
    await open(`trace?id=${trace.traceId}`);
    await shows(
      spans.locator(".span-name > [title]:not(.kind)"),
      trace.spans.nodes.map(({ name }) => name),
    );
    await shows(page.getByRole("group", { name: "Totals" }), new RegExp(`Spans ${grouped(trace.spanCount)} `));
    await shows(page.locator(".page-title .badge"), "Failed");
    await region("Findings").getByText(trace.warnings[0].message).waitFor();
    await region("Findings").getByText(trace.findings[0].message).click();
    await shows(region("Span").getByRole("heading", { level: 2 }), trace.findings[0].spans[0].name);

    await open(`trace?id=${"0".repeat(31)}1`);
    await shows(page.locator(".state h2"), "No such trace");
    assert.equal(await page.getByRole("button", { name: "JSON" }).count(), 0);
  },

  async "the timeline places each span and its part of the critical path"({ page, open, spans, region }) {
    await open((await sendAlone(run())).trace);
    await shows(spans, [
      "invoke_agent helper 2.4K 4.00 s",
      "chat first 1.2K 1.00 s",
      "execute_tool track 2.50 s",
      "execute_tool weather Error 100 ms",
      "chat last 1.2K 500 ms",
    ]);
    const stretches = (selector) =>
      page.locator(`.track ${selector}`).evaluateAll((bars) => bars.map(({ style }) => `${style.left}+${style.width}`));
    assert.deepEqual(await stretches(".bar"), ["0%+100%", "0%+25%", "25%+62.5%", "27.5%+2.5%", "87.5%+12.5%"]);
    assert.deepEqual(await stretches(".critical"), ["0%+25%", "25%+62.5%", "87.5%+12.5%"]);
    await shows(region("Findings").locator(".legend"), /Tool 62.5%/);

    await page.getByLabel("Show").selectOption("Errors");
    await page.reload();
    await shows(spans, ["invoke_agent helper 2.4K 4.00 s", "execute_tool weather Error 100 ms"]);
    await page.getByLabel("Filter spans").fill("chat");
    await shows(page.getByRole("tree"), "No span matches");
  },

  async "the keyboard walks the tree, and the pane keeps its state in the address"({ page, open, spans, region }) {
    const spanList = run({ start: Date.parse("2026-03-02T10:00:00Z") });
    await open((await sendAlone(spanList)).trace);
    const pills = region("Span").locator(".pill");
    await shows(region("Output"), "Output Assistant It is in Lyon. Recorded on a span below this one.");
    await page.getByRole("tree").press("ArrowDown");
    await shows(pills, [
      ...["Latency 1.00 s", "Tokens 1,200", "In 1,000", "Out 200", "Cost unknown", "Model house-model", "Provider in-house"],
      ...["Temperature 0", "Start 15:30:00.000", "End 15:30:01.000"],
    ]);
    await shows(region("Input").locator("article"), "User Where is my parcel?");
    await page.keyboard.press("ArrowDown");
    await shows(pills.last(), "Description Finds a parcel.");
    await shows(region("Input").locator("pre"), '{ "parcel": 9007199254740993 }');

    await region("Output").getByText("Raw").click();
    await page.getByLabel("Search this span").fill("lyon");
    await page.reload();
    await shows(region("Output").locator("pre"), '{"place":"It is in Lyon."}');
    await shows(region("Span").getByRole("status"), "1 of 2");
    await page.getByLabel("Search this span").press("Enter");
    await shows(region("Ids and attributes").locator("mark.current"), "Lyon");
    await shows(page.locator(".ids"), new RegExp(`Span ${spanList[2].spanId} Parent ${spanList[0].spanId}`));

    await page.getByRole("tree").press("ArrowLeft");
    await page.keyboard.press("ArrowLeft");
    await shows(spans, ["invoke_agent helper 2.4K 4.00 s"]);
    await page.keyboard.press("ArrowRight");
    assert.equal(await spans.count(), 5);
  },

  async "a result can be matched to its call, and searched as it reads"({ page, open, region }) {
    const messages = [
      { role: "assistant", parts: [{ type: "tool_call", id: "call_7", name: "track", arguments: {} }] },
      {
        role: "tool",
        parts: [{ type: "tool_call_response", id: "call_7", response: [{ state: "shipped" }, { state: "shipped" }] }],
      },
    ];
    const call = newTrace()("chat", null, 0, 1, chat("Q", "A", { "gen_ai.input.messages": JSON.stringify(messages) }));
    await open((await sendAlone([call])).trace);
    await shows(region("Input").locator(".part-label"), ["Calls track as call_7", "Result of call_7"]);
    const before = await region("Input").textContent();
    const search = page.getByLabel("Search this span");
    await search.fill('ate": "ship');
    await shows(region("Span").getByRole("status"), "1 of 2");
    await search.press("Enter");
    await shows(region("Span").getByRole("status"), "2 of 2");
    assert.deepEqual(await page.locator("mark.current").allTextContents(), ['ate":', " ", '"ship']);
    await search.fill("");
    await eventually(() => page.locator("mark").count(), 0);
    assert.equal(await region("Input").textContent(), before);
  },

  async "a failure's message comes first, wherever it was recorded"({ page, open, spans, region }) {
    const span = newTrace();
    const root = span("invoke_agent clerk", null, 0, 9000, agent("clerk"));
    const failing = (name, parent, at, more) =>
      span(name, parent, at, at + 10, { "error.type": "tool_error", ...more }, "tool_error");
    const outer = failing("outer", root, 300, tool("outer"));
    const { trace } = await sendAlone([
      root,
      withEvent(failing("thrown", root, 100, tool("thrown")), "exception", { "exception.message": "The depot is closed" }),
      failing("returned", root, 200, tool("returned", { "gen_ai.tool.call.result": "No such order" })),
      outer,
      span("GET", outer, 301, 305, {}, "Connection refused"),
      span("chat", root, 400, 8000, chat("Q", "A"), "Rate limit reached"),
    ]);
    await open(trace);
    const notes = region("Findings").locator(".note");
    await shows(
      notes,
      /^Failed tool call The depot is closed\..*\n.* No such order\..*\n.* Connection refused\..*\nFailed Rate limit reached\. In chat\.\nSlowest/,
    );
    for (const [name, message] of [
      ["thrown", "The depot is closed tool_error"],
      ["returned", "No such order tool_error"],
      ["outer", "Connection refused tool_error. From GET, below this span"],
    ]) {
      await spans.getByText(name).click();
      await shows(page.locator(".detail-body > :first-child"), message);
    }
  },

  async "a search hit opens at the span that has the words"({ page, open, rows, region }) {
    const spanList = run();
    spanList[2].attributes.find(({ key }) => key.endsWith("result")).value.stringValue = '{"depot":"Saint-Priest"}';
    await open(`traces?space=${(await sendAlone(spanList)).space}&q=saint-priest`);
    await rows.click();
    await shows(page.getByRole("treeitem", { selected: true }), /^execute_tool track/);
    await shows(region("Output").locator("mark.current"), "Saint-Priest");
  },

  async "a tool's arguments come from the model's request, and raw input has the system prompt"({ open, spans, region }) {
    const span = newTrace();
    const root = span("invoke_agent clerk", null, 0, 100, agent("clerk"));
    const parts = [
      { type: "tool_call", id: "c1", name: "track", arguments: { parcel: 1 } },
      { type: "tool_call", id: "c2", name: "track", arguments: { parcel: 2 } },
      { type: "tool_call", name: "weigh", arguments: { parcel: 3 } },
      { type: "tool_call", name: "weigh", arguments: { parcel: 4 } },
    ];
    const asking = {
      "gen_ai.output.messages": JSON.stringify([{ role: "assistant", parts }]),
      "gen_ai.system_instructions": "Be brief.",
    };
    const { trace } = await sendAlone([
      root,
      span("chat", root, 0, 10, chat("Q", "A", asking)),
      span("execute_tool track", root, 10, 20, tool("track", { "gen_ai.tool.call.id": "c2" })),
      ...[20, 30].map((at) => span("execute_tool weigh", root, at, at + 10, tool("weigh"))),
      span("execute_tool unasked", root, 40, 50, tool("unasked")),
    ]);
    await open(trace);
    for (const parcel of [2, 3, 4]) {
      await spans.nth(parcel).click();
      await shows(region("Input"), `Input { "parcel": ${parcel} } From the model's request.`);
    }
    await spans.last().click();
    await shows(region("Input"), "Input Not recorded.");
    await spans.nth(1).click();
    await region("Input").getByText("Raw").click();
    await shows(region("Input").locator("pre"), /^Be brief\.\n\[\{"role":"user"/);
  },

  async "content that is too large or has expired is not called unrecorded"({ page, open, rewrite, region }) {
    const { trace } = await sendAlone(run());
    for (const [contentState, words] of [
      ["TOO_LARGE", /too large/],
      ["EXPIRED", /was deleted/],
    ]) {
      await page.unrouteAll();
      await rewrite("Span", ({ data }) => Object.assign(data.space.trace.span, { contentState, content: null }));
      await open(trace);
      await shows(region("Input"), words);
    }
  },

  async "deleting asks first, and takes this trace alone"({ page, open, rows, button }) {
    const { trace } = await sendAlone([...run({ name: "doomed" }), ...run({ name: "spared" })]);
    await open(trace);
    await button("Delete").waitFor();
    await page.route("**/graphql", (route) =>
      route.request().postData().includes("mutation") ? route.abort() : route.continue(),
    );
    await button("Delete").click();
    await shows(page.getByRole("alert"), /^The trace was not deleted\./);
    await page.unrouteAll();
    await button("Delete").click();
    await shows(page.getByRole("dialog").locator("p"), /^This deletes 1 trace,/);
    await button("Delete the trace").click();
    await page.getByText("Deleted 1 trace.").waitFor();
    assert.equal(await page.getByRole("alert").count(), 1);
    await shows(page.getByRole("alert"), "Deleted 1 trace.");
    await shows(rows.getByRole("link"), ["invoke_agent spared"]);
  },

  async "both exports are the API's documents"({ open, download }) {
    const spans = run();
    await open((await sendAlone(spans)).trace);
    const [name, otlp] = await download("JSON");
    assert.equal(name, `trace-${spans[0].traceId}.otlp.json`);
    const exported = JSON.parse(otlp).resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans));
    assert.deepEqual(exported.map(({ spanId }) => spanId).sort(), spans.map(({ spanId }) => spanId).sort());
    const [, evalset] = await download("Evalset");
    assert.match(evalset, /"userMessage":\{[^}]*Where is my parcel\?/);
    assert.match(evalset, /"parcel":9007199254740993/);
  },

  async "5,000 spans take a screenful of elements, and all can be reached"({ page, open, spans, region, button }) {
    await open((await sendAlone(wideTrace(5000))).trace);
    const tree = page.getByRole("tree");
    const few = async () => assert.ok((await tree.locator("*").count()) < 1000);
    const nextLayout = () => page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
    await shows(spans.first(), /^batch/);
    await few();
    await nextLayout();
    await tree.evaluate((element) => (element.scrollTop = element.scrollHeight / 2));
    await spans.getByText("chat 2502", { exact: true }).waitFor();
    await few();
    const { width, height } = page.viewportSize();
    await page.setViewportSize({ width, height: height + 40 });
    await nextLayout();
    assert.equal(await spans.getByText("chat 2502", { exact: true }).count(), 1);

    await tree.press("End");
    await shows(region("Output").locator("article"), "Assistant Answer 4999");
    await page.reload();
    await shows(page.getByRole("treeitem", { selected: true }), /^chat 4999/);

    await page.getByLabel("Filter spans").fill("chat 432");
    await shows(page.locator(".spans .tally"), "11 of 5,000");
    await eventually(() => spans.count(), 14); // with the root and two groups
    await page.getByLabel("Filter spans").fill("");
    await button("Collapse all").click();
    await shows(spans.nth(2), /^group 101 /);
  },
});

suite(
  "a server that stores no content",
  {
    async "says so in place of a span's messages"({ open, spans, region, server }) {
      await open((await sendAlone(run(), server)).trace);
      await spans.getByText("chat last").click();
      await shows(region("Span").locator(".pills"), /^Latency 500 ms Tokens 1,200/);
      await shows(region("Input"), /set to store no content/);
    },
  },
  contentless,
);
