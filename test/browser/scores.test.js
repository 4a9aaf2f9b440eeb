import assert from "node:assert/strict";
import { run, sendAlone, token } from "./data.js";
import { eventually, shows, suite } from "./explorer.js";

suite("giving scores", {
  async "thumbs and a note are kept, changed and taken back"({ page, open, api, button }) {
    const spans = run();
    const { space, trace } = await sendAlone(spans);
    const kept = async () =>
      (
        await api(
          `{ space(id: "${space}") { trace(traceId: "${spans[0].traceId}") { scores { name value label explanation } } } }`,
        )
      ).space.trace.scores;
    await open(trace);
    await button("Thumbs up").click();
    await eventually(kept, [{ name: "thumbs", value: 1, label: "up", explanation: null }]);
    await button("Write a note").click();
    await page.getByRole("textbox", { name: "Note" }).pressSequentially("Right/wrong?");
    await button("Save").click();
    await shows(page.locator(".reasons"), "thumbs, by dev: Right/wrong?");

    await page.reload();
    await eventually(() => button("Thumbs up").getAttribute("aria-pressed"), "true");
    await button("Thumbs down").click();
    await eventually(kept, [{ name: "thumbs", value: 0, label: "down", explanation: "Right/wrong?" }]);
    await shows(page.locator(".score"), ["thumbs down"]);
    await button("Thumbs down").click();
    await button("Write a note").click();
    await page.getByRole("textbox", { name: "Note" }).fill("");
    await button("Save").click();
    await eventually(kept, []);
  },

  async "failures are told one above the other, and each once"({ page, open, button, spans }) {
    await open((await sendAlone(run())).trace);
    await spans.first().waitFor();
    await page.route("**/graphql", (route) => route.abort());
    const toasts = page.locator(".toast");
    for (const name of ["Thumbs up", "Thumbs down", "JSON"]) await button(name).click();
    await eventually(() => toasts.count(), 2);
    const [upper, lower] = [await toasts.first().boundingBox(), await toasts.last().boundingBox()];
    assert.ok(upper.y + upper.height <= lower.y);
  },

  async "a turn and its conversation are scored apart, and by each reader apart"({ page, open, rows }) {
    const { space } = await sendAlone(run());
    const bar = (subject) => page.getByRole("group", { name: `Scores of the ${subject}` });
    const press = (subject, name) => bar(subject).getByRole("button", { name }).click();
    await open(`conversation?space=${space}&id=talk-1`);
    await press("trace", "Thumbs up");
    await press("conversation", "Thumbs down");
    await shows(page.locator(".score"), ["thumbs down", "thumbs up"]);

    await open(`conversation?space=${space}&id=talk-1`, token({ scope: "traces:read scores:write" }));
    assert.equal(await bar("trace").getByRole("button", { name: "Thumbs up" }).getAttribute("aria-pressed"), "false");
    await press("trace", "Thumbs up");
    await shows(bar("trace").locator(".score"), ["thumbs up ×2"]);
    await open(`conversations?space=${space}`);
    await shows(rows.locator(".score"), ["thumbs 0.667"]);
    await open(`agents?space=${space}`);
    await shows(rows.locator("td").last(), "1");
  },
});
