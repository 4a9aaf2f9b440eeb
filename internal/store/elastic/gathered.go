package elastic

import (
	"fmt"
	"slices"

	"spangraph/internal/fault"
	"spangraph/internal/trace"
)

// A trace within the limit can have more documents than spans: copies, and several events a span.
const documentsPerSpan = 4

// gathered holds what has been read of some traces, by trace id.
type gathered struct {
	maxSpans     int
	records      map[string][]trace.Record
	events, logs map[string][]trace.Log
}

func newGathered(maxSpans int) *gathered {
	return &gathered{
		maxSpans: maxSpans, records: map[string][]trace.Record{}, events: map[string][]trace.Log{}, logs: map[string][]trace.Log{},
	}
}

// add takes over records of one trace.
func (g *gathered) add(records ...trace.Record) error {
	records = slices.DeleteFunc(records, func(record trace.Record) bool { return record.SpanID == "" }) // documents that are no spans
	if len(records) == 0 {
		return nil
	}
	id := records[0].TraceID
	if earlier := g.records[id]; earlier != nil {
		records = append(earlier, records...)
	}
	if g.records[id] = records; len(records) > documentsPerSpan*g.maxSpans {
		return g.tooLarge()
	}
	return nil
}

func (g *gathered) addEvent(event trace.Log, isLogRecord bool) error {
	into := g.events
	if isLogRecord {
		into = g.logs
	}
	into[event.TraceID] = append(into[event.TraceID], event)
	if len(into[event.TraceID]) > documentsPerSpan*max(g.maxSpans, trace.MaxSpans) {
		return fault.New(fault.LimitExceeded, "a trace has too many events and log records to read; leave out its events and content")
	}
	return nil
}

func (g *gathered) tooLarge() error {
	return fault.New(fault.LimitExceeded,
		"a trace has more than the limit of %d spans; choose a range without it, or have the limit raised", g.maxSpans)
}

func (g *gathered) needingEvents(dialects trace.Dialects) (ids []string) {
	for id, records := range g.records {
		for i := range records {
			var facts trace.Facts
			if dialects.Read(&records[i], nil, &facts); facts.Traits&trace.NeedsEvents != 0 {
				ids = append(ids, id)
				break
			}
		}
	}
	return ids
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
