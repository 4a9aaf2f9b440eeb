package storetest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

// testProperty asks random questions about a random forest. SPANGRAPH_TEST_SEED picks another forest.
// Each question has a seed of its own, so -run repeats one alone.
func (s *suite) testProperty(t *testing.T) {
	seed := testenv.Seed(t)
	s.tracesMade = 1_000_000 // the forest's ids must not depend on which tests ran before
	spaces := []string{s.space + "_forest", s.space + "_grove"}
	f := &forest{Rand: rand.New(rand.NewPCG(seed, 0)), suite: s}
	// The first value fixes a field's type in Elasticsearch, so one space keeps its counts as text.
	s.write(t, spaces[1], s.build(forestStart, chat(0, 0).with(keyInput, "100", keyOutput, "10")))
	heldBack := map[string]store.Batch{}
	for i, size := range []int{700, 300} {
		var batches []store.Batch
		var late store.Batch
		for range size {
			batch := f.trace()
			if cut := f.IntN(len(batch.Records)); f.chance(0.03) {
				late.Records, batch.Records = append(late.Records, batch.Records[cut:]...), batch.Records[:cut]
			}
			if f.chance(0.2) {
				late.Logs, batch.Logs = append(late.Logs, batch.Logs...), nil
			}
			batches = append(batches, batch)
		}
		for _, verdict := range f.verdicts {
			if f.chance(0.3) {
				late.Records = append(late.Records, verdict.Records...)
			} else {
				batches = append(batches, verdict)
			}
		}
		f.verdicts = nil
		s.write(t, spaces[i], batches...)
		heldBack[spaces[i]] = late
	}

	traces := s.inMemory(spaces...)
	slices.SortFunc(traces, func(a, b *trace.Trace) int { return cmp.Compare(a.TraceID, b.TraceID) })
	ask := func(name string, first, count uint64, check func(*testing.T, *examiner)) {
		for i := first; i < first+count; i++ {
			t.Run(fmt.Sprint(name, " ", i), func(t *testing.T) { check(t, &examiner{rand.New(rand.NewPCG(seed, i)), spaces, traces}) })
		}
	}

	ask("aggregate", 1, 80, func(t *testing.T, e *examiner) { s.checkTwiceAndWhole(t, e.aggregate()) })
	ask("panel", 300, 40, func(t *testing.T, e *examiner) { s.checkTwiceAndWhole(t, e.panel()) })
	ask("owners", 400, 40, func(t *testing.T, e *examiner) { s.agreeOnAggregates(t, e.ownerPanel()) })
	ask("ranking", 500, 10, func(t *testing.T, e *examiner) {
		subject, page := e.ranking()
		s.walk(t, subject, page, 2)
	})
	ask("conversations", 700, 20, func(t *testing.T, e *examiner) {
		s.agreeOnRanking(t, query.Ranking{Page: e.page(query.Traces), HasTrace: e.maybeFilter(query.Traces)})
	})
	ask("siblings", 100, 8, func(t *testing.T, e *examiner) {
		siblings := []query.Aggregate{e.panel(), e.panel(), e.panel(), pick(e.Rand, e.panel(), e.ownerPanel(), e.aggregate()), e.aggregate()}
		for i := range siblings[:4] {
			siblings[i].Range, siblings[i].Spaces = siblings[0].Range, siblings[0].Spaces
		}
		s.agreeOnAggregates(t, siblings...)
	})
	ask("listing", 600, 20, func(t *testing.T, e *examiner) {
		a := e.aggregate()
		s.agreeOnListing(t, query.Listing{
			Subject: a.Subject, Space: a.Spaces[0], Range: a.Range, Filter: a.Filter, Attributes: a.GroupBy.Attributes,
			Fields: []query.Field{query.TraceID, query.Agent, query.User}, Numbers: []query.Number{query.Start, query.TotalTokens},
		})
	})
	ask("page", 200, 40, func(t *testing.T, e *examiner) {
		subject := e.subject()
		page := e.page(subject)
		s.walk(t, subject, page, 3)
		s.agreeOnPage(t, subject, page)
	})
	t.Run("detail", func(t *testing.T) {
		refs := make([]trace.Ref, len(traces))
		for i, resolved := range traces {
			refs[i] = resolved.Ref
		}
		s.load(t, store.Figures, refs...)
		s.load(t, store.Events, refs...)
	})

	for space, late := range heldBack {
		s.write(t, space, late)
	}
	ask("aggregate after late spans", 1, 30, func(t *testing.T, e *examiner) { s.agreeOnAggregates(t, e.aggregate()) })
	ask("owners after late spans", 400, 15, func(t *testing.T, e *examiner) { s.agreeOnAggregates(t, e.ownerPanel()) })
	ask("panel after late spans", 300, 15, func(t *testing.T, e *examiner) { s.agreeOnAggregates(t, e.panel()) })
}

// checkTwiceAndWhole asks again, for an answer from any cache, and then without the grouping.
func (s *suite) checkTwiceAndWhole(t *testing.T, aggregate query.Aggregate) {
	cells := s.agreeOnAggregates(t, aggregate)[0]
	if t.Failed() {
		return
	}
	if s.agreeOnAggregates(t, aggregate); t.Failed() {
		t.Fatal("the first answer was right, and the second was not")
	}
	aggregate.GroupBy = query.Grouping{}
	if sum, whole := total(cells), total(s.agreeOnAggregates(t, aggregate)[0]); !samePartial(sum, whole) {
		t.Errorf("%s\nthe groups add up to %s\n     but the total is %s", describe(aggregate), describePartial(sum), describePartial(whole))
	}
}
