// Two hours of a shop in which the dearest, the slowest and the most failing are all rare, with a ledger of every step.
import { agent, chat, judged, newTrace, sendAlone, tool } from "./data.js";

const minute = 60_000;
const [from, to] = [Date.parse("2026-03-02T10:00:00Z"), Date.parse("2026-03-02T12:00:00Z")];
const spans = [];
const ledger = [];

/** Gives a trace's builder. Times are in milliseconds from its start. */
function begin(name, user, start, { ms = 3000, failed = false, score } = {}) {
  const span = newTrace(start);
  const root = span(`invoke_agent ${name}`, null, 0, ms, agent(name, { "user.id": user }), failed ? "It went wrong" : undefined);
  const steps = [{ kind: "agent", agent: name, start, failed }];
  spans.push(score === undefined ? root : judged(root, "helpful", score));
  ledger.push({ id: root.traceId, user, start, failed, steps });

  function within(parent, owner) {
    function add(step, at, length, attributes) {
      steps.push({ agent: owner, start: start + at, ...step });
      spans.push(
        span(`${step.kind} ${step[step.kind]}`, parent, at, at + length, attributes, step.failed ? "It went wrong" : undefined),
      );
      return spans.at(-1);
    }
    return {
      /** Only a call that succeeds names the dated model that answered. */
      call(model, usd, { at = 0, failed = false, provider = "acme" } = {}) {
        const answered = failed ? {} : { "gen_ai.response.model": `${model}-2026-01-15` };
        const figures = {
          "gen_ai.usage.cost": usd,
          "gen_ai.usage.cache_read.input_tokens": 250,
          "gen_ai.response.time_to_first_chunk": 0.125,
        };
        add(
          { kind: "model", model, provider, failed },
          at,
          500,
          chat("Q", "A", { "gen_ai.request.model": model, "gen_ai.provider.name": provider, ...answered, ...figures }),
        );
        return this;
      },
      use(name, { at = 1000, failed = false } = {}) {
        add({ kind: "tool", tool: name, failed }, at, 100, tool(name, failed ? { "error.type": "Busy" } : {}));
        return this;
      },
      delegate: (name) => within(add({ kind: "agent", agent: name, failed: false }, 2000, 800, agent(name)), name),
    };
  }
  return within(root, name);
}

// Nine busy agents, with 2 to 4 runs each. Each has a user, a tool and a model of its own.
const letters = [..."abcdefghi"];
letters.forEach((letter, i) => {
  for (let run = 0; run < 4 - Math.floor(i / 3); run++) {
    const trace = begin(`agent-${letter}`, `user-${letter}`, from + (10 + 10 * i + run) * minute, {
      failed: i === 1 && run === 0,
      score: i === 0 ? run / 4 : undefined,
    });
    trace.call(i === 0 ? "gpt-5.4-mini" : `model-${letter}`, 0.25, { failed: i === 0 && run === 0 });
    trace.use(`tool-${letter}`, { failed: i === 0 && run === 1 }).use(`tool-${letter}`, { at: 1200 });
    if (i === 0 && run < 2) trace.delegate("helper").call("model-b", 0.125, { at: 2100 });
  }
});

begin("auditor", "user-z", from + 105 * minute).call("grand", 40, { provider: "luxe" });
begin("sleeper", "user-a", from + 106 * minute, { ms: 50_000 });
begin("faxer", "=user", from + 107 * minute)
  .use("fax", { failed: true })
  .use("fax", { at: 1200, failed: true })
  .use("fax", { at: 1400, failed: true });

// These began before the range, by seconds and by days, and have a step in it. The last has one after it.
begin("early", "user-a", from - 2000).use("tool-a", { at: 2500 });
begin("ancient", "user-a", from - 4320 * minute, { ms: 4330 * minute }).use("tool-a", { at: 4325 * minute });
begin("agent-i", "user-i", to - 500).use("tool-i", { at: 1000 });

// The period before.
for (let run = 0; run < 2; run++) begin("agent-a", "user-a", from - (60 + run) * minute).call("gpt-5.4-mini", 0.25);

// Web requests outnumber them all.
for (let i = 0; i < 100; i++) spans.push(newTrace(from + i * minute)("GET /cart", null, 0, 48, { "user.id": "user-a" }));

const isWithin = ({ start }) => start >= from && start < to;

/** The short ids of the traces that start in the range and pass a test. */
export const tracesWhere = (test) => ledger.filter((trace) => isWithin(trace) && test(trace)).map(({ id }) => id.slice(0, 8));

/** Those of the traces with a step in the range that passes a test, and the number of such steps. */
export function stepsWhere(test) {
  const found = ledger.flatMap(({ id, steps }) => steps.filter((step) => isWithin(step) && test(step)).map(() => id.slice(0, 8)));
  return { ids: [...new Set(found)], count: found.length };
}

const sent = new Map();

/** Sends the shop to a server once, and gives the parameters that lead to it. */
export async function shop(server) {
  if (!sent.has(server)) sent.set(server, (await sendAlone(spans, server)).space);
  return `space=${sent.get(server)}&from=${new Date(from).toISOString()}&to=${new Date(to).toISOString()}`;
}
