import { elastic, newSpace, run, send, testdata, token } from "./data.js";
import { eventually, grouped, shows, suite } from "./explorer.js";

const ledger = JSON.parse(testdata("written/agent-builder.expected.json"));
const where = `space=${process.env.ELASTIC_SPACE}&from=2026-10-05&to=2026-10-06`;

const tests = {
  async "the overview shows the ledger's totals"({ open, figure, panel, total }) {
    const { totals, traces } = ledger;
    await open(`overview?${where}`);
    await shows(figure("Summary", "Traces"), grouped(traces.length));
    await shows(figure("Tokens", "Input tokens"), grouped(totals.inputTokens));
    await shows(figure("Tokens", "Output tokens"), grouped(totals.outputTokens));
    await shows(figure("Tokens", "Model calls"), grouped(totals.modelCalls));
    await shows(figure("Tools", "Tool calls"), grouped(totals.toolCalls));
    await shows(figure("Tools", "Failed"), grouped(totals.failedToolCalls));
    await shows(panel("Top users").locator(".ranked"), [ledger.userId, "Total"]);
    await figure("Rounds", "Rounds").getByRole("link").click();
    await shows(total, grouped(traces.length));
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

  async "an empty space tells of a stream that is not read, and of the flag for it"({ open, region }) {
    const space = newSpace();
    await send(space, run(), { ...elastic, dataset: "generic" });
    await open("overview", token({ spaces: [space] }));
    await shows(region("Streams that are not read").locator("p"), `traces-generic.otel-${space} Pass --dataset generic.`);
  },

  async "a store that is only read offers neither scoring nor deleting"({ page, open, spans }) {
    await open(`trace?${where}&id=${ledger.traces[0].traceId}`);
    await spans.first().waitFor();
    await shows(page.getByRole("button", { name: /Thumbs|Delete|Compare/ }), ["Compare"]);
  },

  async "a refused score is told in a sentence"({ page, open, button }) {
    await open(`trace?${where}&id=${ledger.traces[0].traceId}`, token({ scope: "traces:read scores:write" }));
    await button("Thumbs up").click();
    await shows(page.getByRole("alert"), "The score was not saved. spangraph only reads from Elasticsearch.");
  },
};

suite("on Elasticsearch", tests, elastic);
