import assert from "node:assert/strict";
import { agent, newSpace, newTrace, run, send, sendAlone, tool } from "./data.js";
import { eventually, grouped, shows, suite } from "./explorer.js";

const counter = (api) => async (filter) =>
  grouped(
    (await api(`{ space { traces(range: {from: "now-30d"}, filter: ${filter}, first: 1) { totalCount } } }`)).space.traces
      .totalCount,
  );

suite("the list of traces", {
  async "scrolling loads the next pages in order, and Back returns to the row"({ page, open, api, rows, heading }) {
    const { nodes } = (await api(`{ space { traces(range: {from: "now-7d"}, first: 150) { nodes { traceId } } } }`)).space.traces;
    await open("traces");
    for (const count of [50, 100]) {
      await eventually(() => rows.count(), count);
      await rows.last().scrollIntoViewIfNeeded();
    }
    await shows(
      rows.locator("code"),
      nodes.map(({ traceId }) => traceId.slice(0, 8)),
    );

    await rows.nth(119).getByRole("link").press("ArrowDown");
    await page.keyboard.press("Enter");
    await page.getByRole("tree").waitFor();
    assert.match(page.url(), new RegExp(nodes[120].traceId));
    await page.goBack();
    await shows(heading, "Traces");
    await shows(page.locator("tbody tr:focus-within code"), nodes[120].traceId.slice(0, 8));
  },

  async "search, filters and order are in the address"({ page, open, api, total, rows, button }) {
    const count = counter(api);
    await open("traces?from=now-30d");
    await shows(total, await count("{}"));
    await page.keyboard.press("/");
    await page.keyboard.type("pickup point");
    await page.keyboard.press("Enter");
    await shows(total, "50+");
    assert.equal(await page.locator(":focus").inputValue(), "pickup point");
    await total.getByRole("button").click();
    await shows(total, await count(`{text: "pickup point"}`));
    await page.getByRole("searchbox").fill("");

    await button("Filter").click();
    await page.getByRole("combobox", { name: "Tool" }).selectOption("track_shipment");
    await page.getByRole("combobox", { name: "Outcome" }).selectOption("Any step failed");
    await page.getByLabel("Seconds, at least").fill("6.5");
    await button("Apply").click();
    const filtered = await count(`{hasSpan: {tool: ["track_shipment"]}, hasError: true, durationMs: {gte: 6500}}`);
    await shows(total, filtered);
    await page.reload();
    await shows(total, filtered);
    await button("Remove the filter Outcome").click();
    await shows(total, await count(`{hasSpan: {tool: ["track_shipment"]}, durationMs: {gte: 6500}}`));

    await page.getByRole("navigation").getByText("Traces").click();
    await shows(total, await count("{}"));
    await button("Tokens").click();
    const { space } = await api(
      `{ space { traces(range: {from: "now-30d"}, orderBy: {by: TOTAL_TOKENS}, first: 1) { nodes { traceId } } } }`,
    );
    await shows(rows.first().locator("code"), space.traces.nodes[0].traceId.slice(0, 8));
  },

  async "a whole id is found at any age, and agent traces can be told from others"({ page, open, rows }) {
    const old = run({ name: "old", start: Date.parse("2026-01-05T00:00:00Z") });
    const { space } = await sendAlone([...old, ...run(), newTrace(Date.now() - 5000)("GET /health", null, 0, 1)]);
    const names = rows.getByRole("link");
    await open(`traces?space=${space}`);
    await shows(names, ["invoke_agent helper"]);
    await page.getByLabel("Agent traces only").click();
    await shows(names, ["GET /health", "invoke_agent helper"]);
    for (const [text, locator, expected] of [
      [old[0].traceId.toUpperCase(), names, ["invoke_agent old"]],
      ["no such words", page.locator(".state h2"), "No traces match"],
    ]) {
      await page.getByRole("searchbox").fill(text);
      await page.keyboard.press("Enter");
      await shows(locator, expected);
    }
  },

  async "a new trace streams in, and is updated in place as it grows"({ page, open, rows, total }) {
    const space = newSpace();
    await open(`traces?space=${space}`);
    await shows(page.locator(".live"), "Live");
    await shows(page.locator(".state h2"), "No traces yet");
    const [root, first, ...rest] = run();
    await send(space, [first]);
    await shows(rows, /Unfinished Where is my parcel\? .* 1,200 unknown$/);
    await send(space, [...rest, root]);
    await shows(rows, /^[^\n]* 1 error Where is my parcel\? It is in Lyon. 4.00 s 2,400 unknown$/);

    await send(space, run({ name: "ancient", start: Date.parse("2026-01-05T00:00:00Z") }));
    await send(space, run({ name: "earlier", start: Date.now() - 600_000 }));
    await send(space, run({ name: "later", start: Date.now() - 10_000 }));
    await shows(rows.getByRole("link"), ["invoke_agent later", "invoke_agent helper", "invoke_agent earlier"]);
    await shows(total, "3");
  },

  async "a row moves when its root arrives, shows its errors before that, and leaves when it is deleted"({
    page,
    open,
    rows,
    total,
    api,
  }) {
    const span = newTrace(Date.now() - 120_000);
    const root = span("invoke_agent long", null, 0, 100_000, agent("long"));
    const late = span("execute_tool late", root, 90_000, 91_000, tool("late"), "No luck here");
    const { space } = await sendAlone([late, ...run()]);
    await open(`traces?space=${space}`);
    await shows(page.locator(".live"), "Live");
    await shows(rows.getByRole("link"), ["execute_tool late", "invoke_agent helper"]);
    await shows(rows.first().locator(".badge"), ["Unfinished", "1 error"]);
    await send(space, [root]);
    await shows(rows.getByRole("link"), ["invoke_agent helper", "invoke_agent long"]);
    await api(`mutation { deleteTraces(space: "${space}", filter: {traceId: ["${root.traceId}"]}) }`);
    await shows(rows.getByRole("link"), ["invoke_agent helper"]);
    await shows(total, "1");
  },

  async "the breadcrumb returns to the same filters, order and place"({ page, open, rows, param }) {
    await open("traces?outcome=not-failed&sort=COST");
    await eventually(() => rows.count(), 50);
    await rows.last().scrollIntoViewIfNeeded();
    const row = rows.nth(70);
    await row.scrollIntoViewIfNeeded();
    const [id, { y }] = [await row.locator("code").innerText(), await row.boundingBox()];
    await row.click();
    await page.locator(".crumb").click();
    await shows(page.locator("tbody tr:focus-within code"), id);
    assert.deepEqual([param("outcome"), param("sort"), (await row.boundingBox()).y], ["not-failed", "COST", y]);
  },

  async "a search is counted when its number is clicked"({ open, rows, total }) {
    const said = (i) => ({
      "gen_ai.operation.name": "chat",
      "gen_ai.conversation.id": `c${i >> 1}`,
      "gen_ai.input.messages": i < 120 ? "a walrus" : "a seal",
    });
    const { space } = await sendAlone(Array.from({ length: 130 }, (_, i) => newTrace()("chat", null, 0, 1, said(i))));
    for (const [list, all] of Object.entries({ traces: "120", conversations: "60" })) {
      await open(`${list}?space=${space}&q=walrus`);
      await shows(total, "50+");
      assert.equal(await rows.count(), 50);
      await total.getByRole("button").click();
      await shows(total, all);
      await open(`${list}?space=${space}&q=seal`);
      await shows(total, list === "traces" ? "10" : "5");
    }
  },

  async "a chip names what the address holds as a key"({ page, open, api }) {
    const { users } = (await api(`{ space { users(range: {from: "now-7d"}, first: 1) { nodes { key displayName } } } }`)).space;
    await open(`traces?agent=support-assistant&user=${users.nodes[0].key}`);
    await shows(page.locator(".chip"), ["Agent Support Assistant", `User ${users.nodes[0].displayName}`]);
  },

  async "a space with other traffic alone says so"({ page, open, rows, anchor }) {
    const { space } = await sendAlone([newTrace()("GET /health", null, 0, 1)]);
    await open(`traces?space=${space}`);
    await shows(page.locator(".state h2"), "No agent traces in this time range");
    await anchor("Include other traces").click();
    await shows(rows.getByRole("link"), "GET /health");
  },

  async "the file holds the traces of the filter"({ open, download, rows }) {
    const [kept, other] = [run({ name: "kept" }), run()];
    const { space } = await sendAlone([...kept, ...other]);
    await open(`traces?space=${space}&agent=kept`);
    await rows.waitFor();
    const [name, text] = await download("CSV");
    assert.deepEqual([name, text.includes(kept[0].traceId), text.trim().split("\n").length], [`traces-${space}.csv`, true, 2]);
  },

  async "what arrives while the stream is down shows once it is back"({ page, open, rows }) {
    const { space } = await sendAlone(run());
    await page.route("**/graphql", (route) =>
      route.request().postData().includes("subscription") ? route.abort() : route.continue(),
    );
    await open(`traces?space=${space}`);
    await shows(page.locator(".live"), "Reconnecting");
    await shows(rows.getByRole("link"), ["invoke_agent helper"]);
    await send(space, run({ name: "missed", start: Date.now() - 10_000 }));
    await page.unrouteAll();
    await shows(rows.getByRole("link"), ["invoke_agent missed", "invoke_agent helper"]);
    await shows(page.locator(".live"), "Live");
  },

  async "a run leaves a filtered list once it no longer matches"({ page, open, rows, total }) {
    const space = newSpace();
    await open(`traces?space=${space}&outcome=not-failed`);
    await shows(page.locator(".state h2"), "No traces match");
    const [root, first] = run();
    await send(space, [first]);
    await shows(rows, /Unfinished/);
    await shows(total, "1");
    await send(space, [{ ...root, status: { code: 2 } }]);
    await shows(page.locator(".state h2"), "No traces match");
    await shows(total, "0");
    assert.equal(await rows.count(), 0);
  },

  async "a failed first page outlasts new traces, and a failed count is made good"({ page, open, rows, total, button }) {
    const { space } = await sendAlone(run());
    let broken = "query Traces(";
    await page.route("**/graphql", (route) => (route.request().postData().includes(broken) ? route.abort() : route.continue()));
    await open(`traces?space=${space}`);
    await shows(page.locator(".live"), "Not live");
    await shows(page.getByRole("alert"), /cannot be reached/);
    await send(space, run());
    await page.waitForTimeout(1500); // nothing tells that the page has ignored it
    assert.equal(await rows.count(), 0);

    broken = "query TraceCount(";
    await button("Try again").click();
    await shows(total, "2");
    await send(space, run());
    await shows(page.locator(".live"), "Out of date");
    await page.unrouteAll();
    await shows(page.locator(".live"), "Live");
    await shows(total, "3");
    await eventually(() => rows.count(), 3);
  },

  async "clearing asks first"({ page, open, api, rows, button }) {
    const { space } = await sendAlone(run());
    await open(`traces?space=${space}`);
    await button("Clear space").click();
    await page.keyboard.press("Enter"); // the focus starts on Cancel
    await eventually(() => page.getByRole("dialog").count(), 0);
    assert.equal((await api(`{ space(id: "${space}") { traces { totalCount } } }`)).space.traces.totalCount, 1);
    await button("Clear space").click();
    await button("Delete all traces").click();
    await shows(page.getByRole("alert"), "Deleted 5 spans.");
    await shows(page.locator(".state h2"), "No traces yet");
    assert.equal(await rows.count(), 0);
  },
});
