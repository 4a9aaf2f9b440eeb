package corpus_test

import (
	"reflect"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

var week = corpus.Options{Spans: 10_000, Days: 7, End: time.Date(2026, time.October, 8, 0, 0, 0, 0, time.UTC), Content: 0.1}

func collect(options corpus.Options) (map[string][]trace.Record, []corpus.Round) {
	traces := map[string][]trace.Record{}
	var ledger []corpus.Round
	for batch, rounds := range corpus.Batches(options) {
		for _, record := range batch.Records {
			traces[record.TraceID] = append(traces[record.TraceID], record)
		}
		ledger = append(ledger, rounds...)
	}
	return traces, ledger
}

func TestOptionsDecideTheCorpus(t *testing.T) {
	traces, ledger := collect(week)
	if again, _ := collect(week); !reflect.DeepEqual(traces, again) {
		t.Error("equal options gave other spans")
	}
	reseeded := week
	reseeded.Seed++
	if _, other := collect(reseeded); other[0].TraceID == ledger[0].TraceID {
		t.Error("another seed gave the same trace")
	}

	spans := 0
	for _, round := range ledger {
		spans += len(traces[round.TraceID])
		if round.Start.Before(week.End.AddDate(0, 0, -7)) || !round.Start.Before(week.End) {
			t.Errorf("a round starts at %v", round.Start)
		}
	}
	if last := ledger[len(ledger)-1].Start; spans < week.Spans || spans > week.Spans+200 || week.End.Sub(last) > 3*time.Hour {
		t.Errorf("got %d spans up to %v", spans, last)
	}
}

func TestMessChangesTheSpansAndNotWhatHappened(t *testing.T) {
	_, truth := collect(week)
	messy, doubled := week, week
	messy.Messy, doubled.Doubled = true, true
	for name, c := range map[string]struct {
		options     corpus.Options
		least, most float64 // the plain sum of input tokens, over the true one
	}{"clean": {week, 1, 1}, "messy": {messy, 1.03, 1.15}, "doubled": {doubled, 2, 2}} {
		t.Run(name, func(t *testing.T) {
			traces, ledger := collect(c.options)
			var plainSum, trueSum float64
			for i, round := range ledger {
				var want trace.Usage
				for _, call := range round.Calls {
					want.Add(trace.Usage{Input: call.Input, Output: call.Output, CacheRead: call.CacheRead})
				}
				got := trace.Rules{Dialects: dialect.Builtin}.Resolve("", traces[round.TraceID], nil)
				if got.Usage != want || got.SpanCount != round.Spans || got.ModelCallCount != len(round.Calls) || got.UserKey != round.User {
					t.Fatalf("the rules give %+v for %+v", got.Summary, round)
				}
				if round.Spans = truth[i].Spans; !reflect.DeepEqual(round, truth[i]) {
					t.Fatalf("round %d differs from that of the clean corpus", i)
				}
				for _, record := range traces[round.TraceID] {
					count, _ := trace.AsNumber(record.Attributes["gen_ai.usage.input_tokens"])
					plainSum += count
				}
				trueSum += float64(want.Input)
			}
			if ratio := plainSum / trueSum; ratio < c.least || ratio > c.most {
				t.Errorf("a plain sum is %.3f times the truth, want %v to %v", ratio, c.least, c.most)
			}
		})
	}
}
