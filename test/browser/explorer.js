// Drives the explorer. Whatever a test checks, it also fails on a script error, a breach of the
// content security policy, or a request to another host.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { elastic, embedded } from "./data.js";

/** Only ends a wait that would hang. */
const patienceMs = Number(process.env.BROWSER_PATIENCE_MS ?? 90_000);

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Runs tests that each get a fresh browser profile, signed in by a link that `dev` printed. */
export function suite(name, tests, server = embedded) {
  describe(name, () => {
    let browser;
    before(async () => (browser = await launch()));
    after(() => browser.close());
    for (const [title, test] of Object.entries(tests)) {
      it(title, async () => {
        // Half an hour off UTC, so that a bucket cut in the wrong zone shows.
        const profile = await browser.newContext({ viewport: { width: 1440, height: 900 }, timezoneId: "Asia/Kolkata" });
        try {
          const explorer = await drive(profile, new URL(server.link));
          await test({ ...explorer, server });
          assert.deepEqual(explorer.faults, []);
        } finally {
          await profile.close();
        }
      });
    }
  });
}

export function onBothStores(name, tests) {
  suite(`${name}, on the embedded store`, tests, embedded);
  suite(`${name}, on Elasticsearch`, tests, elastic);
}

async function drive(profile, link) {
  const faults = [];
  const token = link.hash.slice("#token=".length);
  profile.setDefaultTimeout(patienceMs);
  profile.on("request", (request) => new URL(request.url()).origin === link.origin || faults.push(`request to ${request.url()}`));
  const page = await profile.newPage();
  page.on("pageerror", (error) => faults.push(error.stack));
  await page.exposeFunction("violated", (directive) => faults.push(`violation of ${directive}`));
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) => window.violated(event.violatedDirective)),
  );

  return {
    page,
    faults,
    link,
    /** Loads a view afresh, with the link's token unless another is given. */
    async open(address, as = token) {
      await page.goto(`${link.origin}/healthz`);
      await page.evaluate((value) => localStorage.setItem("spangraph.token", value), as);
      await page.goto(`${link.origin}/#/${address}`);
    },
    /** Goes to an address as a link would, and waits until the view before it is gone. */
    async follow(href) {
      await page.evaluate(
        (hash) =>
          new Promise((shown) => {
            addEventListener("hashchange", () => shown(), { once: true });
            location.hash = hash;
          }),
        href,
      );
    },
    /** Presses a button, and gives the name and the text of the file that it downloads. */
    async download(name) {
      const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name, exact: true }).click()]);
      return [file.suggestedFilename(), await readFile(await file.path(), "utf8")];
    },
    /** Edits the responses to one operation, for states that a server is not easily brought into. */
    rewrite: (operation, edit) =>
      page.route("**/graphql", async (route) => {
        if (!route.request().postData().includes(`query ${operation}(`)) return route.fallback();
        const json = await (await route.fetch()).json();
        edit(json);
        return route.fulfill({ json });
      }),
    /** Asks the API directly. */
    async api(query) {
      const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
      const reply = await fetch(`${link.origin}/graphql`, { method: "POST", headers, body: JSON.stringify({ query }) });
      const { data, errors } = await reply.json();
      assert.equal(errors, undefined);
      return data;
    },
    param: (name) => new URLSearchParams(new URL(page.url()).hash.replace(/^[^?]*/, "")).get(name),
    region: (name) => page.getByRole("region", { name, exact: true }),
    panel: (name) => page.getByRole("figure", { name, exact: true }),
    anchor: (name) => page.locator("main").getByRole("link", { name, exact: true }),
    button: (name) => page.getByRole("button", { name, exact: true }),
    /** The value of a figure in an area of the overview or a comparison. */
    figure: (area, label) => page.getByRole("region", { name: area, exact: true }).locator(`dt:text-is("${label}") + dd`),
    rows: page.locator("tbody tr"),
    total: page.locator(".page-title .total"),
    spans: page.getByRole("treeitem"),
    heading: page.getByRole("heading", { level: 1 }),
  };
}

/** Waits until a function gives the expected value. */
export async function eventually(read, expected) {
  for (const deadline = Date.now() + patienceMs; ; await sleep(25)) {
    try {
      const got = await read();
      return expected instanceof RegExp ? assert.match(got, expected) : assert.deepEqual(got, expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Waits until elements have a text or match a pattern, or have these texts one by one. White space is collapsed. */
export function shows(locator, expected) {
  return eventually(async () => {
    const texts = (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
    return Array.isArray(expected) ? texts : texts.join("\n");
  }, expected);
}

/** A chart is drawn when it comes into view. Gives its plot. */
export async function drawn(panel) {
  await panel.getByRole("group").scrollIntoViewIfNeeded();
  await panel.locator("canvas").waitFor();
  return panel.locator(".u-over");
}

export const grouped = (number) => number.toLocaleString("en-US");
