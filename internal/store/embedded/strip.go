package embedded

import (
	"cmp"
	"maps"
	"slices"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// maySpeak is false for a span that surely has no content.
func (s *Store) maySpeak(record *trace.Record) bool {
	if len(record.Events) > 0 {
		return true
	}
	for key, value := range record.Attributes {
		if value == "[]" { // as Agent Builder writes by default
			continue
		} else if found, _ := s.dialects.Content().Find(key); found != nil && found.Use <= dialect.Definitions {
			return true
		}
	}
	return false
}

// stripRecord takes away a span's content and its large values. What the dialects have read from them stays.
func (s *Store) stripRecord(record trace.Record, gap trace.ContentGap) trace.Record {
	table, stripped := s.dialects.TableFor(&record), false
	attributes := make(trace.Attributes, len(record.Attributes))
	for key, value := range record.Attributes {
		deferred, isLarge := value.(*trace.Deferred)
		if class := table.ClassOf(key); !isLarge && class != dialect.ClassContent && class != dialect.ClassMixed {
			attributes[key] = value
			continue
		}
		if stripped = true; table.Reads(key) {
			attributes[key] = cmp.Or(deferred, &trace.Deferred{Value: value})
		}
	}
	record.Attributes, record.Events = attributes, slices.Clone(record.Events)
	s.dialects.Read(&record, record.Events, new(trace.Facts))
	for key, value := range attributes {
		if deferred, ok := value.(*trace.Deferred); ok {
			attributes[key] = &trace.Deferred{Extracts: deferred.Extracts}
		}
	}
	for i := range record.Events {
		stripped, record.Events[i] = true, s.stripEvent(record.Events[i])
	}
	if stripped {
		record.ContentGap = gap
	}
	return record
}

// stripEvent keeps what facts are read from.
func (s *Store) stripEvent(event trace.Event) trace.Event {
	reason := dialect.FinishReasonIn(&event)
	event.Attributes, event.Body = maps.Clone(event.Attributes), nil
	maps.DeleteFunc(event.Attributes, func(key string, value any) bool {
		_, isLarge := value.(*trace.Deferred)
		return isLarge || s.mayBeContent(key)
	})
	if reason != "" {
		event.Attributes = trace.Attributes{"finish_reason": reason}
	}
	return event
}
