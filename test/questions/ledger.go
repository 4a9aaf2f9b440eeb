// Package questions adds scores, teams, failures and first-token times to a corpus, and knows the right
// answers to testdata/operations/questions.graphql.
package questions

import (
	"math/rand/v2"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

// Ledger is what happened, as it was decided before any span was sent.
type Ledger struct {
	Rounds []corpus.Round
	notes  []note // one for each round
}

// note is what was added to a round.
type note struct {
	version, team               string
	teamOnResource              bool
	score                       float64
	agentFailed, subAgentFailed bool
}

// Write sends a clean corpus with a score on every trace.
func Write(tb testing.TB, backend *harness.Backend, options corpus.Options) *Ledger {
	tb.Helper()
	l, random := &Ledger{}, rand.New(rand.NewPCG(options.Seed, 3))
	for batch, rounds := range corpus.Batches(options) {
		records := batch.Records
		for _, round := range rounds {
			n := note{
				version: []string{"v1", "v2", "v3"}[random.IntN(3)], team: []string{"search", "sales", "care", "data"}[random.IntN(4)],
				teamOnResource: random.IntN(3) == 0, score: float64(random.IntN(1<<16)) / (1 << 16), // exact in 32 bits
				agentFailed: random.IntN(4) == 0, subAgentFailed: len(round.Runs) > 1 && random.IntN(2) == 0,
			}
			n.mark(records[:round.Spans], random)
			records, l.notes = records[round.Spans:], append(l.notes, n)
			batch.Logs = append(batch.Logs, trace.Log{TraceID: round.TraceID, Event: trace.Event{
				Name: "gen_ai.evaluation.result", Time: round.Start.Add(49 * time.Hour),
				Attributes: trace.Attributes{"gen_ai.evaluation.name": "correctness", "gen_ai.evaluation.score.value": n.score},
			}})
		}
		l.Rounds = append(l.Rounds, rounds...)
		backend.Write(tb, options.Space, store.Batch{Records: batch.Records}, store.Batch{Logs: append(batch.Logs, batch.Logs[0])})
	}
	return l
}

// mark takes a round's spans, of which the root is the last.
func (n note) mark(records []trace.Record, random *rand.Rand) {
	root := &records[len(records)-1]
	root.Attributes["gen_ai.prompt.version"] = n.version
	for i := range records {
		record := &records[i]
		if n.teamOnResource {
			record.Resource = trace.Attributes{"service.name": "kibana", "app.team": n.team}
		}
		switch record.Attributes["elastic.inference.span.kind"] {
		case "AGENT":
			isMain := record.ParentID == root.SpanID
			if isMain && !n.teamOnResource {
				record.Attributes["app.team"] = n.team
			}
			if isMain && n.agentFailed || !isMain && n.subAgentFailed {
				record.Status = trace.StatusError
			}
		case "LLM":
			cached := record.Attributes["gen_ai.usage.cache_read.input_tokens"] != nil // which the second emitter counts in another way
			if millis := firstToken(record.End.Sub(record.Start)); cached || random.IntN(3) == 0 {
				record.Attributes["gen_ai.response.time_to_first_chunk"] = millis / 1000
			} else { // as the Vercel AI SDK has it
				delete(record.Attributes, "elastic.inference.span.kind")
				record.Scope.Name = "ai"
				record.Attributes["ai.operationId"], record.Attributes["ai.response.msToFirstChunk"] = "ai.streamText.doStream", millis
			}
		}
	}
}

func firstToken(call time.Duration) float64 { return float64(1 + call.Milliseconds()/3) }

// teamOf is nil for the call that makes a title, which lies beside the agent, unless the resource has the team.
func (n note) teamOf(round *corpus.Round, call corpus.Call) any {
	if main := round.Runs[len(round.Runs)-1]; call.Start.Before(main.Start) && !n.teamOnResource {
		return nil
	}
	return n.team
}
