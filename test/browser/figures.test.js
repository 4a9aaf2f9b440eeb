import assert from "node:assert/strict";
import { agent, chat, judged, newTrace, run, send, sendAlone, token, tool } from "./data.js";
import { drawn, eventually, onBothStores, shows, suite } from "./explorer.js";
import { shop, stepsWhere, tracesWhere } from "./shop.js";

/** What each part of the overview counts: traces, or steps of a kind, and by what. */
const counted = {
  "Error rate": { only: (trace) => trace.failed },
  Traces: {},
  "Top users": { by: "user" },
  "Most failing tool": { kind: "tool", only: (step) => step.tool === "fax" && step.failed },
  "Cost by model": { kind: "model", by: "model" },
  "Costliest models": { kind: "model", by: "model" },
  "Costliest agents": { kind: "model", by: "agent" },
  "Model calls": { kind: "model" },
  "Tokens by model": { kind: "model", by: "model" },
  "Calls by model": { kind: "model", by: "model" },
  "Calls by provider": { kind: "model", by: "provider" },
  "Agent runs": { kind: "agent" },
  "Runs by agent": { kind: "agent", by: "agent" },
  "Busiest agents": { kind: "agent", by: "agent" },
  "Mean latency by agent": { kind: "agent", by: "agent" },
  "Slowest agents": { kind: "agent", by: "agent" },
  "Tool calls": { kind: "tool" },
  Failed: { kind: "tool", only: (step) => step.failed },
  "Calls by tool": { kind: "tool", by: "tool" },
  "Top tools": { kind: "tool", by: "tool" },
  "Calls by outcome": { kind: "tool" },
  "Failures by tool": { kind: "tool", by: "tool", only: (step) => step.failed },
};

/** Runs in the page. It reads each link as a person would, and nothing from its address. */
const readLinks = (links) =>
  links.map((link) => {
    const [panel, row] = [link.closest(".panel"), link.closest(".ranking li")];
    const isFailed = row && !link.matches(".ranked");
    return {
      href: link.hash,
      part: panel?.ariaLabel ?? link.closest(".figure").firstChild.textContent,
      label: (row?.firstChild ?? link).textContent,
      isFailed,
      named: [...(panel?.querySelectorAll(".ranked, .legend a") ?? [])].map(({ textContent }) => textContent),
      promisedTraces: !isFailed && /(\d+) traces?/.exec(row?.innerText ?? link.textContent)?.[1],
      promisedSteps: /^\d+$/.test(link.textContent) && link.textContent,
    };
  });

function expected({ part, label, isFailed, named }) {
  const { kind, by, only = () => true } = counted[part];
  const special = {
    Other: (item) => !named.includes(item[by]),
    Failed: (item) => item.failed,
    Succeeded: (item) => !item.failed,
    "Not failed": (item) => !item.failed,
  }[label];
  const inGroup = special ?? ((item) => !by || ["Total", "All"].includes(label) || item[by] === label);
  const test = (item) => only(item) && inGroup(item) && (item.failed || !isFailed);
  return kind ? stepsWhere((step) => step.kind === kind && test(step)) : { ids: tracesWhere(test) };
}

/** A ranking counts its traces when it comes into view. */
const wholePage = { width: 1440, height: 5000 };

const listed = (rows) => async () => (await rows.locator("code").allInnerTexts()).sort();

onBothStores("figures and their links", {
  async "the overview names the rare extremes, and leaves web requests out"({ page, open, server, figure, panel, region }) {
    await page.setViewportSize(wholePage);
    await open(`overview?${await shop(server)}`);
    await shows(region("What stands out").locator(".figure"), [
      "Costliest model grand $40.00, 85.1% of all",
      "Costliest agent auditor $40.00, 85.1% of all",
      "Slowest agent sleeper 50.0 s on average, over 1 run",
      "Most failing tool fax 3 of 3 calls failed",
    ]);
    // 27 runs at $0.25, two helpers at $0.125, and the auditor.
    await shows(panel("Costliest models").locator("li:is(:first-child, .other, .sum)"), [
      "grand 1 trace $40.00",
      "Other $1.00",
      "Total 28 traces $47.00",
    ]);
    await shows(panel("Costliest models").locator("p"), "Only the top 8 are named.");
    await shows(panel("Cost by model").locator(".legend a").first(), "grand");
    await shows(panel("Calls by model").locator("li").nth(1), "gpt-5.4-mini 4 traces 1 failed 4");
    await shows(figure("Summary", "Median latency"), /^(2.9\d|3.0\d) s$/);
    await shows(page.locator(".trend").first(), "+933% from 3");
    await page.getByLabel("Agent traces only").click();
    await shows(figure("Summary", "Traces"), "131");
    await shows(page.locator(".trend").first(), "×44 from 3");
    await shows(figure("Summary", "Median latency"), /^4[78](\.\d)? ms$/);
  },

  async "every link of the overview finds the traces that it promised"({ page, open, server, follow, rows, total }) {
    await page.setViewportSize(wholePage);
    // Lists without content are quicker, and there are over a hundred to open.
    await open(`overview?${await shop(server)}`, token({ scope: "traces:read identity:read" }));
    await page.getByText("Why?").first().waitFor();
    await eventually(() => page.locator(".loading, .ranking .traces:empty").count(), 0);
    const links = await page.locator(".page-body a").evaluateAll(readLinks);
    await page.setViewportSize({ width: 900, height: 300 }); // there is less to paint
    const toTraces = links.filter(({ href }) => href.startsWith("#/traces?"));
    assert.deepEqual(new Set(toTraces.map(({ part }) => part)), new Set(Object.keys(counted)));

    for (const href of new Set(toTraces.map((link) => link.href))) {
      await follow(href);
      for (const link of toTraces.filter((each) => each.href === href)) {
        const { ids, count } = expected(link);
        const about = `${link.part}, ${link.label}`;
        await eventually(
          async () => [about, await total.innerText(), await listed(rows)()],
          [about, String(ids.length), ids.sort()],
        );
        if (link.promisedTraces) assert.equal(link.promisedTraces, String(ids.length), about);
        if (link.promisedSteps) assert.equal(link.promisedSteps, String(count ?? ids.length), about);
        if (count) await shows(page.locator(".step-count"), new RegExp(`^with ${count} `));
      }
    }
    for (const href of new Set(links.filter((link) => !toTraces.includes(link)).map((link) => link.href))) {
      await follow(href);
      await page.locator("main :is(tbody tr, .figure, .waterfall, .advice, .tree)").first().waitFor();
    }
  },

  async "a bar opens its traces, though they began seconds or days before it"({ page, open, server, panel, rows }) {
    const where = await shop(server);
    for (const [minutes, name] of [
      [0, "early"],
      [5, "ancient"],
    ]) {
      await open(`overview?${where}`);
      await drawn(panel("Calls by tool"));
      await panel("Calls by tool").getByRole("group").press("Home");
      for (let i = 0; i < minutes; i++) await page.keyboard.press("ArrowRight");
      await shows(panel("Calls by tool").getByRole("status"), / tool-a 1$/);
      await page.keyboard.press("Enter");
      await shows(rows.getByRole("link"), [`invoke_agent ${name}`]);
    }
  },

  async "Why? leads to causes that add up, and Back to the same place"({ page, open, server, panel, rows }) {
    await open(`overview?${await shop(server)}`);
    await page.getByText("Why?").first().click();
    const bars = page.getByRole("list", { name: "Causes" }).getByRole("listitem");
    await shows(bars.first(), /^The period before .* \$0.50$/);
    await shows(bars.nth(1), /^Traffic .*auditor.* \+\$40.00$/);
    await shows(bars.last(), /^This period .* \$47.00$/);
    const amounts = (await bars.locator(".number").allInnerTexts()).map((text) =>
      Number(text.replace("−", "-").replace("$", "")),
    );
    assert.equal(
      amounts.slice(0, -1).reduce((sum, each) => sum + each),
      47,
    );
    const { left, width } = await bars
      .nth(1)
      .locator("i")
      .evaluate(({ style }) => ({ left: style.left, width: style.width }));
    assert.deepEqual([left, width], ["1.064%", "85.106%"]); // 0.5 and 40 of 47

    await page.goBack();
    const link = panel("Failures by tool").getByRole("link", { name: "fax" });
    await link.click();
    await rows.waitFor();
    await page.goBack();
    await shows(page.locator("a:focus"), "fax");
    assert.ok((await link.boundingBox()).y < 900);
  },

  async "the tables sort by any column"({ page, open, server, rows, button, total }) {
    const where = await shop(server);
    await open(`agents?${where}`);
    await shows(total, "15");
    await shows(rows.first(), /^agent-a 4 0 0% 3.00 s \S+ s 4.8K \$1.00 0.375$/);
    for (const [column, first] of [
      ["Cost", "auditor"],
      ["Mean latency", "sleeper"],
      ["Failed", "agent-b"],
      ["helpful", "agent-a"],
    ]) {
      await button(column).click();
      await shows(page.locator("th[aria-sort=descending]"), column);
      await shows(rows.first().getByRole("link").first(), first);
    }
    await open(`models?${where}&sort=failed`);
    await shows(rows.first(), /^gpt-5.4-mini 4 1 25% 500 ms \S+ ms 4.8K \$1.00 12\d ms (39\d|40\d) 25%$/);
    await open(`tools?${where}&sort=error_rate`);
    await shows(rows.first(), /^fax 3 3 100% 100 ms \S+ ms – –$/);
    await open(`users?${where}`);
    await shows(rows.first(), /^user-a 5 0 0% 12.4 s /);
    await button("User").click();
    await shows(rows.first().getByRole("link").first(), "=user");
  },

  async "a row leads to its page, and a figure there to its traces"({
    page,
    open,
    server,
    rows,
    anchor,
    figure,
    panel,
    heading,
  }) {
    const where = await shop(server);
    for (const [table, name, label, value, { ids }] of [
      ["models", "gpt-5.4-mini", "Calls", "4", stepsWhere((step) => step.model === "gpt-5.4-mini")],
      ["tools", "tool-a", "Calls", "10", stepsWhere((step) => step.tool === "tool-a")],
      ["agents", "agent-b", "Failed", "1", stepsWhere((step) => step.kind === "agent" && step.failed)],
      ["users", "user-a", "Traces", "5", { ids: tracesWhere((trace) => trace.user === "user-a") }],
    ]) {
      await open(`${table}?${where}`);
      await anchor(name).click();
      await shows(heading, name);
      await shows(figure("Figures", label), value);
      await drawn(panel("Latency"));
      await figure("Figures", label).getByRole("link").click();
      await eventually(listed(rows), ids.sort());
    }
    await open(`tool?${where}&id=nothing`);
    await shows(page.locator(".state h2"), "Nothing in this time range");
  },

  async "an agent's page draws whom it calls, and who calls it"({ page, open, server, anchor, panel, rows }) {
    await open(`agent?${await shop(server)}&id=agent-a`);
    const side = (name) => page.getByRole("list", { name, exact: true }).getByRole("listitem");
    await shows(side("Calls"), ["helper 2", "tool-a 1 failed 8", "gpt-5.4-mini 1 failed 4"]);
    assert.equal(await panel("Whom it calls").locator(".lines path").count(), 3);
    await drawn(panel("Mean helpful of its traces"));
    await anchor("helper").click();
    await shows(side("Called by"), ["agent-a 2"]);
    await shows(side("Calls"), ["model-b 2"]);
    await side("Called by").getByRole("link", { name: "2" }).click();
    await eventually(listed(rows), stepsWhere((step) => step.agent === "helper").ids.sort());
  },

  async "the insights name what to fix, with examples"({ page, open, server, anchor, heading }) {
    const failing = Array.from({ length: 30 }, () => newTrace()("execute_tool fax", null, 0, 1000, tool("fax"), "No answer"));
    await open(`overview?space=${(await sendAlone(failing, server)).space}`);
    await anchor("All insights").click();
    await shows(heading, "Insights");
    await shows(page.locator(".advice li"), /^Failing tool 30.0 s at stake in 30 traces .*fax/);
    await page.locator(".advice code").first().click();
    await shows(heading, "execute_tool fax");
  },

  async "two traces stand side by side, step by step"({ page, open, server, button, region }) {
    const [first, second] = [
      run({ reply: "It is in Lyon." }),
      run({ reply: "It is in Nice." }).filter(({ name }) => !name.endsWith("weather")),
    ];
    await open((await sendAlone([...first, ...second], server)).trace);
    await button("Compare").click();
    await page
      .getByRole("dialog")
      .getByRole("button", { name: /Where is my parcel/ })
      .click();
    await shows(region("Traces").locator("[data-role=assistant] p"), ["It is in Lyon.", "It is in Nice."]);
    const steps = region("Steps").locator("summary");
    await shows(steps.nth(3), "execute_tool weather Error 100 ms Not in this trace");
    await shows(region("Steps").locator("header span"), /^4 in both, 1 in one only/);
    await steps.nth(2).click();
    await shows(region("Output").locator("pre"), ['{ "place": "It is in Lyon." }', '{ "place": "It is in Nice." }']);
    await page.getByText("Swap").click();
    await shows(steps.nth(3), "Not in this trace execute_tool weather Error 100 ms");
  },

  async "a judge's score shows in lists, the trace and the transcript, and filters"({
    page,
    open,
    server,
    rows,
    button,
    region,
  }) {
    const [poor, fine] = [run({ name: "poor" }), run({ name: "fine", conversation: "talk-2" })];
    judged(poor[4], "right", 0.25, {
      "gen_ai.evaluation.score.label": "fail",
      "gen_ai.evaluation.explanation": "Wrong <b>town</b>.",
    });
    judged(fine[4], "right", 1);
    const { space } = await sendAlone([...poor, ...fine], server);
    await open(`conversations?space=${space}&q=talk-1`);
    await shows(rows.locator(".score"), ["right fail"]);
    await open(`traces?space=${space}`);
    await button("Filter").click();
    await page.getByRole("combobox", { name: "Score" }).selectOption("right");
    await page.getByLabel("Verdict").fill("<0.5");
    await button("Apply").click();
    await shows(rows.locator(".score"), ["right fail 0.25"]);
    await rows.click();
    await page.getByRole("treeitem").last().click();
    await shows(region("Span").locator(".scores"), "right fail 0.25 right: Wrong <b>town</b>.");
    await page.getByText("Open the conversation").click();
    await shows(page.locator(".turn .reasons"), "right: Wrong <b>town</b>.");
  },
});

suite("tables", {
  async "a file has every row, plain numbers, no formula, and no figure that is not known"({ open, download, rows }) {
    const names = ['=HYPERLINK("x")', "a;@b", "Zoë, 2", ...Array.from({ length: 120 }, (_, i) => `z${i}`)];
    const spans = names.flatMap((name) => {
      const span = newTrace();
      const root = span("run", null, 0, 1234, agent(name));
      return [root, span("chat", root, 0, 1, chat("Q", "A"))];
    });
    const { space } = await sendAlone(spans);
    await open(`agents?space=${space}`);
    await eventually(() => rows.count(), 100);
    const [name, text] = await download("CSV");
    const lines = text.split("\r\n");
    assert.equal(name, `agents-${space}.csv`);
    assert.equal(lines.length, 1 + 123 + 1);
    assert.equal(
      lines[0],
      '\uFEFF"agent","key","runs","failed","error_rate","mean_ms","p95_ms","tokens","uncounted_calls","cost_usd","unpriced_calls"',
    );
    for (const cell of [`"'=HYPERLINK(""x"")"`, `"a;'@b"`, '"Zoë, 2"'])
      assert.ok(lines.includes(`${cell},${cell},1,0,0,1234,1234,1200,0,,1`), cell);
    await rows.last().scrollIntoViewIfNeeded();
    await eventually(() => rows.count(), 123);
  },

  async "a tool has the tokens and the cost of what it called"({ open, rows }) {
    const span = newTrace();
    const use = span("execute_tool ask", null, 0, 100, tool("ask"));
    const { space } = await sendAlone([use, span("chat", use, 0, 50, chat("Q", "A", { "gen_ai.usage.cost": 0.5 }))]);
    await open(`tools?space=${space}&sort=tokens`);
    await shows(rows, "ask 1 0 0% 100 ms 100 ms 1.2K $0.50");
  },

  async "a link keeps the moment at which its figure was counted"({ page, open, rows, total, button }) {
    const { space } = await sendAlone(run());
    await open(`tools?space=${space}&sort=failed`);
    const link = rows.first().getByRole("link").nth(2);
    await shows(link, "1");
    await send(space, run({ start: Date.now() - 1100 }));
    await link.click();
    await shows(page.locator(".step-count"), "with 1 failed tool call");
    await button("Remove the filter As of").click();
    await shows(total, "2");
  },
});
