import assert from "node:assert/strict";
import { run, sendAlone, token } from "./data.js";
import { eventually, shows, suite } from "./explorer.js";

const stored = (page) => page.evaluate(() => localStorage.getItem("spangraph.token"));

suite("signing in, and what a token may see", {
  async "the link from dev signs in, and leaves no token in the address or the history"({ page, link, heading, button }) {
    await page.goto(link.href);
    await shows(heading, "Overview");
    assert.equal(page.url(), `${link.origin}/#/overview?space=default`);
    assert.equal(`#token=${await stored(page)}`, link.hash);
    await page.goBack();
    assert.equal(page.url(), "about:blank");

    await page.goForward();
    await button("Sign out").click();
    await shows(heading, "Sign in with a token");
    assert.equal(await stored(page), null);
  },

  async "a pasted token leads to the view that was asked for, and a wrong one says so"({ page, link, heading }) {
    await page.goto(`${link.origin}/#/conversations`);
    await page.getByLabel("Token").fill(`${token({}).slice(0, -8)}AAAAAAAA`);
    await page.keyboard.press("Enter");
    await shows(page.getByRole("alert"), /token/);
    await page.getByLabel("Token").fill(`Bearer ${token({})} `);
    await page.keyboard.press("Enter");
    await shows(heading, "Conversations");
  },

  async "a token that expires takes its traces off the page"({ page, open, rows, param }) {
    await open("traces?agentic=1", token({ seconds: 4 }));
    await shows(page.getByRole("alert"), /expired/);
    assert.equal(await rows.count(), 0);
    assert.equal(param("agentic"), "1");
  },

  async "a token for another space opens its own"({ page, open, rows, param }) {
    const { space } = await sendAlone(run());
    await open(`trace?space=default&id=${"1".repeat(32)}`, token({ spaces: [space] }));
    await shows(page.getByRole("alert"), `Your token does not grant the space default. This is ${space}.`);
    await shows(rows.getByRole("link"), "invoke_agent helper");
    assert.equal(param("space"), space);
  },

  async "a bad sign-in link leaves every tab signed in"({ page, open, link, heading }) {
    await open("tools");
    const [good, other] = [await stored(page), await page.context().newPage()];
    await other.goto(`${link.origin}/#token=${token({ seconds: -3600 })}`);
    await shows(other.getByRole("alert"), /^The new token was refused.*expired/);
    await shows(other.getByRole("heading", { level: 1 }), "Overview");
    await other.goto(`${link.origin}/graphiql#token=${token({ seconds: -3600 })}`);
    await other.locator(".graphiql-execute-button").waitFor();
    assert.equal(await stored(page), good);
    await shows(heading, "Tools");
  },

  async "a scope that is not granted is refused in words"({ page, open, button }) {
    await open("overview", token({ scope: "traces:write" }));
    await shows(page.getByRole("alert"), /traces:read/);
    await button("Use another token").click();
    await eventually(() => stored(page), null);
  },

  async "without content:read, numbers show and content is marked as withheld"({ page, open, rows, spans, region, button }) {
    const { space } = await sendAlone(run());
    const leaks = async () => assert.doesNotMatch(await page.content(), /parcel|Lyon|user-17/);
    await open(`traces?space=${space}`, token({}));
    await shows(rows, /invoke_agent helper .* Withheld Withheld 4.00 s 2,400 unknown$/);
    assert.equal(await button("Clear space").count(), 0);
    await leaks();
    await page.getByPlaceholder("Search a span name").fill("execute_tool tr");
    await page.keyboard.press("Enter");
    await page.waitForURL(/q=/);
    await rows.click();
    await shows(spans, ["invoke_agent helper 2.4K 4.00 s", "execute_tool track 2.50 s"]);
    await page.getByLabel("Filter spans").fill("");
    await spans.getByText("chat last").click();
    await shows(region("Span").locator(".pills"), /^Latency 500 ms Tokens 1,200/);
    await shows(region("Input"), "Input Withheld Your token lacks the content:read scope.");
    assert.ok(await button("Evalset").isDisabled());
    assert.equal(await page.getByRole("button", { name: /Thumbs|Delete/ }).count(), 0);
    await leaks();

    await page.getByText("Open the conversation").click();
    await shows(page.locator(".turn .prose"), ["Withheld", "Withheld"]);
    await leaks();
  },

  async "markup in a trace stays text in every view"({ page, open, rows, spans, region, heading }) {
    const markup = `<img src=/missing onerror="document.title='run'"><script>document.title='run'</script>`;
    const { space } = await sendAlone(run({ prompt: markup, reply: markup, name: markup, conversation: markup }));
    async function isText(locator) {
      await eventually(async () => (await locator.innerText()).includes(markup), true);
      assert.equal(await page.locator("main img, main script").count(), 0);
      assert.notEqual(await page.title(), "run");
    }
    await open(`overview?space=${space}`);
    await isText(page.getByRole("figure", { name: "Runs by agent" }));
    await page.getByRole("navigation").getByText("Agents").click();
    await isText(rows);
    await rows.getByRole("link").first().click();
    await isText(heading);
    await page.getByRole("navigation").getByText("Traces").click();
    await isText(rows.locator(".preview").first());
    await rows.getByRole("link").click();
    await spans.getByText("chat last").click();
    await isText(heading);
    await isText(region("Input"));
    await region("Output").getByText("Raw").click();
    await page.getByLabel("Search this span").fill("<img src");
    await shows(page.locator("mark").first(), "<img src");
    await spans.getByText("execute_tool weather").click();
    await isText(page.locator(".notice.bad"));
    await page.getByText("Open the conversation").click();
    await isText(page.locator(".turn .prose").first());
    await page.getByRole("navigation").getByText("Conversations").click();
    await isText(rows.locator("code"));
  },

  async "the policy refuses markup, should a bug ever let some through"({ page, open, heading, faults }) {
    await open("compare");
    await shows(heading, "Compare");
    await assert.rejects(
      page.evaluate(() => document.createRange().createContextualFragment("<b></b>")),
      /TrustedHTML/,
    );
    await eventually(() => faults, ["violation of require-trusted-types-for"]);
    faults.length = 0;
  },
});
