package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func traceID(number int) string { return fmt.Sprintf("%032x", number) }
func spanID(number int) string  { return fmt.Sprintf("%016x", number) }

// call is a model call of 10 input tokens. Span 1 is its trace's root, and the parent of the others.
func call(inTrace, number int) trace.Record {
	record := trace.Record{
		TraceID: traceID(inTrace), SpanID: spanID(number), Name: "run", Start: noon, End: noon.Add(time.Second),
		Resource: trace.Attributes{"service.name": "shop"},
	}
	if number > 1 {
		record.ParentID, record.Name = spanID(1), "chat"
		record.Start = noon.Add(time.Duration(number) * time.Second)
		record.End = record.Start.Add(time.Millisecond)
		record.Attributes = trace.Attributes{"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": int64(10), "charge": 0.5}
	}
	return record
}

// calls gives the spans of a trace from first to last.
func calls(space string, inTrace, first, last int) store.Batch {
	batch := store.Batch{Space: space}
	for number := first; number <= last; number++ {
		batch.Records = append(batch.Records, call(inTrace, number))
	}
	return batch
}

func everything(space string, subject query.Subject) query.Aggregate {
	return query.Aggregate{Subject: subject, Spaces: []string{space}, Range: query.AllTime, Measures: query.Measures{Usage: true, Cost: true}}
}

func totals(t testing.TB, s *Store, space string) query.Partial {
	t.Helper()
	cells, err := s.Aggregate(t.Context(), []query.Aggregate{everything(space, query.Spans)})
	if err != nil {
		t.Fatal(err)
	}
	return *report.Total(cells[0], &query.Measures{}).Partial
}

func load(t testing.TB, s *Store, number int) *trace.Trace {
	t.Helper()
	ref := trace.Ref{Space: "a", TraceID: traceID(number)}
	traces, err := s.Traces(t.Context(), []trace.Ref{ref}, store.Events)
	if err != nil {
		t.Fatal(err)
	}
	return traces[ref]
}

func rowCounts(t *testing.T, s *Store) map[string]int64 {
	t.Helper()
	counts := map[string]int64{}
	err := s.read(t.Context(), func(tx *transaction) {
		for _, table := range append([]string{"traces", "origins"}, traceTables...) {
			counts[table] = value[int64](tx, "SELECT count(*) FROM "+table)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return counts
}

// spansSaying counts the spans in which a text is found.
func spansSaying(t *testing.T, s *Store, space, needle string) int64 {
	t.Helper()
	a := everything(space, query.Spans)
	a.Filter = query.Text{Needle: needle}
	cells, err := s.Aggregate(t.Context(), []query.Aggregate{a})
	if err != nil {
		t.Fatal(err)
	}
	return report.Total(cells[0], &query.Measures{}).Count
}

func reopen(t *testing.T, s *Store, config Config) *Store {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	config.Dir = s.config.Dir
	return open(t, config)
}

func TestRecordsComeBackAsTheyWereSent(t *testing.T) {
	values := trace.Attributes{
		"text": "a\x00b", "whole": int64(-3), "round": 2.0, "yes": true, "none": nil, "": "",
		"list": []any{int64(1), []any{}, map[string]any{"k": 1e300}},
		"long": strings.Repeat("\"é\\\xff\x00 ", 999), "large": []any{map[string]any{"k": strings.Repeat("x", 999), "n": 2.0}, nil},
	}
	sent := trace.Record{
		TraceID: traceID(1), SpanID: spanID(2), ParentID: spanID(1), Name: "naïve\x00name", OtelKind: "CLIENT", Start: noon.Add(7),
		Status: trace.StatusError, StatusMessage: "no", TraceState: "a=b", Attributes: values, DroppedAttributes: 4,
		Resource: trace.Attributes{"service.name": "shop"}, Scope: trace.Scope{Name: "sdk", Version: "1", Attributes: values},
		Events: []trace.Event{{Name: "retry", Time: noon.Add(9), Attributes: values}},
		Links:  []trace.Link{{TraceID: traceID(8), SpanID: spanID(9), Attributes: values}},
	}
	s := open(t, Config{Dir: filepath.Join(t.TempDir(), "it's a folder #%&?")})
	put(t, s, store.Batch{Space: "a", Records: []trace.Record{sent}})
	s = reopen(t, s, Config{})
	if got := *load(t, s, 1).Root.Record; !reflect.DeepEqual(got, sent) {
		t.Errorf("got  %#v\nwant %#v", got, sent)
	}
	hits, err := s.FindTraces(t.Context(), query.Page{Space: "a", Range: query.AllTime, Order: query.Order{By: query.Start}})
	if err != nil || len(hits) != 1 || hits[0].Item.Name != sent.Name {
		t.Errorf("the list has %+v, %v", hits, err)
	}
}

func TestWritingAgainChangesNothing(t *testing.T) {
	s := open(t, Config{})
	batch := calls("a", 1, 1, 3)
	batch.Logs = []trace.Log{{TraceID: traceID(1), SpanID: spanID(2), Event: trace.Event{Name: "said", Time: noon, Body: "hello"}}}
	put(t, s, batch, batch)
	s = reopen(t, s, Config{})
	before := rowCounts(t, s)
	changes, _ := s.Watch(t.Context(), "a")

	slices.Reverse(batch.Records)
	put(t, s, batch)
	if after := rowCounts(t, s); !reflect.DeepEqual(after, before) || before["chunks"] != 1 {
		t.Errorf("rows went from %v to %v", before, after)
	}
	put(t, s, calls("a", 2, 1, 1))
	if ids := <-changes; !slices.Equal(ids, []string{traceID(2)}) {
		t.Errorf("Watch gave %v, want only the new trace", ids)
	}
}

func TestSpansPastTheLimitAreRejected(t *testing.T) {
	s := open(t, Config{MaxSpans: 5})
	if receipt := put(t, s, calls("a", 1, 1, 3), calls("a", 1, 3, 5)); receipt != (store.Receipt{}) {
		t.Errorf("at the limit: %+v", receipt)
	}
	better := calls("a", 1, 5, 5)
	better.Records[0].End = noon.Add(time.Hour)
	receipt := put(t, s, calls("a", 1, 4, 7), better, calls("a", 2, 1, 2), calls("b", 1, 1, 2))
	if receipt.RejectedSpans != 2 || !strings.Contains(receipt.Reason, "limit of 5 spans") {
		t.Errorf("past the limit: %+v", receipt)
	}
	if got := totals(t, s, "a"); got.Count != 7 || got.Usage.UnknownCalls != 5+1 { // no call states its output
		t.Errorf("got %+v, want 5 and 2 spans, and one more unknown call", got)
	}
	if got := load(t, s, 1).Warnings; got[len(got)-1].Code != trace.WarnTooLarge {
		t.Errorf("got the warnings %v", got)
	}
	if got := load(t, s, 1).Span(spanID(5)).Record.End; !got.Equal(noon.Add(time.Hour)) {
		t.Errorf("a full trace did not take a later copy of a span: it ends at %v", got)
	}
}

func TestATraceThatGrowsIsWholeWhenQueried(t *testing.T) {
	s := open(t, Config{})
	grow := func(from, to int) {
		for first := from; first < to; first += 200 {
			put(t, s, calls("a", 1, first+1, first+200))
		}
	}
	expect := func(spans int64) {
		t.Helper()
		if got := totals(t, s, "a"); got.Count != spans || got.Usage.Input != 10*(spans-1) {
			t.Errorf("%d spans and %d tokens, want %d spans", got.Count, got.Usage.Input, spans)
		}
	}
	grow(0, 2000)
	if got := load(t, s, 1).SpanCount; got != 2000 {
		t.Errorf("the trace has %d spans", got)
	}
	expect(2000)
	grow(2000, 2400)
	s = reopen(t, s, Config{})
	expect(2400)
}

func TestNewRulesRebuildTheFigures(t *testing.T) {
	s := open(t, Config{})
	const oneStep = 8000 // as many as one step derives
	batch := store.Batch{Space: "a"}
	for number := 1; number <= oneStep+1; number++ {
		batch.Records = append(batch.Records, call(number, 2))
	}
	put(t, s, batch)
	put(t, s, calls("a", 1, 1, 1))
	if got := totals(t, s, "a").Cost; got.HasReported {
		t.Fatalf("cost before: %+v", got)
	}
	s = reopen(t, s, Config{Rules: trace.Rules{Dialects: dialect.New(nil, []string{"charge"})}})
	if got := totals(t, s, "a"); got.Cost.Reported != 0.5*(oneStep+1) || got.Count != oneStep+2 {
		t.Errorf("after: %+v", got)
	}
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, formatFile), []byte("4\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(Config{Dir: dir}); err == nil || !strings.Contains(err.Error(), "has format 4") {
		t.Errorf("Open: %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder now holds %v", entries)
	}
}

func TestOthersCannotReadTheFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	put(t, open(t, Config{Dir: dir}), calls("a", 1, 1, 1))
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRetentionDeletesWholeOldTraces(t *testing.T) {
	s := open(t, Config{})
	at := func(batch store.Batch, age time.Duration) store.Batch {
		batch.Records[0].Start = time.Now().Add(-age)
		batch.Records[0].End = batch.Records[0].Start
		return batch
	}
	put(t, s, at(calls("a", 1, 1, 1), 25*time.Hour), at(calls("a", 2, 1, 1), 25*time.Hour), at(calls("a", 3, 1, 1), 23*time.Hour))
	put(t, s, at(calls("a", 2, 2, 2), time.Hour), store.Batch{Space: "a", Logs: []trace.Log{
		{TraceID: traceID(1), SpanID: spanID(1), Event: trace.Event{Body: "late"}},
		{TraceID: traceID(4), SpanID: spanID(1), Event: trace.Event{Body: "early"}},
	}})
	if s = reopen(t, s, Config{}); totals(t, s, "a").Count != 4 {
		t.Fatal("spans were deleted without a retention")
	}
	s = reopen(t, s, Config{Retention: 24 * time.Hour})
	if load(t, s, 1) != nil || load(t, s, 2).SpanCount != 2 || totals(t, s, "a").Count != 3 {
		t.Errorf("want trace 1 gone, and 2 and 3 whole; rows: %v", rowCounts(t, s))
	}
	put(t, s, calls("a", 4, 1, 1))
	if events := load(t, s, 4).Root.Events; len(events) != 1 {
		t.Errorf("the log that waited for its span is gone: %v", events)
	}
}

func TestClearLeavesNothingOfTheSpace(t *testing.T) {
	s := open(t, Config{})
	talk := func(space string) store.Batch {
		batch := calls(space, 1, 1, 3)
		batch.Records[0].Name = strings.Repeat(space, 300)
		batch.Records[0].Attributes = trace.Attributes{"user.id": strings.Repeat(space, 400)}
		batch.Records[1].Attributes["gen_ai.input.messages"] = `[{"role":"user","parts":[{"type":"text","content":"hello` + strings.Repeat(" again", 3000) + `"}]}]`
		return batch
	}
	put(t, s, talk("b"))
	spansSaying(t, s, "b", "hello")
	before := rowCounts(t, s)
	put(t, s, talk("a"), calls("a", 1, 3, 3))
	spansSaying(t, s, "a", "hello")
	for _, want := range []int64{3, 0} {
		if spans, err := s.Clear(t.Context(), "a"); spans != want || err != nil {
			t.Errorf("Clear gave %d, %v; want %d", spans, err, want)
		}
	}
	if after := rowCounts(t, s); !reflect.DeepEqual(after, before) || before["sayings"] != 1 || before["turns"] != 1 {
		t.Errorf("rows: %v, want %v", after, before)
	}
	if put(t, s, talk("a")); totals(t, s, "a").Count != 3 || totals(t, s, "b").Count != 3 {
		t.Error("want both spaces whole after writing the cleared one again")
	}
}

func TestConcurrentWritesAndReads(t *testing.T) {
	s := open(t, Config{})
	var senders sync.WaitGroup
	for sender := range 12 {
		senders.Go(func() {
			for turn := range 5 {
				// Each write adds a span to two traces, so no snapshot has an odd number.
				number := 1 + sender*5 + turn
				if _, err := s.Write(t.Context(), []store.Batch{calls("a", 1, number, number), calls("a", 2, number, number)}); err != nil {
					t.Error(err)
				}
				cells, err := s.Aggregate(t.Context(), []query.Aggregate{everything("a", query.Spans)})
				if err != nil || report.Total(cells[0], &query.Measures{}).Count%2 != 0 {
					t.Errorf("read %+v, %v", cells, err)
				}
			}
		})
	}
	senders.Wait()
	if got := totals(t, s, "a").Count; got != 120 {
		t.Errorf("%d spans, want 120", got)
	}
}

func TestOneBadWriteDoesNotFailItsGroup(t *testing.T) {
	s := open(t, Config{})
	bad := calls("a", 2, 1, 1)
	bad.Records[0].Attributes = trace.Attributes{"no attribute's value": make(chan int)}
	var group []*write
	for _, batch := range []store.Batch{calls("a", 1, 1, 2), bad} {
		w := &write{origins: map[originKey]*newOrigin{}, done: make(chan error, 1)}
		if err := w.add(batch, s.dialects, 0); err != nil {
			t.Fatal(err)
		}
		group = append(group, w)
	}
	s.commitGroup(group)
	if good, bad := <-group[0].done, <-group[1].done; good != nil || bad == nil || totals(t, s, "a").Count != 2 {
		t.Errorf("the good write gave %v and the bad one %v", good, bad)
	}
}

func TestDamagedOrLostRowsAreDerivedAgain(t *testing.T) {
	s := open(t, Config{})
	put(t, s, calls("a", 1, 1, 30), calls("a", 2, 1, 20))
	for name, damage := range map[string]func(path string) error{
		"deleted": os.Remove,
		"overwritten": func(path string) error {
			data, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, append(make([]byte, len(data)/3), data[len(data)/3:]...), 0o600))
		},
	} {
		totals(t, s, "a")
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		files, _ := filepath.Glob(filepath.Join(s.folder.rowsPath(), "a", "*.rows"))
		if len(files) == 0 || damage(files[0]) != nil {
			t.Fatal("no file could be ", name)
		}
		s = reopen(t, s, Config{})
		hits, err := s.FindTraces(t.Context(), query.Page{Space: "a", Range: query.AllTime, Order: query.Order{By: query.Start}})
		if got := totals(t, s, "a"); got.Count != 50 || got.Usage.Input != 480 || len(hits) != 2 || err != nil {
			t.Errorf("%s: got %+v, %v, %v", name, got, hits, err)
		}
	}
}

func TestAgentTracesOnly(t *testing.T) {
	s := open(t, Config{Rules: trace.Rules{AgentTracesOnly: true}})
	put(t, s, calls("a", 1, 1, 1), calls("a", 2, 1, 2), calls("web", 1, 1, 1))
	if spaces, err := s.Spaces(t.Context()); totals(t, s, "a").Count != 2 || load(t, s, 1) != nil || !slices.Equal(spaces, []string{"a"}) || err != nil {
		t.Errorf("a trace without an AI span shows; spaces %v, %v", spaces, err)
	}
	if put(t, s, calls("a", 1, 2, 2)); totals(t, s, "a").Count != 4 {
		t.Error("a trace that has gained a call does not show whole")
	}
	if s = reopen(t, s, Config{}); totals(t, s, "web").Count != 1 {
		t.Error("the others were not kept")
	}
}

// endless would keep SQLite busy for days.
func endless(ctx context.Context, s *Store, started func()) error {
	return s.read(ctx, func(tx *transaction) {
		time.AfterFunc(50*time.Millisecond, started)
		value[int64](tx, "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers) SELECT n FROM numbers")
	})
}

func TestCancellingStopsTheQuery(t *testing.T) {
	s := open(t, Config{})
	ctx, cancel := context.WithCancel(t.Context())
	if err := endless(ctx, s, cancel); err == nil || fault.Of(err).Code != fault.Timeout {
		t.Errorf("got %v", err)
	}
	if put(t, s, calls("a", 1, 1, 2)); totals(t, s, "a").Count != 2 {
		t.Error("the store does not work after a cancelled query")
	}
}

func TestCloseStopsQueriesAndRefusesMore(t *testing.T) {
	s := open(t, Config{})
	running := endless(t.Context(), s, func() { _ = s.Close() })
	_, written := s.Write(t.Context(), []store.Batch{calls("a", 1, 1, 1)})
	for _, err := range []error{running, written, s.Ready(t.Context())} {
		if err == nil || fault.Of(err).Code != fault.Unavailable {
			t.Errorf("got %v", err)
		}
	}
}
