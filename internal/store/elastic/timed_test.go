package elastic_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

func TestAnAttributeOfSpansThatRanAtDifferentTimesIsFetchedWithoutIDs(t *testing.T) {
	space, p := testenv.Space(t), newProxy(t, httptest.NewServer)
	root := run(1, "u")
	root.Attributes["app.variant"] = "of the root"
	records := []trace.Record{root, below(root, call(2, with(tokens(1), "app.variant", "a"))), below(root, call(3, tokens(10)))}
	for n := 4; n < 10; n++ { // so many that only the spans with some names are worth reading
		step := below(root, run(n, "u"))
		step.Name = "step"
		records = append(records, step)
	}
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, records...)
	s := open(t, holding(t, elastic.Config{Config: p.config()}))
	p.take()
	for subject, want := range map[query.Subject]map[string]int64{query.Traces: {`"of the root"`: 11}, query.Spans: {`"of the root"`: 0, `"a"`: 1, "": 10}} {
		sums, _ := inputByGroup(t, s, inputOfGroups(space, subject, "app.variant"))
		withIDs := slices.ContainsFunc(p.take(), func(r recorded) bool {
			return bytes.Contains(r.body, []byte("app.variant")) && bytes.Contains(r.body, []byte("trace_id"))
		})
		if withIDs || !maps.Equal(sums, want) {
			t.Errorf("%s: got %v; with ids: %v", subject, sums, withIDs)
		}
	}
}

// crowd makes traces whose spans often start and end together, and keeps a ledger of their input tokens by variant.
type crowd struct {
	*rand.Rand
	moments, spans int
	variants       []string
	ledger         map[query.Subject]map[string]int64
}

func (c *crowd) span(record trace.Record, name string) (_ trace.Record, group string) {
	c.spans++
	record.Name, record.SpanID = name, fmt.Sprintf("%016x", c.spans)
	record.Start = midnight.Add(time.Duration(c.IntN(c.moments)) * time.Millisecond)
	if c.IntN(8) > 0 {
		record.End = record.Start.Add(time.Second)
	} else {
		record.End = time.Time{}
	}
	if variant := c.variants[c.IntN(len(c.variants))]; variant != "" && name != "step" {
		record.Attributes["app.variant"], group = variant, strconv.Quote(variant)
	}
	return record, group
}

func (c *crowd) trace() []trace.Record {
	root, ofRoot := c.span(run(c.spans+1, "u"), "invoke_agent a")
	if c.IntN(4) == 0 {
		root.ParentID = "ffffffffffffffff"
	}
	records := []trace.Record{root}
	c.ledger[query.Spans][ofRoot] += 0
	for range 1 + c.IntN(7) {
		input := 1 + c.Int64N(1e6)
		child, ofChild := c.span(below(root, call(0, tokens(input))), []string{"chat m", "step", "step"}[c.IntN(3)])
		c.ledger[query.Traces][ofRoot] += input
		c.ledger[query.Spans][ofChild] += input
		if records = append(records, child); c.IntN(8) == 0 && child.Name != "step" {
			lesser := child // with fewer attributes, so that it does not count
			lesser.Attributes = trace.Attributes{"app.variant": "of a copy"}
			records = append(records, lesser)
		}
	}
	return records
}

func TestSpansThatRanAtTheSameTimeKeepTheirOwnAttributes(t *testing.T) {
	random := rand.New(rand.NewPCG(testenv.Seed(t), 0))
	for _, moments := range []int{3, 40, 400} {
		for _, variants := range [][]string{{"a", ""}, {"a", "a", "b", "b", "", strings.Repeat("too long to be indexed ", 50)}} {
			space, s := testenv.Space(t), open(t, holding(t, elastic.Config{}))
			c := crowd{Rand: random, moments: moments, variants: variants, ledger: map[query.Subject]map[string]int64{query.Spans: {}, query.Traces: {}}}
			for range 3 { // segments, which overlap in time
				var records []trace.Record
				for range 15 {
					records = append(records, c.trace()...)
				}
				index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, records...)
				for subject, want := range c.ledger {
					if got, _ := inputByGroup(t, s, inputOfGroups(space, subject, "app.variant")); !maps.Equal(got, want) {
						t.Fatalf("%s in %d moments: got %v, want %v", subject, moments, got, want)
					}
				}
			}
		}
	}
}
