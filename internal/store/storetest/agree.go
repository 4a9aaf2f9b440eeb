package storetest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
)

// The checks in this file compare the store with evaluation in memory.

// near allows for the 32-bit decimals of Elasticsearch.
func near(a, b float64) bool { return math.Abs(a-b) <= 1e-6*max(math.Abs(a), math.Abs(b))+1e-12 }

func sameCost(a, b trace.Cost) bool {
	amounts := near(a.Reported, b.Reported) && near(a.Estimated, b.Estimated) && near(a.Allocated, b.Allocated)
	a.Reported, a.Estimated, a.Allocated = b.Reported, b.Estimated, b.Allocated
	return amounts && a == b
}

func sameSummary(a, b trace.Summary) bool {
	same := sameCost(a.Cost, b.Cost) && a.Start.Equal(b.Start)
	a.Cost, a.Start = b.Cost, b.Start
	return same && a == b
}

// agreeOnAggregates asks the aggregates together and returns the store's answers.
func (s *suite) agreeOnAggregates(t *testing.T, aggregates ...query.Aggregate) []query.Cells {
	t.Helper()
	for i := range aggregates {
		aggregates[i].Private = aggregates[i].Needs().Content
	}
	answers, err := s.reader.Aggregate(t.Context(), slices.Clone(aggregates))
	if err != nil || len(answers) != len(aggregates) {
		t.Fatalf("%d answers to %d aggregates: %v\nthe first: %s", len(answers), len(aggregates), err, describe(aggregates[0]))
	}
	for i, aggregate := range aggregates {
		want := aggregate.Evaluate(s.inMemory(aggregate.Spaces...))
		if difference := cellsDiffer(answers[i].ByKey(aggregate.Measures), want.ByKey(aggregate.Measures)); difference != "" {
			t.Errorf("%s\n%s", describe(aggregate), difference)
		} else if got, want := summedSizes(answers[i], &aggregate), summedSizes(want, &aggregate); !reflect.DeepEqual(got, want) {
			t.Errorf("%s\nthe sets of the total and the groups have %.500s, want %.500s", describe(aggregate), fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	return answers
}

func describe(a query.Aggregate) string {
	return fmt.Sprintf("aggregate of %s in %v %s\nfilter %.1000s\ngroup by %+v\nmeasures %+v",
		a.Subject, a.Spaces, describeRange(a.Range), fmt.Sprintf("%#v, spans %#v", a.Filter, a.Spans), a.GroupBy, a.Measures)
}

func describeRange(r query.Range) string {
	return "from " + r.From.Format(time.RFC3339Nano) + " to " + r.To.Format(time.RFC3339Nano)
}

// cellsDiffer describes the first few cells that differ, or gives the empty text.
func cellsDiffer(got, want map[query.Key]*query.Partial) string {
	all := maps.Clone(got)
	maps.Copy(all, want)
	var differences []string
	for key := range all {
		if got[key] == nil || want[key] == nil || !samePartial(got[key], want[key]) {
			differences = append(differences, fmt.Sprintf("cell %.80q at %s\n   got %s\n  want %s", key.Group.Values(),
				time.UnixMilli(key.Step).UTC().Format(time.RFC3339), describePartial(got[key]), describePartial(want[key])))
		}
	}
	if len(differences) == 0 {
		return ""
	}
	slices.Sort(differences)
	return fmt.Sprintf("%d of %d cells differ: %s", len(differences), len(all), differences[:min(2, len(differences))])
}

func samePartial(a, b *query.Partial) bool {
	const microsecond = 0.001
	return a.Count == b.Count && a.Errors == b.Errors && a.Usage == b.Usage && sameCost(a.Cost, b.Cost) &&
		a.FirstStart == b.FirstStart && math.Abs(a.LastEnd-b.LastEnd) < microsecond &&
		slices.Equal(sizes(a.Distinct), sizes(b.Distinct)) && slices.EqualFunc(a.Series, b.Series, sameDistribution) && sameRare(a.Rare, b.Rare)
}

func sameSpend(a, b query.Spend) bool { return a.Usage == b.Usage && sameCost(a.Cost, b.Cost) }

func sameRare(a, b *query.Rare) bool {
	return a == b || sameSpend(a.Subtree, b.Subtree) && sameSpend(a.Outermost, b.Outermost) &&
		slices.EqualFunc(a.ByKind[:], b.ByKind[:], near) && reflect.DeepEqual(a.Labels, b.Labels)
}

func sameDistribution(a, b query.Distribution) bool {
	if a.Count == 0 || b.Count == 0 {
		return a.Count == b.Count
	}
	rounding := 1e-9 * float64(b.Count) * max(b.Min*b.Min, b.Max*b.Max)
	return a.Count == b.Count && near(a.Sum, b.Sum) && near(a.Min, b.Min) && near(a.Max, b.Max) &&
		(near(a.Squares, b.Squares) || math.Abs(a.Squares-b.Squares) <= rounding) &&
		slices.Equal(a.Buckets, b.Buckets) && slices.Equal(a.Bins, b.Bins)
}

func sizes(sets []query.Set) []int {
	counts := make([]int, len(sets))
	for i, set := range sets {
		counts[i] = int(set.Len())
	}
	return counts
}

// summedSizes gives those of the total, and then of the groups in order. Sets that are right for each cell may still add up wrongly.
func summedSizes(cells query.Cells, a *query.Aggregate) [][]int {
	if len(a.Measures.Distinct) == 0 {
		return nil
	}
	groups := report.Groups(cells, a)
	slices.SortFunc(groups, func(a, b *report.Group) int { return cmp.Compare(a.Values, b.Values) })
	all := [][]int{sizes(report.Total(cells, &a.Measures).Distinct)}
	for _, group := range groups {
		all = append(all, sizes(group.Stats.Distinct))
	}
	return all
}

func describePartial(p *query.Partial) string {
	if p == nil {
		return "no cell"
	}
	return fmt.Sprintf("count %d errors %d usage %v cost %v extent %.3f %.3f distinct %v series %.600s %+v",
		p.Count, p.Errors, p.Usage, p.Cost, p.FirstStart, p.LastEnd, sizes(p.Distinct), fmt.Sprintf("%+v", p.Series), p.Rare)
}

// agreeOnPage returns the positions that the store gave.
func (s *suite) agreeOnPage(t *testing.T, subject query.Subject, page query.Page) []query.Position {
	t.Helper()
	asked := fmt.Sprintf("page of %d %s %s by %+v after %+v\nfilter %.1000s", page.Limit, subject,
		describeRange(page.Range), page.Order, page.After, fmt.Sprintf("%#v", page.Filter))
	want := page.Evaluate(subject, s.inMemory(page.Space))

	hits, err := s.find(t, subject, page)
	if err != nil {
		t.Fatalf("%s\n%v", asked, err)
	}
	got := make([]query.Position, len(hits))
	for i, hit := range hits {
		got[i] = hit.Position
	}
	for i := range min(len(got), len(want)) {
		gotRow, wantRow := hits[i].Item, want[i].Item
		switch {
		case !samePosition(got[i], want[i].Position):
			t.Errorf("%s\nrow %d\n   got %+v\n  want %+v", asked, i, got[i], want[i].Position)
		case subject == query.Traces && !sameSummary(gotRow.Trace.Summary, wantRow.Trace.Summary):
			t.Errorf("%s\nrow %d\n   got %+v\n  want %+v", asked, i, gotRow.Trace.Summary, wantRow.Trace.Summary)
		case subject == query.Spans && outlineOf(gotRow) != outlineOf(wantRow):
			t.Errorf("%s\nrow %d\n   got %s\n  want %s", asked, i, outlineOf(gotRow), outlineOf(wantRow))
		default:
			continue
		}
		return got
	}
	if len(got) != len(want) {
		t.Errorf("%s\ngot %d rows, want %d", asked, len(got), len(want))
	}
	return got
}

func (s *suite) find(t *testing.T, subject query.Subject, page query.Page) (found []query.Hit[query.Row], _ error) {
	if subject == query.Spans {
		page.Outline = query.FullOutline()
		return s.reader.FindSpans(t.Context(), page)
	}
	hits, err := s.reader.FindTraces(t.Context(), page)
	for _, hit := range hits {
		found = append(found, query.Hit[query.Row]{Position: hit.Position, Item: query.Row{Trace: &trace.Trace{Summary: hit.Item}}})
	}
	return found, err
}

func outlineOf(r query.Row) string {
	text := fmt.Sprintf("%v span %s below %q at %d for %v ms, usage %+v", r.Trace.Ref, r.Span.Record.SpanID, r.Span.Record.ParentID,
		r.Span.Start.UnixMilli(), query.Milliseconds(r.Span.Duration), r.Span.Usage)
	if c := r.Span.Cost; c != nil {
		text += fmt.Sprintf(", cost %.6g %v %d", []float64{c.Reported, c.Estimated, c.Allocated}, []bool{c.HasReported, c.HasEstimated, c.HasAllocated}, c.UnpricedCalls)
	}
	for _, field := range query.FullOutline().Fields {
		text += fmt.Sprintf(", %s %q", field, r.Field(field))
	}
	return text
}

func samePosition(a, b query.Position) bool {
	// Relative tolerance alone would take times half an hour apart for equal.
	same := near(a.Value, b.Value) && math.Abs(a.Value-b.Value) < 0.001
	a.Value = b.Value
	return same && a == b
}

// agreeOnTrace checks all that store.Figures promises of a loaded trace.
func (s *suite) agreeOnTrace(t *testing.T, got *trace.Trace) {
	t.Helper()
	want := s.resolve(got.Ref)
	if !sameSummary(got.Summary, want.Summary) || len(got.Spans) != len(want.Spans) {
		t.Errorf("loaded trace with %d spans\n   got %+v\n  want %+v", len(got.Spans), got.Summary, want.Summary)
		return
	}
	if !slices.Equal(got.Warnings, want.Warnings) {
		t.Errorf("warnings of trace %s\n   got %+v\n  want %+v", got.TraceID, got.Warnings, want.Warnings)
	}
	if a, b := describeScores(got.Scores), describeScores(want.Scores); !slices.Equal(a, b) {
		t.Errorf("scores of trace %s\n   got %q\n  want %q", got.TraceID, a, b)
	}
	for i, span := range got.Spans {
		if a, b := describeSpan(span), describeSpan(want.Spans[i]); a != b || !sameCost(span.TotalCost, want.Spans[i].TotalCost) {
			t.Errorf("span %d of trace %s\n   got %s %v\n  want %s %v", i, got.TraceID, a, span.TotalCost, b, want.Spans[i].TotalCost)
			return
		}
	}
}

func describeSpan(s *trace.Span) string {
	return fmt.Sprintln(
		s.Record.SpanID, s.Record.ParentID, s.Record.Name, s.Record.OtelKind, s.Depth, s.Start.UnixMilli(), s.Duration, s.Kind,
		s.Service, s.Status, s.ErrorType, s.Call.RequestModel, s.Call.ResponseModel, s.Call.Provider, s.Tool.Name,
		s.Agent, s.User, s.ReportedUsage, s.Usage, s.TotalUsage, len(s.Doubles), s.Caller, len(s.Scores),
	)
}

func (s *suite) agreeOnListing(t *testing.T, listing query.Listing) {
	t.Helper()
	addLines := func(lines []string, b *query.Block) []string {
		for row := range b.Rows {
			_, priced := b.Cost[row].USD()
			line := fmt.Sprint(b.Usage[row], priced, b.Cost[row].UnpricedCalls)
			for _, texts := range slices.Concat(b.Fields, b.Attributes, [][]string{b.SpanIDs, b.ParentIDs}) {
				if texts != nil {
					line += " " + texts[row]
				}
			}
			for _, numbers := range b.Numbers {
				line += fmt.Sprint(" ", numbers[row])
			}
			lines = append(lines, line)
		}
		return lines
	}
	var got []string
	err := s.reader.List(t.Context(), listing, func(b *query.Block) error {
		got = addLines(got, b)
		return nil
	})
	want := addLines(nil, listing.Evaluate(s.inMemory(listing.Space)))
	if slices.Sort(got); err != nil || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("%+v: %v\ngot  %d: %.600s\nwant %d: %.600s", listing, err, len(got), fmt.Sprint(got), len(want), fmt.Sprint(slices.Sorted(slices.Values(want))))
	}
}
