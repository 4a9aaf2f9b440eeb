import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { chat, newTrace, run, sendAlone, wideTrace } from "./data.js";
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

  async "both exports are the API's documents"({ page, open, button }) {
    const spans = run();
    await open((await sendAlone(spans)).trace);
    async function download(label) {
      const [file] = await Promise.all([page.waitForEvent("download"), button(label).click()]);
      return [file.suggestedFilename(), await readFile(await file.path(), "utf8")];
    }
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
