// Package storetest is the one suite that every store passes. Its expected values are worked out by
// hand or come from a ledger; where questions are too many for that, the answer is that of package
// query over the same spans in memory.
package storetest

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Harness opens the store under test with these rules, and closes it when the test ends. What the
// writer has written must be readable at once. The store may hold other spaces.
type Harness func(t *testing.T, rules trace.Rules) (store.Reader, store.Writer)

// Run runs the suite. It opens one store and fills about ten new spaces.
func Run(t *testing.T, open Harness) {
	s := &suite{
		rules:   trace.Rules{Dialects: dialect.New(nil, []string{costAttribute}), Pricer: pricer{}},
		space:   testenv.Space(t),
		written: map[trace.Ref]*writtenTrace{},
		scores:  map[string][]trace.Score{},
		labels:  map[string]string{},
	}
	s.reader, s.writer = open(t, s.rules)

	t.Run("Counting", s.testCounting)
	t.Run("Owners", s.testOwners)
	t.Run("Cost", s.testCost)
	t.Run("Recordings", s.testRecordings)
	t.Run("Filters", s.testFilters)
	t.Run("Measures", s.testMeasures)
	t.Run("Pages", s.testPages)
	t.Run("Detail", s.testDetail)
	t.Run("Names", s.testNames)
	t.Run("Spaces", s.testSpaces)
	t.Run("Late", s.testLate)
	t.Run("Watch", s.testWatch)
	t.Run("AwkwardText", s.testAwkwardText)
	t.Run("AttributeValues", s.testAttributeValues)
	t.Run("Scores", s.testScores)
	t.Run("Structure", s.testStructure)
	t.Run("Search", s.testSearch)
	t.Run("PlainSpellings", s.testPlainSpellings)
	t.Run("PickedContent", s.testPickedContent)
	t.Run("Scale", s.testScale)
	t.Run("Property", s.testProperty)
}

type suite struct {
	reader store.Reader
	writer store.Writer
	rules  trace.Rules

	// space is shared, since each space costs Elasticsearch a shard. Tests keep apart by time.
	space      string
	daysTaken  int
	tracesMade int

	written map[trace.Ref]*writtenTrace
	scores  map[string][]trace.Score // all that were stated in each space
	labels  map[string]string        // by trace id, or by trace id and span id joined
}

type writtenTrace struct {
	records  []trace.Record
	logs     []trace.Log
	resolved *trace.Trace // nil after a write
}

const day = 24 * time.Hour

// scope chooses the traces that a check is about.
type scope struct {
	space  string
	within query.Range
	filter query.Filter // one that means the same for spans and traces
}

// freshDay gives a UTC day of the shared space that has no spans, nor have the days beside it.
func (s *suite) freshDay() scope {
	from := time.Date(2025, time.January, 1+3*s.daysTaken, 0, 0, 0, 0, time.UTC)
	s.daysTaken++
	return scope{space: s.space, within: query.Range{From: from, To: from.Add(day)}}
}

// at gives a time after the scope's start.
func (c scope) at(offset time.Duration) time.Time { return c.within.From.Add(offset) }

// between narrows the scope to the time between two offsets from its start.
func (c scope) between(from, to time.Duration) scope {
	c.within = query.Range{From: c.at(from), To: c.at(to)}
	return c
}

func (c scope) aggregate(subject query.Subject, measures query.Measures, fields ...query.Field) query.Aggregate {
	return query.Aggregate{
		Subject: subject, Spaces: []string{c.space}, Range: c.within, Filter: c.filter,
		GroupBy: query.Grouping{Fields: fields}, Measures: measures,
	}
}

// page asks for all of the scope, oldest first.
func (c scope) page() query.Page {
	return query.Page{Space: c.space, Range: c.within, Filter: c.filter, Order: query.Order{By: query.Start}}
}

func (c scope) where(filter query.Filter) scope {
	c.filter = query.And(c.filter, filter)
	return c
}

// write sends the batches to one space in one request.
func (s *suite) write(t *testing.T, space string, batches ...store.Batch) {
	t.Helper()
	joined := store.Batch{Space: space}
	for _, batch := range batches {
		joined.Records = append(joined.Records, batch.Records...)
		joined.Logs = append(joined.Logs, batch.Logs...)
	}
	for _, record := range joined.Records {
		written := s.changed(trace.Ref{Space: space, TraceID: record.TraceID})
		written.records = append(written.records, record)
	}
	for _, log := range joined.Logs {
		written := s.changed(trace.Ref{Space: space, TraceID: log.TraceID})
		written.logs = append(written.logs, log)
	}
	if stated := ScoresApart(s.rules, joined); len(stated) > 0 {
		s.scores[space] = append(s.scores[space], stated...)
		for _, written := range s.written {
			written.resolved = nil
		}
	}
	receipt, err := s.writer.Write(t.Context(), []store.Batch{joined})
	if err != nil || receipt.RejectedSpans > 0 {
		t.Fatalf("write: %v, %+v", err, receipt)
	}
}

func (s *suite) changed(ref trace.Ref) *writtenTrace {
	s.written[ref] = cmp.Or(s.written[ref], &writtenTrace{})
	s.written[ref].resolved = nil
	return s.written[ref]
}

// inMemory resolves all that was written to the spaces.
func (s *suite) inMemory(spaces ...string) []*trace.Trace {
	var traces []*trace.Trace
	for ref, written := range s.written {
		if slices.Contains(spaces, ref.Space) && len(written.records) > 0 {
			traces = append(traces, s.resolve(ref))
		}
	}
	return traces
}

func (s *suite) resolve(ref trace.Ref) *trace.Trace {
	written := s.written[ref]
	if written.resolved == nil {
		written.resolved = s.rules.Resolve(ref.Space, slices.Clone(written.records), slices.Clone(written.logs))
		if written.resolved != nil {
			written.resolved.AddScores(s.scores[ref.Space])
		}
	}
	return written.resolved
}

// must ends the test if a read failed: must(s.reader.Spaces(ctx))(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatalf("read: %v", err)
		}
		return value
	}
}
