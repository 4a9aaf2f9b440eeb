import assert from "node:assert/strict";
import { chat, judged, newTrace, run, sendAlone, token } from "./data.js";
import { eventually, shows, suite } from "./explorer.js";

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
    await shows(figure("All runs", "Cost"), "– Incomplete");
    await shows(rows.first().locator("td").first(), /unknown → unknown/);
  },

  async "calls without a token count or a cost are no saving"({ open, rows, figure, region }) {
    const priced = { "gen_ai.provider.name": "openai", "gen_ai.request.model": "gpt-4o" };
    const silent = { "gen_ai.operation.name": "chat", ...priced };
    const counted = (input) => chat("Q", "A", { ...priced, "gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": 0 });
    const runs = (variant, name, ...calls) =>
      calls.map((call) => newTrace()("chat", null, 0, 1000, { ...call, "app.variant": variant, "app.case": name }));
    const { space } = await sendAlone([
      ...["partly", "silent", "slight", "vast"].flatMap((name) => runs("a", name, counted(10_000), counted(10_000))),
      ...runs("b", "partly", counted(5000), counted(5000), silent),
      ...runs("b", "silent", silent, silent),
      ...runs("b", "slight", counted(9960), counted(9960)),
      ...runs("b", "vast", counted(1), counted(1)),
    ]);
    await open(`compare?space=${space}`);
    const tokens = rows.locator("td:nth-of-type(3)");
    await shows(tokens.nth(0), /Incomplete No token count for 1 call of b$/);
    await shows(tokens.nth(1), "– 10,000 → unknown Incomplete No token count for 2 calls of b");
    await shows(tokens.nth(2), "−0.4% 10,000 → 9,960 −40 to −40");
    await shows(tokens.nth(3), /^−99.9% 10,000 → 1 /);
    const costs = rows.locator("td:nth-of-type(1)");
    await shows(costs.first(), /Incomplete No cost for 1 call of b$/);
    for (const cells of [tokens, costs]) {
      const tones = await cells.evaluateAll((all) => all.map(({ dataset }) => dataset.tone));
      assert.deepEqual(tones, ["neutral", "neutral", "good", "good"]);
    }
    for (const label of ["Cost", "Tokens"]) await shows(figure("All runs", label), /Incomplete$/);
    await shows(region("All runs"), /No cost for 3 calls of b .* No token count for 3 calls of b /);
  },

  async "a control is the baseline, the sides differ, and numbers are sorted as such"({ page, open, rows, param, region }) {
    const runs = ["candidate", "control"].flatMap((variant) =>
      [10, 9, -1, 1.5].map((number) =>
        newTrace()("chat", null, 0, 1, chat("Q", "A", { "app.variant": variant, "app.case": number })),
      ),
    );
    const { space } = await sendAlone(runs);
    await open(`compare?space=${space}`);
    await eventually(
      () => rows.locator("th").evaluateAll((cells) => cells.map((cell) => cell.firstChild.data)),
      ["-1", "1.5", "9", "10"],
    );
    assert.deepEqual(["baseline", "candidate"].map(param), ["control", "candidate"]);
    await page.getByRole("combobox", { name: "Baseline" }).selectOption("candidate");
    await shows(region("All runs").getByRole("link"), ["4 candidate", "4 control"]);
    await open(`compare?space=${space}&by=app.variant&baseline=control&candidate=control`);
    await shows(page.locator(".state h2"), "Choose two different values");
  },

  async "cases weigh alike, beside the error rate and the scores"({ open, region, download }) {
    const runs = (variant, name, count, ms, error) =>
      Array.from({ length: count }, () =>
        newTrace()("chat", null, 0, ms, chat("Q", "A", { "app.variant": variant, "app.case": name }), error),
      );
    // Each case takes as long on both sides, but b ran the slow one more often.
    const [a, b] = [
      [...runs("a", "quick", 6, 1000), ...runs("a", "slow", 2, 5000)],
      [...runs("b", "quick", 2, 1000, "Lost"), ...runs("b", "slow", 6, 5000)],
    ];
    judged(a[0], "right", 1);
    judged(b[0], "right", 0.5);
    await open(`compare?space=${(await sendAlone([...a, ...b])).space}`);
    const card = (title) => region("All runs").locator(".figure", { hasText: title });
    await shows(card("Latency"), /No clear change 3.00 s → 3.00 s/);
    await shows(card("Error rate"), /^Error rate \+50 pts .* 0% → 50% /);
    await shows(card("right"), "right −50% Too few runs 1 → 0.5 Of 1 and 1 run");
    assert.match((await download("CSV"))[1], /\r\n"slow","Latency","a","b",2,6,5000,5000,0,0,0,"No clear change"\r\n/);
  },

  async "GraphiQL follows the explorer's signing in and out"({ page, open, link, button }) {
    const graphiql = await page.context().newPage();
    const query = "{ viewer { spaces } }";
    const answers = (pattern) =>
      eventually(async () => {
        const editor = graphiql.locator(".graphiql-query-editor .CodeMirror");
        await editor.evaluate((element, text) => element.CodeMirror.setValue(text), query);
        await graphiql.locator(".graphiql-execute-button").click();
        await graphiql
          .locator(".result-window")
          .getByText(/data|errors/)
          .first()
          .waitFor({ timeout: 5000 });
        return graphiql.locator(".result-window").innerText();
      }, pattern);
    await graphiql.goto(`${link.origin}/graphiql#token=${token({ spaces: ["older"] })}`);
    await answers(/"older"/);
    await open("traces", token({ spaces: ["fresh"] }));
    await answers(/"fresh"/);
    await Promise.all([graphiql.waitForEvent("load"), button("Sign out").click()]);
    await answers(/UNAUTHENTICATED/);
    assert.doesNotMatch(await graphiql.evaluate("JSON.stringify(localStorage)"), /viewer|Bearer/);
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
      [`agents?space=${space}`, "totalCount"],
      [`tool?space=${space}&id=track`, "interval"],
      ["why", "causes"],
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
