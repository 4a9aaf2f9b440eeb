import assert from "node:assert/strict";
import { agent, chat, newTrace, run, sendAlone, sendRecording, tool } from "./data.js";
import { eventually, grouped, shows, suite } from "./explorer.js";

suite("conversations", {
  async "a search of the demo leads to a transcript, and its steps to their spans"({
    page,
    open,
    api,
    rows,
    total,
    region,
    download,
  }) {
    const { conversations } = (
      await api(`{ space { conversations(range: {from: "now-30d"}, filter: {hasTrace: {text: "rolled back"}}, first: 1) {
        totalCount nodes { conversationId traces { nodes { input output } } }
      } } }`)
    ).space;
    const [{ conversationId, traces }] = conversations.nodes;
    await open("conversations?from=now-30d");
    await page.getByRole("searchbox").fill("rolled back");
    await page.keyboard.press("Enter");
    await total.getByRole("button").click();
    await shows(total, grouped(conversations.totalCount));
    await rows.first().click();
    await eventually(
      () => page.locator(".turn .prose").allTextContents(),
      traces.nodes.flatMap(({ input, output }) => [input, output ?? "No reply was recorded."]),
    );

    const [file, evalset] = await download("Evalset");
    assert.equal(file, `conversation-${conversationId}.evalset.json`);
    assert.match(evalset, /rolled back/i);

    await page.getByLabel("Search this conversation").fill("execute_tool");
    const step = page.locator(".step:has(mark.current)");
    const name = await step.locator("span:not([class])").innerText();
    await page.getByLabel("Search this conversation").fill(name);
    await eventually(async () => (await step.locator("mark.current").allTextContents()).join(""), name);
    await step.click();
    await shows(region("Span").getByRole("heading", { level: 2 }), name);
  },

  async "a row shows what the list is sorted by: the turns in the range"({ open, rows, button }) {
    const turns = (conversation, ...times) =>
      times.flatMap((time) => run({ conversation, start: Date.parse(`2026-03-${time}Z`) }));
    const { space } = await sendAlone([
      ...turns("long", "01T08:00", "01T09:00", "02T12:00"),
      ...turns("short", "02T10:00", "02T11:00"),
    ]);
    await open(`conversations?space=${space}&from=2026-03-02&to=2026-03-03`);
    await shows(rows.locator(".subline"), /^long 3 errors Began Mar 1, .*13:30\nshort 2 errors$/);
    await shows(rows.locator("time"), /17:30:00\n.*15:30:00$/);
    await button("Tokens").click();
    await shows(rows.locator(".number"), ["2", "4,800", "unknown", "1", "2,400", "unknown"]);
  },

  async "a call is indented only below the tool that made it"({ page, open }) {
    const indents = () =>
      page
        .locator(".step")
        .evaluateAll((steps) => steps.map((step) => `${step.style.getPropertyValue("--depth")} ${step.firstChild.title}`));
    for (const emitter of ["strands", "pydantic-ai"]) {
      const { space, ledger } = await sendRecording(emitter);
      await open(`conversation?space=${space}&id=${ledger.conversationId}`);
      // In the first turn the agent calls the model, a tool, and the model again.
      await eventually(async () => (await indents()).slice(0, 3), ["0 Model", "0 Tool", "0 Model"]);
    }
    const span = newTrace();
    const root = span("run", null, 0, 9, agent("outer", { "gen_ai.conversation.id": "talk-1" }));
    const asking = span("ask", root, 1, 5, tool("ask"));
    const inner = span("run", asking, 2, 4, agent("inner"));
    const { space } = await sendAlone([
      root,
      asking,
      inner,
      span("chat", inner, 2, 3, chat("Q", "A")),
      span("chat", root, 6, 7, chat("R", "B")),
    ]);
    await open(`conversation?space=${space}&id=talk-1`);
    await eventually(indents, ["0 Tool", "1 Model", "0 Model"]);
  },

  async "one without a title shows its first message, and a whole id is found at any age"({
    page,
    open,
    rows,
    total,
    heading,
    download,
  }) {
    const { space } = await sendAlone([
      ...run({ prompt: "=First words", start: Date.now() - 120_000 }),
      ...run({ prompt: "Later words" }),
      ...run({ prompt: "Long ago", conversation: "old-talk", start: Date.parse("2026-01-05T00:00:00Z") }),
    ]);
    await open(`conversations?space=${space}`);
    await shows(rows.getByRole("link"), ["=First words"]);
    assert.match((await download("CSV"))[1], /\r\n"talk-1","'=First words",".*","user-17","helper",2,2,4800,0,,4\r\n$/);
    await page.getByRole("searchbox").fill("old-talk");
    await page.keyboard.press("Enter");
    await shows(rows, /^[^\n]*Long ago old-talk 1 error Outside the time range[^\n]*$/);
    await shows(total, "1");
    await rows.click();
    await shows(heading, "Long ago");
  },

  async "a hit in a step is pointed out, and a failed step says why"({ page, open, rows, region }) {
    await open(`conversations?space=${(await sendAlone(run())).space}&q=let+me+look`);
    await rows.click();
    await shows(page.locator(".step .bad-text"), "No forecast for Where is my parcel?");
    await shows(page.locator(".notice:has(mark.current)"), "“let me look” is in chat first");
    await page.locator(".turn .notice").click();
    await shows(region("Output").locator("mark.current"), "Let me look");
  },

  async "Back, and the link from a trace, return to the turn"({ page, open }) {
    const turns = Array.from({ length: 60 }, (_, i) => run({ start: Date.now() - (61 - i) * 10_000 }));
    await open(`conversation?space=${(await sendAlone(turns.flat())).space}&id=talk-1`);
    const turn = page.locator(".turn").nth(54);
    const inView = async () => Math.abs((await turn.boundingBox()).y - 450) < 400;
    await turn.getByText("Open the trace").click();
    await page.getByText("Open the conversation").click();
    await eventually(inView, true);
    await page.goBack();
    await page.getByRole("tree").waitFor();
    await page.goBack();
    await shows(page.locator(".turn:focus-within h3"), "Turn 55");
    assert.ok(await inView());
  },

  async "deleting one takes all its turns, and no other's"({ page, open, rows, button }) {
    const old = run({ start: Date.parse("2026-01-05T00:00:00Z") });
    const { space } = await sendAlone([...old, ...run(), ...run({ conversation: "spared" })]);
    await open(`conversation?space=${space}&id=talk-1`);
    await button("Delete").click();
    await shows(page.getByRole("dialog").locator("p"), /^This deletes 2 traces,/);
    await button("Delete the conversation").click();
    await shows(rows.locator("code"), ["spared"]);
  },

  async "a long conversation shows every turn, and the search covers them all"({ page, open }) {
    const turns = Array.from({ length: 60 }, (_, i) =>
      run({ prompt: `Question ${i + 1}.`, start: Date.now() - (61 - i) * 10_000 }),
    );
    const { space } = await sendAlone(turns.flat());
    await open(`conversation?space=${space}&id=talk-1&find=question+60`);
    await shows(page.locator(".turn:has(mark.current) h3"), "Turn 60");
    await shows(page.getByRole("group", { name: "Totals" }), /Turns 60 Tokens 144,000 Cost unknown User user-17/);
  },
});
