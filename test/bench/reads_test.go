package bench

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/test/harness"
)

var (
	readNames      = []string{"TracePage", "OneTrace", "TokensByModel", "LatencySeries", "SessionPage"}
	ownerReadNames = []string{"NamedPage", "LongestTraces", "TokensByUser", "TokensByAgent"}
)

// reads asks the operations of reads.graphql and owners.graphql, and knows their right answers.
type reads struct {
	tb       testing.TB
	client   harness.Client
	document string
	ledger   []corpus.Round
	windows  *slider
	asked    int
}

func newReads(tb testing.TB, server *harness.Server, space string, ledger []corpus.Round, windows *slider) *reads {
	return &reads{
		tb: tb, client: server.Reader(tb, space).With(harness.Variables{"space": space}), ledger: ledger,
		document: string(fixture.Read(tb, "operations/reads.graphql")) + string(fixture.Read(tb, "operations/owners.graphql")), windows: windows,
	}
}

// nextRound gives another trace each time, from all over the ledger.
func (r *reads) nextRound() *corpus.Round {
	r.asked++
	return &r.ledger[r.asked*7919%len(r.ledger)]
}

func (r *reads) ask(name string) (check func()) {
	w, round := r.windows.next(), r.nextRound()
	client := r.client.With(w.variables()).With(harness.Variables{"id": round.TraceID})
	client.Operation = name
	reply := client.Send(r.tb, r.document)
	return func() {
		space := harness.Data(r.tb, gjson.ParseBytes(reply)).Get("space")
		switch name {
		case "TracePage", "NamedPage":
			r.expectTraces(space.Get("traces.nodes"), w)
		case "OneTrace":
			input, _ := tokensOf(round.Calls)
			harness.Expect(r.tb, space.Get("trace.spans.nodes.#"), round.Spans)
			harness.Expect(r.tb, space.Get(`[trace.spans.nodes.#(kind=="MODEL")#.attributes.gen_ai\.operation\.name]`), [][]string{slices.Repeat([]string{"chat"}, len(round.Calls))})
			if got := sumOf(space.Get("trace.spans.nodes.#.usage.inputTokens")); got != input {
				r.tb.Errorf("trace %s has %d input tokens, want %d", round.TraceID, got, input)
			}
		case "TokensByModel":
			r.expectTokens(space.Get("spanMetrics.rows"), "model", w, func(_ *corpus.Round, call corpus.Call) (string, time.Time) { return call.Model, call.Start })
		case "TokensByAgent":
			r.expectTokens(space.Get("spanMetrics.rows"), "agent.key", w, func(_ *corpus.Round, call corpus.Call) (string, time.Time) { return call.Agent, call.Start })
		case "TokensByUser":
			r.expectTokens(space.Get("traceMetrics.rows"), "user.key", w, func(round *corpus.Round, _ corpus.Call) (string, time.Time) { return round.User, round.Start })
		case "LongestTraces":
			r.expectLongest(space.Get("traces.nodes"), w)
		case "LatencySeries":
			r.expectLatencies(space.Get("traceMetrics.rows"), w)
		default:
			r.expectConversations(space.Get("conversations.nodes"), w)
		}
	}
}

func sumOf(numbers gjson.Result) (sum int64) {
	for _, number := range numbers.Array() {
		sum += number.Int()
	}
	return sum
}

func tokensOf(calls []corpus.Call) (input, output int64) {
	for _, call := range calls {
		input, output = input+call.Input, output+call.Output
	}
	return input, output
}

// costOf is nil if no call has a price.
func costOf(calls []corpus.Call) (sum *float64) {
	for _, call := range calls {
		if usd, priced := harness.CostOf(call); priced {
			sum = cmp.Or(sum, new(0.0))
			*sum += usd
		}
	}
	return sum
}

// newest gives the first 50 of some rounds, newest first and then by an id.
func newest(rounds []*corpus.Round, id func(*corpus.Round) string) []*corpus.Round {
	slices.SortFunc(rounds, func(a, b *corpus.Round) int {
		return cmp.Or(cmp.Compare(b.Start.UnixMilli(), a.Start.UnixMilli()), cmp.Compare(id(a), id(b)))
	})
	return rounds[:min(len(rounds), 50)]
}

func (r *reads) roundsIn(w window) (rounds []*corpus.Round) {
	for i := range r.ledger {
		if w.holds(r.ledger[i].Start) {
			rounds = append(rounds, &r.ledger[i])
		}
	}
	return rounds
}

func (r *reads) expectTraces(nodes gjson.Result, w window) {
	var want [][]any
	for _, round := range newest(r.roundsIn(w), func(round *corpus.Round) string { return round.TraceID }) {
		input, output := tokensOf(round.Calls)
		want = append(want, []any{round.TraceID, round.Spans, input, output, costOf(round.Calls)})
	}
	harness.Expect(r.tb, nodes.Get("#.[traceId,spanCount,usage.inputTokens,usage.outputTokens,cost.usd]"), want)
}

func (r *reads) expectLongest(nodes gjson.Result, w window) {
	rounds := r.roundsIn(w)
	slices.SortFunc(rounds, func(a, b *corpus.Round) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.TraceID, b.TraceID))
	})
	var want []string
	for _, round := range rounds[:50] {
		want = append(want, round.TraceID)
	}
	harness.Expect(r.tb, nodes.Get("#.traceId"), want)
}

// expectTokens takes a function that tells to whom a call is charged, and at which time.
func (r *reads) expectTokens(rows gjson.Result, key string, w window, charge func(*corpus.Round, corpus.Call) (string, time.Time)) {
	calls := map[string][]corpus.Call{}
	for i := range r.ledger {
		for _, call := range r.ledger[i].Calls {
			if group, at := charge(&r.ledger[i], call); w.holds(at) {
				calls[group] = append(calls[group], call)
			}
		}
	}
	for _, row := range rows.Array() {
		group := row.Get("key." + key).Str
		input, output := tokensOf(calls[group])
		harness.Expect(r.tb, row.Get("stats.[usage.totalTokens,cost.usd]"), []any{input + output, costOf(calls[group])})
		delete(calls, group)
	}
	if len(calls) > 0 {
		r.tb.Errorf("tokens by %s: %d groups are missing", key, len(calls))
	}
}

func (r *reads) expectLatencies(rows gjson.Result, w window) {
	byHour := map[int64][]float64{}
	for _, round := range r.roundsIn(w) {
		hour := round.Start.Truncate(time.Hour).Unix()
		byHour[hour] = append(byHour[hour], round.Duration.Seconds()*1000)
	}
	for _, row := range rows.Array() {
		hour := row.Get("key.time").Time().Unix()
		durations := slices.Sorted(slices.Values(byHour[hour]))
		delete(byHour, hour)
		for figure, percent := range map[string]int{"p50": 50, "p95": 95, "p99": 99, "max": 100} {
			var want float64
			if len(durations) > 0 {
				want = durations[(percent*len(durations)+99)/100-1]
			}
			if got := row.Get("stats.durationMs." + figure).Float(); math.Abs(got-want) > want/100 {
				r.tb.Errorf("%s at %s: got %v, want %v", figure, row.Get("key.time").Str, got, want)
			}
		}
	}
	if len(byHour) > 0 {
		r.tb.Errorf("the series lacks %d hours", len(byHour))
	}
}

// A conversation is listed by its first trace in the range, and shows all its traces.
func (r *reads) expectConversations(nodes gjson.Result, w window) {
	first := map[string]*corpus.Round{}
	for _, round := range r.roundsIn(w) {
		if earlier := first[round.Conversation]; earlier == nil || round.Start.Before(earlier.Start) {
			first[round.Conversation] = round
		}
	}
	page := newest(slices.Collect(maps.Values(first)), func(round *corpus.Round) string { return round.Conversation })
	traces, calls := map[string]int{}, map[string][]corpus.Call{}
	for _, round := range page {
		traces[round.Conversation] = 0
	}
	for i := range r.ledger {
		round := &r.ledger[i]
		if _, listed := traces[round.Conversation]; listed {
			traces[round.Conversation]++
			calls[round.Conversation] = append(calls[round.Conversation], round.Calls...)
		}
	}
	var want [][]any
	for _, round := range page {
		input, _ := tokensOf(calls[round.Conversation])
		want = append(want, []any{round.Conversation, traces[round.Conversation], input, costOf(calls[round.Conversation])})
	}
	harness.Expect(r.tb, nodes.Get("#.[conversationId,traceCount,usage.inputTokens,cost.usd]"), want)
}
