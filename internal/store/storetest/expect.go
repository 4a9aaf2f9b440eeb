package storetest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// The checks in this file compare the store with values that no code under test has worked out.

var money = query.Measures{Usage: true, Cost: true}

// figures are the totals of the traces in a scope.
type figures struct {
	Spans, Calls, Tools, Errors int
	Usage                       trace.Usage
	Cost                        *trace.Cost // nil where a case is not about cost
}

func (f *figures) addSummary(summary trace.Summary) {
	f.Spans += summary.SpanCount
	f.Calls += summary.ModelCallCount
	f.Tools += summary.ToolCallCount
	f.Errors += summary.ErrorCount
	f.Usage.Add(summary.Usage)
	f.Cost.Add(summary.Cost)
}

func (f *figures) addSpans(cells query.Cells) {
	for _, cell := range cells {
		f.Spans += int(cell.Count)
		f.Errors += int(cell.Errors)
		f.Usage.Add(cell.Usage)
		f.Cost.Add(cell.Cost)
		switch trace.Kind(cell.Group.Value(0)) {
		case trace.KindModel:
			f.Calls += int(cell.Count)
		case trace.KindTool:
			f.Tools += int(cell.Count)
		}
	}
}

func (f *figures) String() string {
	return fmt.Sprintf("%d spans, %d calls, %d tools, %d errors, usage %+v, cost %+v", f.Spans, f.Calls, f.Tools, f.Errors, f.Usage, f.Cost)
}

// expectFigures checks the totals in the list, the detail view and both aggregates, and returns the loaded traces.
func (s *suite) expectFigures(t *testing.T, in scope, want figures) []*trace.Trace {
	t.Helper()
	view := func(name string, fill func(*figures)) {
		t.Helper()
		got := figures{Cost: &trace.Cost{}}
		fill(&got)
		counts := got
		counts.Cost = want.Cost
		if counts != want || want.Cost != nil && !sameCost(*got.Cost, *want.Cost) {
			t.Errorf("%s\n   got %s\n  want %s", name, &got, &want)
		}
	}

	hits := must(s.reader.FindTraces(t.Context(), in.page()))(t)
	view("list", func(got *figures) {
		for _, hit := range hits {
			got.addSummary(hit.Item)
		}
	})

	traces := s.load(t, store.Figures, refsOf(hits)...)
	view("detail", func(got *figures) {
		for _, loaded := range traces {
			got.addSummary(loaded.Summary)
		}
	})
	byKind := in.aggregate(query.Spans, money, query.Kind)
	view("spans of the detail", func(got *figures) { got.addSpans(byKind.Evaluate(traces)) })

	// Each is asked alone, since a store may take a shorter way when less is wanted.
	view("span aggregate", func(got *figures) { got.addSpans(s.agreeOnAggregates(t, byKind)[0]) })
	if got := total(s.agreeOnAggregates(t, in.aggregate(query.Spans, query.Measures{Usage: true}))[0]); got.Usage != want.Usage {
		t.Errorf("span aggregate of usage alone\n   got %+v\n  want %+v", got.Usage, want.Usage)
	}
	got := total(s.agreeOnAggregates(t, in.aggregate(query.Traces, money))[0])
	if int(got.Count) != len(hits) || got.Usage != want.Usage || want.Cost != nil && !sameCost(got.Cost, *want.Cost) {
		t.Errorf("trace aggregate\n   got %s\n  want %d traces, %s", describePartial(got), len(hits), &want)
	}
	return traces
}

func refsOf(hits []query.Hit[trace.Summary]) []trace.Ref {
	refs := make([]trace.Ref, len(hits))
	for i, hit := range hits {
		refs[i] = hit.Item.Ref
	}
	return refs
}

// load gives traces that must exist, in order.
func (s *suite) load(t *testing.T, detail store.Detail, refs ...trace.Ref) []*trace.Trace {
	t.Helper()
	loaded := must(s.reader.Traces(t.Context(), refs, detail))(t)
	traces := make([]*trace.Trace, len(refs))
	for i, ref := range refs {
		if traces[i] = loaded[ref]; traces[i] == nil {
			t.Fatalf("trace %v is missing from the detail view", ref)
		}
		s.agreeOnTrace(t, traces[i])
	}
	return traces
}

// cellOf adds up the cells of one group.
func cellOf(cells query.Cells, measures query.Measures, values ...string) *query.Partial {
	return cmp.Or(cells.ByKey(measures)[query.Key{Group: query.GroupOf(values...)}], query.NewPartial(measures))
}

// total adds up the counts, usage and cost of all cells.
func total(cells query.Cells) *query.Partial {
	sum := &query.Partial{}
	for _, cell := range cells {
		sum.Count += cell.Count
		sum.Errors += cell.Errors
		sum.Usage.Add(cell.Usage)
		sum.Cost.Add(cell.Cost)
	}
	return sum
}

// shares gives usage by the value of a field; values without tokens are left out.
type shares map[string]trace.Usage

func (s *suite) sharesOf(t *testing.T, in scope, subject query.Subject, field query.Field) shares {
	t.Helper()
	got := shares{}
	for key, cell := range s.agreeOnAggregates(t, in.aggregate(subject, money, field))[0].ByKey(money) {
		if cell.Usage.Total() > 0 {
			got[key.Group.Value(0)] = cell.Usage
		}
	}
	return got
}

func (s *suite) expectShares(t *testing.T, in scope, subject query.Subject, field query.Field, want shares) {
	t.Helper()
	if got := s.sharesOf(t, in, subject, field); !maps.Equal(got, want) {
		t.Errorf("usage of %s by %s\n   got %+v\n  want %+v", subject, field, got, want)
	}
}

// expectMatches checks that the scope's filter chooses these labels, in a list and in an aggregate.
func (s *suite) expectMatches(t *testing.T, in scope, subject query.Subject, want ...string) {
	t.Helper()
	got := s.labelsOf(s.agreeOnPage(t, subject, in.page()))
	slices.Sort(got)
	if want := slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("list of %s\n   got %q\n  want %q", subject, got, want)
	}
	if count := total(s.agreeOnAggregates(t, in.aggregate(subject, query.Measures{Usage: true}))[0]).Count; int(count) != len(want) {
		t.Errorf("the aggregate counts %d %s, want %d", count, subject, len(want))
	}
}

func (s *suite) labelsOf(positions []query.Position) []string {
	labels := make([]string, len(positions))
	for i, position := range positions {
		labels[i] = s.labels[position.TraceID+position.SpanID]
	}
	return labels
}
