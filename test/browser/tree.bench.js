// Prints the processor time that the page's main thread spends on a frame while the tree scrolls.
import { sendAlone, wideTrace } from "./data.js";
import { launch } from "./explorer.js";

const frames = 200;
const link = new URL(process.env.DEMO_LINK);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
const devtools = await page.context().newCDPSession(page);
await page.goto(link.href);
await devtools.send("Performance.enable", { timeDomain: "threadTicks" });

async function busyMs(work) {
  const read = async () =>
    (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const before = await read();
  await work();
  return ((await read()) - before) * 1000;
}

/** Four rows a frame, down and up again, so that both sizes make as many rows. */
async function scroll(tree, count) {
  for (let frame = 0; frame < count; frame++) {
    tree.scrollTop += frame % 100 < 50 ? 120 : -120;
    await new Promise(requestAnimationFrame);
  }
}

const perFrame = [];
for (const count of [500, 5000]) {
  await page.goto(`${link.origin}/#/${(await sendAlone(wideTrace(count))).trace}`);
  await page.getByText(`Spans ${count.toLocaleString("en-US")}`).waitFor();
  const tree = page.getByRole("tree");
  await tree.evaluate(scroll, 100); // warms up
  perFrame.push((await busyMs(() => tree.evaluate(scroll, frames))) / frames);
  console.log(`${count} spans: ${perFrame.at(-1).toFixed(1)} ms a frame`);
}
console.log(`ratio: ${(perFrame[1] / perFrame[0]).toFixed(2)}`);
await browser.close();
