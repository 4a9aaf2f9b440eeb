package embedded

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// FuzzTextStaysText stores a text everywhere that one can be, and asks about another everywhere that
// one can be asked about. The answers must be those of package query.
func FuzzTextStaysText(f *testing.F) {
	long := strings.Repeat("é", maxLabelBytes)
	for _, text := range []string{
		"", "plain", `'); DROP TABLE spans; --`, `"a" $1 ? %_\*`, "a\x00b", wideMark, "1e308", "-0", "true",
		labelMark + "1", tagMark + partSeparator, "a" + elementSeparator + "b", long,
	} {
		f.Add(text, text)
		f.Add(text+"x", text)
	}
	f.Add(long, "é")
	f.Add("a", "a"+elementSeparator+"b")
	f.Add("plain", "\xff")

	s := open(f, Config{})
	var spaces atomic.Int64
	f.Fuzz(func(t *testing.T, stored, asked string) {
		// A prefix that ends within a character cannot come from a request, which is JSON.
		if stored = strings.ToValidUTF8(stored, "?"); !utf8.ValidString(asked) {
			asked = "\xff" + asked
		}
		space := fmt.Sprint("s", spaces.Add(1))
		batch, other := calls(space, 1, 1, 3), calls(space, 2, 1, 2)
		batch.Records[0].Name, batch.Records[0].Resource = stored, trace.Attributes{"service.name": stored, stored: stored}
		batch.Records[0].Attributes = trace.Attributes{stored: stored, "user.id": stored, "gen_ai.conversation.id": stored}
		batch.Records[1].Attributes = trace.Attributes{stored: []any{stored, "b"}, "gen_ai.operation.name": "chat", "gen_ai.input.messages": stored}
		other.Records[1].Attributes[stored] = int64(7)
		put(t, s, batch, other)
		traces := []*trace.Trace{s.config.Rules.Resolve(space, batch.Records, nil), s.config.Rules.Resolve(space, other.Records, nil)}

		filters := []query.Filter{
			query.Is(query.Name, asked), query.Is(query.Conversation, asked, "b"), query.Is(query.TraceID, asked, traceID(2)),
			query.Prefix{Field: query.Service, Text: asked}, query.HasSpan{Filter: query.Text{Needle: asked}},
			query.Compare{Number: query.Duration, Operator: query.Below, Value: math.NaN()},
		}
		var attributes []query.Attribute
		for _, on := range []query.Source{query.Own, query.Root, query.Resource} {
			attribute := query.Attribute{Key: stored, On: on}
			attributes = append(attributes, attribute)
			filters = append(filters, query.Any{
				query.HasAttribute{Attribute: query.Attribute{Key: asked + "x", On: on}}, query.AttributeIn{Attribute: attribute, Texts: []string{asked}},
			}, query.Not{Filter: query.HasSpan{Filter: query.AttributePrefix{Attribute: attribute, Text: asked}}})
		}
		for _, subject := range []query.Subject{query.Spans, query.Traces} {
			a := everything(space, subject)
			a.GroupBy.Fields = []query.Field{query.Name, query.Service, query.Conversation}
			for _, a.Filter = range filters {
				agree(t, s, a, traces)
			}
			a.Filter, a.GroupBy.Attributes, a.Measures.Series = nil, attributes, []query.Series{{Attribute: attributes[0], Percentiles: true}}
			agree(t, s, a, traces)
		}

		hits, err := s.FindTraces(t.Context(), query.Page{Space: space, Range: query.AllTime, Order: query.Order{By: query.Start}, Limit: 1})
		if err != nil || len(hits) != 1 || hits[0].Item != traces[0].Summary {
			t.Errorf("the page has %+v, %v", hits, err)
		}
		key := traces[0].UserKey
		if users, err := s.Users(t.Context(), space, []string{key, asked}); err != nil || users[key] != traces[0].Root.User {
			t.Errorf("the users are %+v, %v", users, err)
		}
	})
}

func agree(t *testing.T, s *Store, a query.Aggregate, traces []*trace.Trace) {
	t.Helper()
	got, err := s.Aggregate(t.Context(), []query.Aggregate{a})
	if err != nil {
		t.Fatalf("%s with %#v: %v", a.Subject, a.Filter, err)
	}
	if want := a.Evaluate(traces); !reflect.DeepEqual(got[0], want) {
		t.Errorf("%s with %#v:\ngot  %#v\nwant %#v", a.Subject, a.Filter, got[0], want)
	}
}

func TestBorrowedContentIsFoundWithoutBeingStoredForEachCall(t *testing.T) {
	s := open(t, Config{})
	batch := calls("a", 1, 1, 60)
	batch.Records[0].End = noon.Add(time.Hour)
	batch.Records[0].Attributes = trace.Attributes{"gen_ai.operation.name": "chat", "gen_ai.input.messages": strings.Repeat("Kettle ", 20_000)}
	put(t, s, batch, calls("a", 2, 1, 3))
	if texts := rowCounts(t, s)["texts"]; texts > 2*readingPerByte {
		t.Errorf("the prompt is stored %d times", texts)
	}
	calls := query.Is(query.Kind, trace.KindModel)
	for _, c := range []struct {
		filter query.Filter
		want   int
	}{{query.Text{Needle: "KETTLE"}, 59}, {query.HasContent{}, 59}, {query.Not{Filter: query.Text{Needle: "kettle"}}, 2}} {
		found, err := s.FindSpans(t.Context(), query.Page{Space: "a", Range: query.AllTime, Filter: query.All{calls, c.filter}, Order: query.Order{By: query.Start}})
		if err != nil || len(found) != c.want {
			t.Errorf("%#v found %d calls, %v", c.filter, len(found), err)
		}
	}
}

func TestHugeNumbersDoNotFailAnAggregate(t *testing.T) {
	s := open(t, Config{})
	batch := calls("a", 1, 2, 4)
	for i, number := range []float64{-1e300, 0, 1e300} {
		batch.Records[i].Attributes["score"] = number
	}
	put(t, s, batch)
	a := everything("a", query.Spans)
	a.Measures.Series = []query.Series{{Attribute: query.Attribute{Key: "score", On: query.Own}, Percentiles: true, Bounds: []float64{0}}}
	cells, err := s.Aggregate(t.Context(), []query.Aggregate{a})
	if err != nil {
		t.Fatal(err)
	}
	if d := cells[0][query.Key{}].Series[0]; d.Max != 1e300 || d.Percentile(50) != 0 || !reflect.DeepEqual(d.Bins, []int64{1, 2}) {
		t.Errorf("got %+v", d)
	}
}
