import { readFileSync } from "node:fs";
import { eventually, grouped, shows, suite } from "./explorer.js";

const ledger = JSON.parse(readFileSync(new URL("../../testdata/written/agent-builder.expected.json", import.meta.url), "utf8"));
const where = `space=${process.env.ELASTIC_SPACE}&from=2026-10-05&to=2026-10-06`;

const tests = {
  async "the overview shows the ledger's totals"({ page, open, figure }) {
    const { totals, traces } = ledger;
    await open(`overview?${where}`);
    await shows(figure("Summary", "Traces"), grouped(traces.length));
    await shows(figure("Tokens", "Input tokens"), grouped(totals.inputTokens));
    await shows(figure("Tokens", "Output tokens"), grouped(totals.outputTokens));
    await shows(figure("Tokens", "Model calls"), grouped(totals.modelCalls));
    await shows(figure("Tools", "Tool calls"), grouped(totals.toolCalls));
    await shows(figure("Tools", "Errors"), grouped(totals.failedToolCalls));
    await shows(page.getByRole("figure", { name: "Top users" }).locator(".ranked"), ledger.userId);
  },

  async "a search leads to a trace, its content and its conversation"({ page, open, rows, spans, region }) {
    const trace = ledger.traces[1];
    await open(`traces?${where}&q=blue+kettle`);
    await shows(rows.locator(".preview"), [trace.input, trace.output]);
    await rows.click();
    await eventually(() => spans.count(), trace.spanCount);
    await shows(
      page.getByRole("group", { name: "Totals" }),
      new RegExp(`Tokens ${grouped(trace.inputTokens + trace.outputTokens)} `),
    );
    await spans.last().click();
    await shows(region("Output").locator(".prose"), trace.output);
    await page.getByText("Open the conversation").click();
    await shows(
      page.locator(".turn .prose"),
      ledger.traces.flatMap(({ input, output }) => [input, output]),
    );
  },
};

suite("on Elasticsearch", tests, process.env.ELASTIC_LINK);
