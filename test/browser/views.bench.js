// Visits addresses, and prints what each view asked of the API and what it showed. test/bench runs it.
import { setTimeout as sleep } from "node:timers/promises";
import { eventually, launch } from "./explorer.js";

const [origin, token, ...addresses] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, timezoneId: "UTC" });
page.on("pageerror", (error) => {
  throw error;
});
let requests = [];
page.on("request", (request) => request.url().endsWith("/graphql") && requests.push(request));

async function exchangeOf(request) {
  const reply = await (await request.response()).json();
  const { startTime, requestStart, responseEnd } = request.timing();
  return { request: request.postDataJSON(), reply, sent: startTime + requestStart, ms: responseEnd - requestStart };
}

/**
 * An answer may lead to further requests, so the page must have stayed quiet for a moment. Until then
 * nothing is read from the browser, since that would take the processors from what is timed.
 */
async function settle() {
  for (let seen = -1; seen < requests.length;) {
    seen = requests.length;
    await Promise.all(requests.map(async (request) => (await request.response()).finished()));
    await sleep(200);
    if (seen === requests.length) await eventually(() => page.locator(".loading:visible").count(), 0);
  }
}

await page.addInitScript((value) => localStorage.setItem("spangraph.token", value), token);
await page.goto(`${origin}/#/nowhere`); // a real view would fill the caches
await page.locator("nav").first().waitFor();
await settle();
const visits = [];
for (const address of addresses) {
  requests = [];
  await page.evaluate((hash) => (location.hash = hash), `#/${address}`);
  await eventually(() => requests.length > 0, true);
  await settle();
  const links = await page.locator('a[href^="#/"]').evaluateAll((all) => all.map(({ hash }) => /\w+/.exec(hash)[0]));
  const notices = await page.locator("main .state h2").allInnerTexts();
  visits.push({ exchanges: await Promise.all(requests.map(exchangeOf)), links: [...new Set(links)], notices });
}
console.log(JSON.stringify(visits));
await browser.close();
