import assert from "node:assert/strict";
import { chat, newTrace, run, sendAlone } from "./data.js";
import { shows, suite } from "./explorer.js";

suite("comparing, and GraphiQL", {
  async "the demo's experiment is found unasked, and a case leads to its runs"({ page, open, region, figure, total, param }) {
    await open("compare");
    await shows(figure("All runs", "Cost"), /^−\d+% Lower$/);
    assert.deepEqual(["by", "baseline", "case", "score"].map(param), ["app.variant", "baseline", "app.case", "app.check_passed"]);
    assert.equal(await region("Per case").locator("tbody tr").count(), 5);
    await region("Per case").getByText("16 candidate").first().click();
    await shows(total, "16");

    await page.goBack();
    await page.getByRole("combobox", { name: "Per case" }).selectOption("None");
    await region("Per case").waitFor({ state: "detached" });
    await shows(figure("All runs", "Cost"), /Lower$/);
    assert.equal(await region("Per case").count(), 0);
  },

  async "a change counts only when its interval leaves out zero"({ open, rows, figure }) {
    const runs = (variant, name, ...durations) =>
      durations.map((ms) => newTrace()("chat", null, 0, ms, chat("Q", "A", { "app.variant": variant, "app.case": name })));
    const { space } = await sendAlone([
      ...runs("a", "clear", 1900, 2000, 2100),
      ...runs("b", "clear", 900, 1000, 1100),
      ...runs("a", "lonely", 1000),
      ...runs("b", "lonely", 2000),
      ...runs("a", "noisy", 1000, 2000, 3000),
      ...runs("b", "noisy", 500, 1500, 2500),
    ]);
    await open(`compare?space=${space}`);
    // t(0.975, 4) = 2.776, times a standard error of 81.6 ms, and of 816 ms.
    const latency = rows.locator("td:nth-of-type(2)");
    await shows(latency, [
      "−50% 2.00 s → 1.00 s −1.23 s to −773 ms",
      "+100% 1.00 s → 2.00 s Too few runs",
      "−25% 2.00 s → 1.50 s −2.77 s to +1.77 s",
    ]);
    assert.deepEqual(await latency.evaluateAll((cells) => cells.map(({ dataset }) => dataset.tone)), [
      "good",
      "neutral",
      "neutral",
    ]);
    await shows(figure("All runs", "Cost"), /Not comparable$/);
    await shows(rows.first().locator("td").first(), /unknown → unknown/);
  },

  async "each view opens its query in GraphiQL, signed in"({ page, open }) {
    const { space, trace } = await sendAlone(run());
    for (const [view, field] of [
      [`overview?space=${space}`, "interval"],
      [`traces?space=${space}`, "totalCount"],
      [trace, "spanCount"],
      [`conversations?space=${space}`, "totalCount"],
      [`conversation?space=${space}&id=talk-1`, "conversationId"],
      ["compare", "overall"],
    ]) {
      await open(view);
      const [graphiql] = await Promise.all([
        page.context().waitForEvent("page"),
        page.getByRole("link", { name: "Query" }).click(),
      ]);
      await graphiql.locator(".graphiql-query-editor .CodeMirror").waitFor();
      await graphiql.locator(".graphiql-execute-button").click();
      await shows(graphiql.locator(".result-window"), new RegExp(`"data": .*"${field}":`));
      await graphiql.close();
    }
  },
});
