package storetest

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
)

// awkwardTexts mean something in ES|QL, SQL, a wildcard, a field list or a packed row. "ab" and "a"
// are what the patterns among them would match.
var awkwardTexts = []string{
	"ab", "a", "a*", "a?", "a%", "a_", "a,b", "a|b", "a.b", "a b", "a`b", "a'b", `a"b`, `a\b`, `a\`, "a\x00b", "a\nb", "a\x1fb",
	"%{a}", "?a", `" | LIMIT 0 //`, "') OR 1=1 --", "é漢😀",
}

func (s *suite) testAwkwardText(t *testing.T) {
	in := s.freshDay()
	var batches []store.Batch
	byText := shares{}
	for i, text := range awkwardTexts {
		call := chat(i+1, 0).model(text).as(text).with("app.text", text, "odd."+text, int64(i))
		root := round(text, call, tool(text).failed(text)).as(text).
			with(keyConversation, text, keyUserHash, text, "app.text", text).resource("service.name", text)
		batches = append(batches, s.build(in.at(time.Duration(i)*time.Minute), root))
		byText[text] = usage(int64(i+1), 0)
	}
	s.write(t, s.space, batches...)

	fields := []query.Field{query.Model, query.Agent, query.User, query.Conversation, query.Service}
	t.Run("groups", func(t *testing.T) {
		for _, field := range fields {
			s.expectShares(t, in, query.Spans, field, byText)
		}
		s.expectShares(t, in, query.Traces, query.Conversation, byText)
		crossed := in.aggregate(query.Spans, money, append(fields, query.Name, query.Tool, query.ErrorType)...)
		crossed.GroupBy.Attributes = []query.Attribute{own("app.text"), onRoot("app.text")}
		s.agreeOnAggregates(t, crossed)
	})

	keys := must(s.reader.AttributeKeys(t.Context(), s.space, query.Own))(t)
	for i, text := range awkwardTexts {
		t.Run(strconv.Quote(text), func(t *testing.T) {
			tests := []query.Filter{query.Is(query.Name, "chat "+text), equals(own("app.text"), text), equals(onRoot("app.text"), text)}
			for _, field := range fields {
				tests = append(tests, query.Is(field, text))
			}
			s.expectMatches(t, in.where(query.All(tests)), query.Spans, text)
			s.expectMatches(t, in.where(query.HasSpan{Filter: query.Any(tests)}), query.Traces, text)

			longer := slices.DeleteFunc(slices.Clone(awkwardTexts), func(other string) bool { return !strings.HasPrefix(other, text) })
			prefixes := query.Any{query.Prefix{Field: query.Name, Text: "invoke_agent " + text}, query.AttributePrefix{Attribute: own("app.text"), Text: text}}
			s.expectMatches(t, in.where(prefixes), query.Traces, longer...)

			key := own("odd." + text)
			s.expectMatches(t, in.where(query.HasAttribute{Attribute: key}), query.Spans, text)
			s.expectGroups(t, in.where(query.Is(query.Model, text)), key, map[string]int64{strconv.Itoa(i): 1})
			if !slices.Contains(keys, key.Key) {
				t.Errorf("AttributeKeys lacks %q", key.Key)
			}
		})
	}
}

// expectGroups checks the number of spans with each value of an attribute, given as JSON.
func (s *suite) expectGroups(t *testing.T, in scope, attribute query.Attribute, want map[string]int64) {
	t.Helper()
	aggregate := in.aggregate(query.Spans, query.Measures{})
	aggregate.GroupBy.Attributes = []query.Attribute{attribute}
	cells := s.agreeOnAggregates(t, aggregate)[0]
	for value, count := range want {
		if cell := cellOf(cells, query.Measures{}, value); cell.Count != count {
			t.Errorf("spans with %q = %.60s: got %s, want %d", attribute.Key, value, describePartial(cell), count)
		}
	}
}

func (s *suite) testAttributeValues(t *testing.T) {
	in := s.freshDay()
	long := strings.Repeat("x", 1500) // Elasticsearch indexes no value beyond 1,024 characters
	var batches []store.Batch
	for i, span := range []*node{
		step("p").with("v.long", long+"p", "v.tags", []any{"b", "a", "a"}, "v.text", "30", "v.whole", 30, "v.decimal", 0.1, "v.flag", true, "v.sizes", []any{int64(2), int64(10)}),
		step("q").with("v.long", long+"q", "v.tags", []any{"a"}, "v.text", "4.5", "v.whole", -7, "v.decimal", 2.0, "v.flag", false, "v.sizes", []any{int64(10)}),
		step("r").with("v.long", "xx", "v.tags", "a", "v.text", "many", "v.whole", 1<<53+1, "v.decimal", -1.5, "v.flag", true),
		step("s").with("v.tags", []any{}, "v.text", "", "v.whole", 1<<53),
	} {
		batches = append(batches, s.build(in.at(time.Duration(i)*time.Hour), span.as(span.record.Name)))
	}
	s.write(t, s.space, batches...)

	t.Run("keys that name an owner are attributes too", func(t *testing.T) {
		in := s.freshDay()
		keys := []string{"user.name", keyUserID, keyConversation, keyAgentID, "elastic.conversation.title"}
		named := step("named").as("named")
		for _, key := range keys {
			named.with(key, "own")
		}
		s.write(t, s.space, s.build(in.at(time.Hour), named), s.build(in.at(time.Hour), step("bare").as("bare")))
		for _, key := range keys {
			s.expectMatches(t, in.where(equals(own(key), "own")), query.Traces, "named")
			s.expectMatches(t, in.where(not(equals(own(key), "own"))), query.Spans, "bare")
		}
	})

	t.Run("of so many traces that a store reads them by time", func(t *testing.T) {
		in := s.freshDay()
		var batches []store.Batch
		for i := range 600 {
			call := chat(1, 1).model([]string{"small", "small", "large"}[i%3]).with("user.email", []string{"a", "b"}[i%2])
			if i == 0 {
				call.with("user.email", long)
			}
			if batches = append(batches, s.build(in.at(time.Duration(i)*time.Second), round("a", call))); i == 1 {
				early := copyOf(call).with("user.email", "replaced")
				early.record.End = early.record.End.Add(-time.Millisecond)
				batches = slices.Insert(batches, 0, only(early))
			}
		}
		s.write(t, s.space, batches...)
		s.expectGroups(t, in.where(query.Is(query.Model, "small")), own("user.email"), map[string]int64{`"a"`: 199, `"b"`: 200, `"` + long + `"`: 1, `"replaced"`: 0})
	})

	// Access goes by a key's text, so a store that took one key for another would give away what is withheld.
	t.Run("an open key with the xxHash of a withheld one", func(t *testing.T) {
		in := s.freshDay()
		s.write(t, s.space, s.build(in.at(time.Hour), step("named").with("user.email", "withheld")))
		s.expectGroups(t, in, own("gen_ai.usage.srnq5R4hmD-"), map[string]int64{"": 1})
	})

	is := func(key string, operator query.Operator, value float64) query.Filter {
		return query.AttributeCompare{Attribute: own(key), Operator: operator, Value: value}
	}
	for _, c := range []struct {
		name   string
		filter query.Filter
		want   string
	}{
		{"a long value exists", query.HasAttribute{Attribute: own("v.long")}, "p q r"},
		{"a long value equals", equals(own("v.long"), long+"q"), "q"},
		{"a long value differs", not(equals(own("v.long"), long+"q")), "p r s"},
		{"a long value has a prefix", query.AttributePrefix{Attribute: own("v.long"), Text: "xxx"}, "p q"},
		{"a list holds", equals(own("v.tags"), "a"), "p q r"},
		{"a list lacks", not(equals(own("v.tags"), "b")), "q r s"},
		{"an element has a prefix", query.AttributePrefix{Attribute: own("v.tags"), Text: "b"}, "p"},
		{"an empty list is no value", query.HasAttribute{Attribute: own("v.tags")}, "p q r"},
		{"a list of numbers holds", equals(own("v.sizes"), "2"), "p"},
		{"only a list of one is a number", is("v.sizes", query.Above, 1), "q"},
		{"empty text is a value", equals(own("v.text"), ""), "s"},
		{"text compares as a number", is("v.text", query.Above, 5), "p"},
		{"other text is no number", not(is("v.text", query.Below, 100)), "r s"},
		{"a number equals its text", equals(own("v.whole"), "30", "-7", "many"), "p q"},
		{"a number equals no other text", equals(own("v.whole"), "030", "30.4"), ""},
		{"a number has a prefix", query.AttributePrefix{Attribute: own("v.whole"), Text: "3"}, "p"},
		{"a large number is exact", equals(own("v.whole"), "9007199254740993"), "r"},
		{"a whole number against a fraction", is("v.whole", query.Below, 30.5), "p q"},
		{"a decimal equals", equals(own("v.decimal"), "0.1", "2"), "p q"},
		{"a decimal at its bound", is("v.decimal", query.AtMost, 0.1), "p r"},
		{"a boolean equals", equals(own("v.flag"), "false"), "q"},
		{"a boolean is 0 or 1", is("v.flag", query.AtLeast, 1), "p r"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s.expectMatches(t, in.where(c.filter), query.Spans, strings.Fields(c.want)...)
			s.expectMatches(t, in.where(c.filter), query.Traces, strings.Fields(c.want)...)
		})
	}

	for key, want := range map[string]map[string]int64{
		"v.long":    {`"` + long + `p"`: 1, `"` + long + `q"`: 1, `"xx"`: 1, "": 1},
		"v.tags":    {`["a","b"]`: 1, `"a"`: 2, "": 1},
		"v.sizes":   {`[10,2]`: 1, `10`: 1, "": 2},
		"v.text":    {`"30"`: 1, `"4.5"`: 1, `"many"`: 1, `""`: 1},
		"v.whole":   {"30": 1, "-7": 1, "9007199254740993": 1, "9007199254740992": 1},
		"v.decimal": {"0.1": 1, "2": 1, "-1.5": 1, "": 1},
		"v.flag":    {"true": 2, "false": 1, "": 1},
	} {
		t.Run("groups of "+key, func(t *testing.T) { s.expectGroups(t, in, own(key), want) })
	}
	for key, want := range map[string]float64{"v.text": 34.5, "v.decimal": 0.6, "v.flag": 2, "v.sizes": 10, "v.never": 0} {
		t.Run("sum of "+key, func(t *testing.T) {
			measures := query.Measures{Series: []query.Series{{Attribute: own(key), Percentiles: true, Bounds: []float64{0, 2}}}}
			if got := cellOf(s.agreeOnAggregates(t, in.aggregate(query.Spans, measures))[0], measures).Series[0]; !near(got.Sum, want) {
				t.Errorf("got %+v, want a sum of %v", got, want)
			}
		})
	}
}
