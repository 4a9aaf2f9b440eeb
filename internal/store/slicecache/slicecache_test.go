package slicecache_test

import (
	"fmt"
	"testing"
	"time"

	"spangraph/internal/cache"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/rows"
	"spangraph/internal/store/slicecache"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

func TestMostOfABusyHourAtAnEndOfTheRangeIsCached(t *testing.T) {
	noon := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	folder := rows.Open(rows.Config{Holds: func(string) bool { return false }})
	defer folder.Close()
	table, builder, rules := folder.Table("s"), folder.NewBuilder(), trace.Rules{Dialects: dialect.Builtin}
	for n := range 36_000 { // ten a second, for an hour
		start := noon.Add(time.Duration(n) * 100 * time.Millisecond)
		record := trace.Record{TraceID: fmt.Sprintf("%032x", n+1), SpanID: "0000000000000001", Start: start, End: start}
		builder.Add(rows.Entry{Trace: rules.Resolve("s", []trace.Record{record}, nil)})
	}
	update := func(edit func(*rows.Change)) {
		if err := table.Update(edit); err != nil {
			t.Fatal(err)
		}
	}
	update(func(c *rows.Change) { c.Add(builder.Segment()) })

	local := cache.NewLocal()
	expect := func(from, to time.Duration, spans, hits int64) {
		t.Helper()
		a := query.Aggregate{Subject: query.Spans, Spaces: []string{"s"}, Range: query.Range{From: noon.Add(from), To: noon.Add(to)}}
		ctx, tally := store.WithTally(t.Context())
		cells, err := slicecache.Aggregate(ctx, local, slicecache.OfRows("", table.Snapshot(), nil), []query.Aggregate{a}, query.Ranges{a.Range})
		if err != nil {
			t.Fatal(err)
		}
		if got := cells[0].Compact()[0].Count; got != spans || tally.CacheHits.Load() != hits {
			t.Errorf("%s to %s: %d spans with %d hits, want %d with %d", from, to, got, tally.CacheHits.Load(), spans, hits)
		}
	}
	expect(-time.Hour, 31*time.Minute, 18_600, 0)
	expect(-time.Hour, 34*time.Minute, 20_400, 1)
	expect(-time.Hour, 35*time.Minute, 21_000, 0)
	expect(11*time.Minute, 2*time.Hour, 29_400, 0)
	expect(14*time.Minute, 2*time.Hour, 27_600, 1)
	update(func(c *rows.Change) { c.Remove([]string{fmt.Sprintf("%032x", 30_000)}) })
	expect(14*time.Minute, 2*time.Hour, 27_599, 0)
}
