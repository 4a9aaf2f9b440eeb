import assert from "node:assert/strict";
import { judged, run, sendAlone } from "./data.js";
import { drawn, eventually, shows, suite } from "./explorer.js";

const phone = { width: 390, height: 844 };

/** Each kind of view, with one agent's runs. */
function addresses({ space, trace }, [{ traceId }], name) {
  const views = [
    "overview?",
    "insights?",
    "traces?",
    "conversations?",
    `conversation?id=${name}&`,
    "agents?",
    `agent?id=${name}&`,
  ];
  return [...views.map((view) => `${view}space=${space}`), trace, `diff?space=${space}&id=${traceId}&other=${traceId}`];
}

async function loaded(page) {
  await page.getByRole("heading", { level: 1 }).waitFor();
  await eventually(() => page.locator(".loading").count(), 0);
  await page.evaluate(async () => void (await document.fonts.ready));
}

/** The texts of those elements that are cut short. */
const cut = (locator) =>
  locator.evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.innerText));

/** Runs in the page. Gives the texts whose contrast is below that of WCAG AA. */
function paleTexts() {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function luminance(colours) {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  }
  const behind = (element) => (element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : []);
  return [...document.querySelectorAll("body *")].flatMap((element) => {
    if (!element.checkVisibility() || ![...element.childNodes].some((node) => node.data?.trim())) return [];
    const [paper, ink] = [luminance(behind(element)), luminance([getComputedStyle(element).color])];
    const ratio = Math.max(paper / ink, ink / paper);
    return ratio < 4.5 ? `${element.textContent.slice(0, 30)}: ${ratio.toFixed(2)}` : [];
  });
}

suite("themes", {
  async "text stands out from what is behind it"({ page, open }) {
    const spans = run({ conversation: "helper" });
    const sent = await sendAlone(spans);
    const pale = [];
    for (const address of [
      ...addresses(sent, spans, "helper"),
      `${sent.trace}&span=${spans[3].spanId}`,
      "why?from=now-24h",
      "compare",
    ]) {
      await open(address);
      await loaded(page);
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        await eventually(() => page.evaluate(() => getComputedStyle(document.body).colorScheme), colorScheme);
        pale.push(...(await page.evaluate(paleTexts)).map((text) => `${address}, ${colorScheme}, ${text}`));
      }
    }
    assert.deepEqual(pale, []);
  },
});

suite("small screens", {
  async "at 390 px only a table of figures scrolls sideways, however long the names"({ page, open }) {
    await page.setViewportSize(phone);
    const name = "long_name_".repeat(8);
    const spans = run({ name, conversation: name, prompt: name, reply: name });
    judged(spans[0], name, 0.5);
    for (const address of addresses(await sendAlone(spans), spans, name)) {
      await open(address);
      await loaded(page);
      assert.deepEqual(
        await cut(page.locator("html, .page-body, .page-fill, .table-scroll:not(.dense), .tree-head")),
        [],
        address,
      );
    }
  },

  async "at 390 px a list can be sorted, and a row keeps its name beside its last figure"({ page, open, rows, button, param }) {
    await page.setViewportSize(phone);
    await open("traces");
    await button("Cost").click();
    await eventually(() => param("sort"), "COST");
    await open("models");
    await rows.first().locator("td").last().scrollIntoViewIfNeeded();
    assert.equal((await rows.first().locator("td").first().boundingBox()).x, 0);
  },

  async "at 390 px a ranking has whole names, and the filter's buttons are in view"({ page, open, panel, button }) {
    await page.setViewportSize(phone);
    await open("overview");
    await panel("Calls by model").scrollIntoViewIfNeeded();
    await eventually(async () => /traces/.test(await panel("Calls by model").textContent()), true);
    assert.deepEqual(await cut(page.locator(".ranked")), []);
    await open("traces");
    await button("Filter").click();
    await page.getByLabel("Verdict").waitFor();
    const { y, height } = await button("Apply").boundingBox();
    assert.ok(y + height <= phone.height);
  },

  async "a narrow trace shows what tells its spans apart"({ page, open, heading }) {
    const { trace } = await sendAlone(run({ name: "Incident Investigator" }));
    for (const size of [phone, { width: 1024, height: 700 }]) {
      await page.setViewportSize(size);
      await open(trace);
      await shows(heading, "Incident Investigator");
      await loaded(page);
      const names = page.locator(".span-name > span:not([class])");
      await shows(names, ["Incident Investigator", "first", "track", "weather", "last"]);
      assert.deepEqual(await cut(names.or(heading)), []);
    }
  },

  async "at 390 px a tooltip stays on the screen"({ page, open, panel }) {
    await page.setViewportSize(phone);
    await open("overview");
    const plot = await drawn(panel("Tokens by model"));
    const { width } = await plot.boundingBox();
    for (const share of [0.02, 0.45, 0.55, 0.98]) {
      await plot.hover({ position: { x: width * share, y: 50 } });
      const box = await panel("Tokens by model").getByRole("status").boundingBox();
      assert.ok(box.x >= 0 && box.x + box.width <= phone.width, JSON.stringify(box));
    }
  },

  async "at 390 px the dates on an axis stand apart"({ page, open, panel }) {
    await page.setViewportSize(phone);
    // A canvas has no elements to measure, so its text is noted as it is drawn.
    await page.addInitScript(() => {
      const { fillText } = CanvasRenderingContext2D.prototype;
      CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        const half = this.measureText(text).width / 2;
        if (this.textAlign === "center" && text) (this.canvas.labels ??= {})[text + x] = [x - half, x + half];
        fillText.call(this, text, x, y);
      };
    });
    const { space } = await sendAlone(run({ start: Date.parse("2025-03-30T10:00:00Z") }));
    for (const from of ["2025-03-29", "2025-03-22", "2025-03-01", "2024-06-01"]) {
      await open(`overview?space=${space}&from=${from}&to=2025-04-04`);
      await drawn(panel("Traces"));
      const labels = () =>
        panel("Traces")
          .locator("canvas")
          .evaluate((canvas) => Object.values(canvas.labels ?? {}));
      await eventually(async () => (await labels()).length > 0, true);
      const edges = (await labels()).flat();
      assert.deepEqual(
        edges,
        edges.toSorted((a, b) => a - b),
        from,
      );
    }
  },

  async "at 390 px Compare's pickers are folded away"({ page, open, figure }) {
    await page.setViewportSize(phone);
    await open("compare");
    await figure("All runs", "Cost").waitFor();
    assert.ok((await page.locator(".setup").boundingBox()).height < 60);
    await page.getByRole("button", { name: "baseline → candidate" }).click();
    await page.getByRole("combobox", { name: "Per case" }).selectOption("None");
    await shows(page.getByRole("heading", { level: 2 }), ["All runs"]);
    assert.ok(await page.getByRole("combobox", { name: "Per case" }).isVisible());
  },

  async "at 1024 by 700 the span is beside the tree"({ page, open, spans, region }) {
    await page.setViewportSize({ width: 1024, height: 700 });
    await open((await sendAlone(run())).trace);
    await spans.getByText("chat last").click();
    await shows(region("Output").locator("p"), "It is in Lyon.");
    const [tree, output] = [await page.getByRole("tree").boundingBox(), await region("Output").boundingBox()];
    assert.ok(output.x >= tree.x + tree.width && output.y + output.height <= 700, JSON.stringify(output));
  },
});
