// Sums up the last 24 hours, then prints each run as it ends.
import { Spangraph } from "./client.js";
import { LastDayDocument, UpdatesDocument, type PriceFragment, type RunFragment } from "./generated.js";

function price({ usd, unpricedCalls }: PriceFragment): string {
  if (usd === null) return "no known cost";
  return `$${usd.toFixed(4)}` + (unpricedCalls > 0 ? ` plus ${unpricedCalls} unpriced` : "");
}

function describe(run: RunFragment): string {
  const figures = `${(run.durationMs / 1000).toFixed(2)} s, ${run.usage.totalTokens} tokens, ${price(run.cost)}`;
  return `${run.traceId} ${JSON.stringify(run.name)} ${figures}${run.status === "ERROR" ? ", failed" : ""}`;
}

async function main(): Promise<void> {
  const { SPANGRAPH_URL: url = "http://127.0.0.1:8080/graphql", SPANGRAPH_TOKEN: token, SPANGRAPH_SPACE: space } = process.env;
  if (!token) throw new Error("set SPANGRAPH_TOKEN");
  const spangraph = new Spangraph(url, token);

  const lastDay = (await spangraph.query(LastDayDocument, { space })).space;
  if (lastDay?.traceMetrics && lastDay.traces) {
    const { count, errorCount, cost } = lastDay.traceMetrics.total;
    console.log(`Last 24 hours: ${count} runs, ${errorCount} failed, ${price(cost)}. The costliest:`);
    for (const run of lastDay.traces.nodes) console.log(describe(run));
  }

  console.log("Waiting for runs. Ctrl-C stops.");
  for await (const { traceUpdated: run } of spangraph.subscribe(UpdatesDocument, { space })) {
    if (run.hasRoot) console.log(describe(run)); // the root is sent when the run ends
  }
}

main().catch((error: Error) => {
  console.error(error.cause instanceof Error ? `${error.message}: ${error.cause.message}` : error.message);
  process.exitCode = 1;
});
