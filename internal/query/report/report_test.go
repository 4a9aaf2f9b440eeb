package report

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// The property tests draw the same cases each time, unless -rapid.seed says otherwise.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestGroupsMergeEqualTextsAndPageByKey(t *testing.T) {
	a := &query.Aggregate{GroupBy: query.Grouping{Attributes: []query.Attribute{{Key: "k"}}}}
	cells := query.Cells{}
	for value, count := range map[string]int64{`30`: 1, `"30"`: 2, `[1,"a"]`: 1, `["1","a"]`: 1, ``: 1, `""`: 1, `"b"`: 1, `"aa"`: 1, `"a"`: 1} {
		cells = append(cells, query.Cell{Key: query.Key{Group: query.GroupOf(value)}, Partial: &query.Partial{Count: count}})
	}
	var got []string
	for after := (*query.Position)(nil); ; {
		following := Order{By: Count, Descending: true}.Page(Groups(cells, a), after, 2)
		if len(following) == 0 {
			break
		}
		first := following[0]
		got, after = append(got, fmt.Sprintf("%s=%d", first.Item.Values.Last(), first.Item.Stats.Count)), &first.Position
	}
	if got, want := strings.Join(got, " "), `30=3 [1,"a"]=2 ""=1 "a"=1 "aa"=1 "b"=1 =1`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheOrderOfAdditionDecidesNoTie(t *testing.T) {
	a := &query.Aggregate{GroupBy: query.Grouping{Fields: []query.Field{query.Name}}}
	costing := func(name string, usd float64) query.Cell {
		return query.Cell{Key: query.Key{Group: query.GroupOf(name)}, Partial: &query.Partial{Count: 1, Cost: trace.Cost{Reported: usd, HasReported: usd > 0}}}
	}
	cells := query.Cells{costing("unpriced", 0), costing("a", 0.3), costing("b", 0.1), costing("b", 0.2)}
	for _, descending := range []bool{true, false} {
		var got []string
		for _, hit := range (Order{Cost, descending}).Page(Groups(cells, a), nil, 9) {
			got = append(got, hit.Item.Values.Last())
		}
		if !slices.Equal(got, []string{"a", "b", "unpriced"}) {
			t.Errorf("descending %t: got %v", descending, got)
		}
	}
}

func TestAPlanAnswersAsEachAggregateAloneWould(t *testing.T) {
	start := at("2026-05-11 00:00")
	var traces []*trace.Trace
	for i := range 40 {
		traces = append(traces, &trace.Trace{Summary: trace.Summary{
			Ref: trace.Ref{Space: "s", TraceID: fmt.Sprint(i)}, Name: fmt.Sprint(i % 3), UserKey: fmt.Sprint(i % 5), Service: fmt.Sprint(i % 2),
			Start: start.Add(time.Duration(i) * 7 * time.Minute), Duration: time.Duration(i) * time.Second, Usage: trace.Usage{Input: int64(i)},
		}})
	}
	series := []query.Series{
		{Number: query.Duration}, {Number: query.Duration, Percentiles: true}, {Number: query.TotalTokens},
		{Number: query.Duration, Bounds: []float64{9000}}, {Number: query.Duration, Bounds: []float64{5000, 20_000}},
	}
	fields := rapid.SliceOfNDistinct(rapid.SampledFrom([]query.Field{query.Name, query.User, query.Service}), 0, 3, rapid.ID)
	aggregate := rapid.Custom(func(t *rapid.T) query.Aggregate {
		return query.Aggregate{
			Subject: query.Traces, Spaces: []string{"s"}, Range: query.AllTime,
			Filter:  rapid.SampledFrom([]query.Filter{nil, nil, query.Is(query.Name, "1")}).Draw(t, "filter"),
			GroupBy: query.Grouping{Fields: fields.Draw(t, "fields"), Step: rapid.SampledFrom([]time.Duration{0, time.Hour, day}).Draw(t, "step")},
			Measures: query.Measures{
				Usage: rapid.Bool().Draw(t, "usage"), Distinct: fields.Draw(t, "distinct"),
				Series: rapid.SliceOfN(rapid.SampledFrom(series), 0, 2).Draw(t, "series"),
			},
		}
	})
	describe := func(cells query.Cells, m *query.Measures) map[query.Key]string {
		described := map[query.Key]string{}
		for key, p := range cells.ByKey(*m) {
			text := fmt.Sprint(p.Count)
			for _, set := range p.Distinct {
				text += fmt.Sprint(slices.Sorted(slices.Values(set.Hashes())))
			}
			if m.Usage {
				text += fmt.Sprint(p.Usage)
			}
			for i, s := range m.Series {
				text += fmt.Sprint(" ", p.Series[i].Sum)
				if s.Percentiles {
					text += fmt.Sprint(p.Series[i].Buckets)
				}
				if s.Bounds != nil {
					text += fmt.Sprint(p.Series[i].Bins)
				}
			}
			described[key] = text
		}
		return described
	}
	rapid.Check(t, func(t *rapid.T) {
		asked := rapid.SliceOfN(aggregate, 2, 8).Draw(t, "aggregates")
		plan := NewPlan(asked)
		var computed []query.Cells
		for _, a := range plan.Aggregates {
			computed = append(computed, a.Evaluate(traces))
		}
		for i, answer := range plan.Answers(computed) {
			got, want := describe(answer, &asked[i].Measures), describe(asked[i].Evaluate(traces), &asked[i].Measures)
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("aggregate %d:\n got %v\nwant %v", i, got, want)
			}
		}
	})
}
