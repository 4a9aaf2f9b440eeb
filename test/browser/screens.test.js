import assert from "node:assert/strict";
import { run, sendAlone } from "./data.js";
import { drawn, eventually, shows, suite } from "./explorer.js";

const phone = { width: 390, height: 844 };

suite("small screens", {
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
