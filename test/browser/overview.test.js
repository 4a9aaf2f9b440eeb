import assert from "node:assert/strict";
import { newSpace, newTrace, run, sendAlone } from "./data.js";
import { drawn, eventually, grouped, shows, suite } from "./explorer.js";

const day = 86_400_000;

suite("the overview", {
  async "every area shows the API's figures for the demo"({ page, open, api, figure }) {
    const count = (kind) => `spanMetrics(range: {from: "now-30d"}, filter: {kind: [${kind}]}) { total { count errorCount } }`;
    const { space } = await api(`{ space {
      traceMetrics(range: {from: "now-30d"}) { total { count usage { inputTokens } cost { usd } } }
      rounds: ${count("ROUND")} agents: ${count("AGENT")} tools: ${count("TOOL")} calls: ${count("MODEL, EMBEDDING")}
      users(range: {from: "now-30d"}, orderBy: {by: COST}, first: 8) { nodes { displayName userId } }
    } }`);
    const { total } = space.traceMetrics;
    await open("overview");
    await page.getByLabel("Time range").selectOption("Last 30 days");
    await shows(figure("Summary", "Traces"), grouped(total.count));
    await shows(figure("Summary", "Cost"), `≥ $${total.cost.usd.toFixed(2)}`);
    await shows(figure("Tokens", "Input tokens"), `≥ ${grouped(total.usage.inputTokens)}`);
    await shows(figure("Tokens", "Model calls"), grouped(space.calls.total.count));
    await shows(figure("Rounds", "Rounds"), grouped(space.rounds.total.count));
    await shows(figure("Agents", "Agent runs"), grouped(space.agents.total.count));
    await shows(figure("Tools", "Tool calls"), grouped(space.tools.total.count));
    await shows(figure("Tools", "Failed"), grouped(space.tools.total.errorCount));
    const users = space.users.nodes.map((user) => user.displayName ?? user.userId);
    await shows(page.getByRole("figure", { name: "Top users" }).locator(".ranked"), [...users, "Other", "Total"]);
    await page.setViewportSize({ width: 1440, height: 5000 });
    await eventually(() => page.locator("canvas").count(), 9);
  },

  async "a click on a bar opens exactly its traces, and a drag narrows the range"({ page, open, total, param, figure }) {
    await open("overview?from=now-10d");
    const chart = page.getByRole("figure", { name: "Traces", exact: true });
    const plot = chart.locator(".u-over");
    await plot.waitFor();
    const { x, y, width, height } = await plot.boundingBox();
    await page.mouse.move(x + width * 0.7, y + height - 2);
    const count = await chart.locator(".pointed b").innerText();
    await page.mouse.down();
    await page.mouse.up();
    await shows(total, count);
    assert.equal(param("outcome"), "not-failed");
    assert.match(param("from"), /T18:30:00/); // midnight in the browser's zone

    await page.goBack();
    await plot.waitFor();
    await page.mouse.move(x + width * 0.5, y + 20);
    await page.mouse.down();
    await page.mouse.move(x + width * 0.6, y + 20, { steps: 3 });
    await page.mouse.up();
    await eventually(async () => Math.round((Date.parse(param("to")) - Date.parse(param("from"))) / day), 1);
    await shows(figure("Summary", "Traces"), /^\d/);
  },

  async "a chart works by keyboard, and an unknown cost is never $0"({ page, open, figure, rows, param }) {
    const { space } = await sendAlone(run({ start: Date.parse("2026-03-02T10:00:10Z") }));
    await open(`overview?space=${space}&from=2026-03-02T10:00:00Z&to=2026-03-02T10:05:00Z`);
    await shows(figure("Summary", "Cost"), "unknown");
    await shows(figure("Tools", "Error rate"), "50%");
    assert.doesNotMatch(await page.locator("main").innerText(), /\$/);

    const chart = page.getByRole("figure", { name: "Tokens by model" });
    await drawn(chart);
    await chart.getByRole("group").press("Home");
    await shows(chart.getByRole("status"), /15:30 – 15:31 house-model 2.4K$/);
    await page.keyboard.press("Enter");
    await shows(rows, /invoke_agent helper/);
    assert.deepEqual([param("from"), param("to")], ["2026-03-02T10:00:00.000Z", "2026-03-02T10:01:00.000Z"]);
  },

  async "the summary counts a trace whole, as the list does, when the range ends during it"({ open, figure }) {
    const { space } = await sendAlone(run({ start: Date.parse("2026-03-02T10:00:58Z") }));
    await open(`overview?space=${space}&from=2026-03-02T10:00:00Z&to=2026-03-02T10:01:00Z`);
    await shows(figure("Summary", "Tokens"), "2.4K");
    await shows(figure("Tokens", "Model calls"), "1");
  },

  async "an unfinished run has not succeeded, and a rare failure is not 0%"({ page, open, figure }) {
    const tool = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "track" };
    const calls = Array.from({ length: 3000 }, (_, i) => newTrace()("track", null, 0, 1, tool, i === 0 ? "Lost" : undefined));
    const { space } = await sendAlone([...calls, run()[1]]);
    await open(`overview?space=${space}`);
    await shows(figure("Summary", "Error rate"), "<0.1%");
    await shows(figure("Tools", "Error rate"), "<0.1%");
    await shows(page.getByRole("figure", { name: "Traces", exact: true }).locator(".legend a"), ["Not failed", "Failed"]);
    await eventually(async () => (await page.locator("canvas").first().boundingBox()).height, 190);
  },

  async "Why? tells what it leaves out of each period"({ page, open }) {
    const runs = ["01", "02", "02"].flatMap((day) => run({ start: Date.parse(`2026-03-${day}T10:00:00Z`) }));
    await open(`why?space=${(await sendAlone(runs)).space}&from=2026-03-02T00:00:00Z&to=2026-03-03T00:00:00Z`);
    await shows(page.locator(".notice.warn"), /2 of the calls to house-model in the period before and 4 in this period have no/);
  },

  async "an empty range leads to the latest traces, and a custom one is in local time"({ page, open, figure, param, button }) {
    await open(`overview?space=${newSpace()}`);
    await shows(page.locator(".state h2"), "No traces yet");

    const { space } = await sendAlone(run({ start: Date.parse("2026-03-02T10:00:00Z") }));
    await open("overview");
    await page.getByRole("combobox", { name: "Space" }).selectOption(space);
    await page.getByText("Show the latest traces").click();
    await shows(figure("Summary", "Traces"), "1");

    await page.getByLabel("Time range").selectOption("Custom…");
    await page.getByLabel("From", { exact: true }).fill("2026-03-02T15:31");
    await button("Apply").click();
    await shows(page.locator(".state h2"), "No traces in this time range");
    assert.equal(param("from"), "2026-03-02T10:01:00.000Z");
  },

  async "a year of five digits is refused, in the dialog and in the address"({ page, open, button, param }) {
    await open("overview?from=2026-03-02&to=2026-03-03");
    await page.getByLabel("Time range").selectOption("Custom…");
    const end = page.getByLabel("To", { exact: true });
    await end.evaluate((input) => (input.value = "12026-03-03T00:00"));
    await button("Apply").click();
    assert.deepEqual([await end.evaluate((input) => input.validity.rangeOverflow), param("to")], [true, "2026-03-03"]);
    for (const address of [
      "overview?to=12026-03-03",
      "traces?step=tool&from=now-99999999999w",
      "conversations?from=%2B275760-09-14",
    ]) {
      await open(address);
      await shows(page.getByRole("alert").getByRole("heading"), "The server cannot use this request");
    }
  },

  async "the figures do not wait for the insights or the period before"({ page, open, figure, panel }) {
    await page.route(
      "**/graphql",
      (route) => /query (Insights|PeriodBefore)/.test(route.request().postData()) || route.continue(),
    );
    await open("overview");
    await shows(figure("Summary", "Traces"), /^\d/);
    await panel("Top insights").getByRole("status", { name: "Loading" }).waitFor();
  },

  async "a warning that comes with responses is shown once, and goes with the view"({
    page,
    open,
    rewrite,
    figure,
    follow,
    rows,
  }) {
    const warn = (response) => (response.extensions.warnings = [{ code: "UNREADABLE_EVENTS", message: "Events are missing." }]);
    for (const operation of ["Overview", "PeriodBefore"]) await rewrite(operation, warn);
    await open("overview?from=now-1d");
    await figure("Summary", "Traces").waitFor();
    await page.getByText("Changes are from the period before").waitFor();
    await shows(page.locator(".warnings p"), ["Events are missing."]);
    await follow("#/tools");
    await rows.first().waitFor();
    await shows(page.locator(".warnings p"), []);
  },

  async "a failure says why and can be retried"({ page, open, figure, button }) {
    await open("overview?from=yesterday");
    await shows(page.getByRole("alert"), /cannot use this request.*yesterday/);
    await page.context().setOffline(true);
    await page.getByLabel("Time range").selectOption("Last hour");
    await shows(page.getByRole("alert"), /The server cannot be reached/);
    await page.context().setOffline(false);
    await button("Try again").click();
    await shows(figure("Summary", "Traces"), /^\d/);
  },

  async "the theme follows the system until it is switched"({ page, open, button, heading }) {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const [light, dark] = ["rgb(247, 247, 249)", "rgb(13, 14, 18)"];
    await page.emulateMedia({ colorScheme: "dark" });
    await open("overview");
    await eventually(background, dark);
    await button("Switch theme").click();
    await page.reload();
    await shows(heading, "Overview");
    assert.equal(await background(), light);
  },
});
