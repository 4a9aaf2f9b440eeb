package report

import (
	"flag"
	"fmt"
	"math"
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
		cells[query.Key{Group: query.GroupOf(value)}] = &query.Partial{Count: count}
	}
	var got []string
	for after := (*query.Position)(nil); ; {
		following := Following(Order{By: Count, Descending: true}.Rank(Groups(cells, a)), true, after)
		if len(following) == 0 {
			break
		}
		first := following[0]
		got, after = append(got, fmt.Sprintf("%s=%d", first.Item.Values[0], first.Item.Stats.Count)), &first.Position
	}
	if got, want := strings.Join(got, " "), `30=3 [1,"a"]=2 ""=1 "a"=1 "aa"=1 "b"=1 =1`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheOrderOfAdditionDecidesNoTie(t *testing.T) {
	a := &query.Aggregate{GroupBy: query.Grouping{Fields: []query.Field{query.Name}}}
	costing := func(usd float64) *query.Partial {
		return &query.Partial{Count: 1, Cost: trace.Cost{Reported: usd, HasReported: true}}
	}
	cells := query.Cells{
		{Group: query.GroupOf("unpriced")}: {Count: 1}, {Group: query.GroupOf("a")}: costing(0.3),
		{Group: query.GroupOf("b")}: costing(0.1), {Group: query.GroupOf("b"), Step: 1}: costing(0.2),
	}
	for _, descending := range []bool{true, false} {
		var got []string
		for _, hit := range Following(Order{By: Cost}.Rank(Groups(cells, a)), descending, nil) {
			got = append(got, hit.Item.Values[0])
		}
		if !slices.Equal(got, []string{"a", "b", "unpriced"}) {
			t.Errorf("descending %t: got %v", descending, got)
		}
	}
}

func TestMargin(t *testing.T) {
	of := func(values ...float64) *query.Distribution {
		d := &query.Distribution{}
		for _, value := range values {
			d.Add(value, query.Series{})
		}
		return d
	}
	// The tables give t = 2.776 at four degrees of freedom and 4.303 at two.
	for _, test := range []struct {
		baseline, candidate *query.Distribution
		want                float64
	}{
		{of(1, 2, 3), of(4, 5, 6), 2.776 * math.Sqrt(2.0/3)},
		{of(5, 5), of(1, 2, 3), 4.303 * math.Sqrt(1.0/3)},
		{of(5, 5), of(7, 7), 0},
	} {
		if got, known := Margin(test.baseline, test.candidate); !known || math.Abs(got-test.want) > 0.001 {
			t.Errorf("got %v, want %v", got, test.want)
		}
	}
	if _, known := Margin(of(1), of(1, 2)); known {
		t.Error("one value has no interval")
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
		for key, p := range cells {
			text := fmt.Sprint(p.Count, p.Distinct)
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
