import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { run, sendAlone } from "./data.js";
import { eventually, grouped, shows, suite } from "./explorer.js";

suite("conversations", {
  async "a search of the demo leads to a transcript, and its steps to their spans"({
    page,
    open,
    api,
    rows,
    total,
    region,
    button,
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
    await shows(total, grouped(conversations.totalCount));
    await rows.first().click();
    await eventually(
      () => page.locator(".turn .prose").allTextContents(),
      traces.nodes.flatMap(({ input, output }) => [input, output ?? "No reply was recorded."]),
    );

    const [file] = await Promise.all([page.waitForEvent("download"), button("Evalset").click()]);
    assert.equal(file.suggestedFilename(), `conversation-${conversationId}.evalset.json`);
    assert.match(await readFile(await file.path(), "utf8"), /rolled back/i);

    await page.getByLabel("Search this conversation").fill("execute_tool");
    const step = page.locator(".step:has(mark.current)");
    const name = await step.locator("span:not([class])").innerText();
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
