package trace

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

func startOf(record *Record) time.Time { return record.Start.Truncate(time.Millisecond) }

// Duration is 0 for a span that has no end, or ends before it starts.
func (r *Record) Duration() time.Duration { return max(r.End.Sub(r.Start), 0) }

// dropCopies gives a span for each span id, with one of its records.
func (t *Trace) dropCopies(records []Record) []*Span {
	all, spans := make([]Span, len(records)), make([]*Span, 0, len(records))
	for i := range records {
		record := &records[i]
		if span := t.byID[record.SpanID]; span == nil {
			all[i].Record = record
			t.byID[record.SpanID], spans = &all[i], append(spans, &all[i])
		} else if CompareCopies(record, span.Record) > 0 {
			span.Record = record
		}
	}
	return spans
}

// CompareCopies is positive when a, a copy of the same span as b, is the one to keep: the latest end
// wins, then the most attributes. What they say breaks a tie, so that the order of arrival never does.
func CompareCopies(a, b *Record) int {
	if order := cmp.Or(endOf(a).Compare(endOf(b)), cmp.Compare(len(a.Attributes), len(b.Attributes))); order != 0 {
		return order
	}
	return cmp.Compare(fingerprint(a), fingerprint(b))
}

// TiedCopies lists the spans that have unequal copies which end together. Their attributes decide between
// those, so a store must load all of them.
func TiedCopies(records []Record) (spanIDs []string) {
	latest := make(map[string]*Record, len(records))
	for i := range records {
		record := &records[i]
		if other := latest[record.SpanID]; other == nil || endOf(record).After(endOf(other)) {
			latest[record.SpanID] = record
		} else if endOf(record).Equal(endOf(other)) && CompareCopies(record, other) != 0 {
			spanIDs = append(spanIDs, record.SpanID)
		}
	}
	return spanIDs
}

func endOf(record *Record) time.Time { return startOf(record).Add(record.Duration()) }

// fingerprint prints 25 and "25" alike, since Elasticsearch may turn one into the other.
func fingerprint(r *Record) string {
	return fmt.Sprintln(r.ParentID, r.Name, r.Duration(), cmp.Or(r.Status, StatusUnset), r.Attributes, r.Resource.Text(ServiceKey), r.Scope.Name)
}

// groupLogs gives each span's logs, without those that were sent again.
//
// Some emitters give a prompt's messages one time, and a prompt can hold the same message twice. A resend
// multiplies the count of each record of a moment alike, so the counts are divided by their common factor.
func groupLogs(logs []Log) map[string][]Event {
	if len(logs) == 0 {
		return nil
	}
	type moment struct {
		spanID string
		time   int64
	}
	type saying struct {
		moment
		text string
	}
	sayings, counts := make([]saying, len(logs)), map[saying]int{}
	for i, log := range logs {
		sayings[i] = saying{moment{log.SpanID, log.Time.UnixNano()}, fmt.Sprintln(log.Name, log.Attributes, log.Body)}
		counts[sayings[i]]++
	}
	sendings := map[moment]int{}
	for said, count := range counts {
		factor := sendings[said.moment]
		for count > 0 {
			factor, count = count, factor%count
		}
		sendings[said.moment] = factor
	}
	bySpan := map[string][]Event{}
	for i, log := range logs {
		if said := sayings[i]; counts[said] > 0 {
			counts[said] -= sendings[said.moment]
			bySpan[log.SpanID] = append(bySpan[log.SpanID], log.Event)
		}
	}
	return bySpan
}

// mergeEvents orders by the millisecond, as Elasticsearch does, and within one by arrival.
func mergeEvents(events, logs []Event) []Event {
	merged := slices.Concat(events, logs)
	slices.SortStableFunc(merged, func(a, b Event) int {
		return a.Time.Truncate(time.Millisecond).Compare(b.Time.Truncate(time.Millisecond))
	})
	return merged
}
