package fetch

import (
	"cmp"
	"fmt"
	"slices"

	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
)

// A trace within the limit can have more documents than spans: copies, and several events a span.
const documentsPerSpan = 4

// gathered is what has been read of some traces, by id.
type gathered map[string]*documents

// documents are those of one trace.
type documents struct {
	unread       []row // which rowReader.unpack turns into records
	records      []trace.Record
	events, logs []trace.Log
	// lossy says that rows cannot tell the trace right, as when a value that matters was not indexed.
	lossy bool
	cut   bool // it has more than were read
	// maybeSynthetic says that its _source may have been made from the indexed values.
	maybeSynthetic bool
	warnings       []trace.Warning
}

func (g gathered) of(id string) *documents {
	if g[id] == nil {
		g[id] = new(documents)
	}
	return g[id]
}

func isSpan(record *trace.Record) bool { return record.TraceID != "" && record.SpanID != "" }

type row struct {
	of     *stream.Rows
	number int
}

func (g gathered) addRows(rows *stream.Rows, withoutIDs bool) {
	all := make([]row, rows.Count)
	for first, end := 0, 0; first < len(all); first = end {
		id := rows.TraceID(first)
		for ; end < len(all) && rows.SameTrace(first, end); end++ {
			all[end] = row{rows, end}
		}
		if id == "" && !withoutIDs {
			continue
		} else if d := g.of(id); d.unread == nil {
			d.unread = all[first:end:end]
		} else {
			d.unread = append(d.unread, all[first:end]...)
		}
	}
}

func (g gathered) idsWhere(test func(*documents) bool) (ids []string) {
	for id, d := range g {
		if test(d) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// inOrderOfStart keeps neighbours in time together, which makes their rows smaller.
func (g gathered) inOrderOfStart() []string {
	type start struct {
		millis int64
		id     string
	}
	starts := make([]start, 0, len(g))
	for id, d := range g {
		next := start{id: id}
		if len(d.unread) > 0 {
			next.millis = d.unread[0].of.Start(d.unread[0].number)
		} else if len(d.records) > 0 {
			next.millis = d.records[0].Start.UnixMilli()
		}
		starts = append(starts, next)
	}
	slices.SortFunc(starts, func(a, b start) int { return cmp.Compare(a.millis, b.millis) })
	ids := make([]string, len(starts))
	for i := range starts {
		ids[i] = starts[i].id
	}
	return ids
}

// pastLimit reports whether reading more of the trace's spans, in order of start, is of no use.
func (d *documents) pastLimit(maxSpans int) bool {
	if len(d.records) <= maxSpans {
		return false
	}
	d.cut = d.cut || len(d.records) > documentsPerSpan*max(maxSpans, trace.MaxSpans)
	return d.cut || len(earliestSpans(d.records, maxSpans)) < len(d.records)
}

// earliestSpans keeps the records of as many spans as the limit allows.
func earliestSpans(records []trace.Record, maxSpans int) []trace.Record {
	if len(records) <= maxSpans {
		return records
	}
	slices.SortStableFunc(records, func(a, b trace.Record) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.SpanID, b.SpanID)) })
	seen := make(map[string]bool, maxSpans)
	for i := range records {
		if seen[records[i].SpanID] = true; len(seen) > maxSpans {
			return records[:i]
		}
	}
	return records
}

// attachEvents gives span events back to their spans. A span that was sent n times stored each event n
// times. Equal events beyond that are real, such as the same message twice in one prompt.
func attachEvents(records []trace.Record, events []trace.Log) {
	if len(events) == 0 {
		return
	}
	copies := map[string]int{}
	for i := range records {
		copies[records[i].SpanID]++
	}
	keys, stored := make([]string, len(events)), map[string]int{}
	for i, event := range events {
		keys[i] = fmt.Sprintln(event.SpanID, event.Time.UnixMilli(), event.Name, event.Attributes, event.Body)
		stored[keys[i]]++
	}
	bySpan, kept := map[string][]trace.Event{}, map[string]int{}
	for i, event := range events {
		if kept[keys[i]]*copies[event.SpanID] < stored[keys[i]] {
			kept[keys[i]]++
			bySpan[event.SpanID] = append(bySpan[event.SpanID], event.Event)
		}
	}
	for i := range records {
		records[i].Events = bySpan[records[i].SpanID]
	}
}

// replace takes fuller documents of some spans in place of those that it has.
func (d *documents) replace(fuller *documents, withEvents bool) {
	replaced := map[string]bool{}
	for i := range fuller.records {
		replaced[fuller.records[i].SpanID] = true
	}
	d.records = append(slices.DeleteFunc(d.records, func(r trace.Record) bool { return replaced[r.SpanID] }), fuller.records...)
	if withEvents {
		isReplaced := func(log trace.Log) bool { return replaced[log.SpanID] }
		d.events, d.logs = append(slices.DeleteFunc(d.events, isReplaced), fuller.events...), append(slices.DeleteFunc(d.logs, isReplaced), fuller.logs...)
	}
}

func (d *documents) size() (bytes int64) {
	for i := range d.records {
		bytes += int64(trace.SizeOf(map[string]any(d.records[i].Attributes)))
	}
	for _, log := range slices.Concat(d.events, d.logs) {
		bytes += int64(trace.SizeOf(map[string]any(log.Attributes)) + trace.SizeOf(log.Body))
	}
	return bytes
}
