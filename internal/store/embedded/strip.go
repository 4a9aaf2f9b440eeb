package embedded

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// maySpeak is false for a span that surely has no content.
func (s *Store) maySpeak(record *trace.Record) bool {
	if len(record.Events) > 0 {
		return true
	}
	for key, value := range record.Attributes {
		if value == dialect.NoMessages {
			continue
		} else if found, _ := s.dialects.Content().Find(key); found != nil && found.Use <= dialect.Definitions {
			return true
		}
	}
	return false
}

// stripRecord takes away a span's content and its large values. The figures that dialects read from them stay.
func (s *Store) stripRecord(record trace.Record, gap trace.ContentGap) trace.Record {
	table, attributes := s.dialects.TableFor(&record), maps.Clone(record.Attributes)
	var taken []string
	for key, value := range attributes {
		deferred, isLarge := value.(*trace.Deferred)
		class := table.ClassOf(key)
		isContent := class == dialect.ClassContent || class == dialect.ClassMixed ||
			class == dialect.ClassUnknown && gap != trace.ContentTooLarge && !isLabel(value) && (s.config.IsOpened == nil || !s.config.IsOpened(key))
		if !isLarge && !isContent || value == dialect.NoMessages {
			continue
		}
		if record.ContentGap = cmp.Or(record.ContentGap, gap); table.Reads(key) {
			attributes[key], taken = cmp.Or(deferred, &trace.Deferred{Value: value}), append(taken, key)
		} else {
			delete(attributes, key)
		}
	}
	record.Attributes, record.Events, record.Links = attributes, slices.Clone(record.Events), slices.Clone(record.Links)
	s.dialects.Read(&record, record.Events, new(trace.Facts))
	for _, key := range taken {
		extracts := maps.Clone(attributes[key].(*trace.Deferred).Extracts)
		if _, readWhole := extracts[""]; readWhole && s.mayBeContent(key) { // as a title is
			extracts[""] = nil
		}
		attributes[key] = &trace.Deferred{Extracts: extracts}
	}
	for i := range record.Events {
		record.Events[i] = s.stripEvent(record.Events[i], gap)
	}
	for i := range record.Links {
		record.Links[i].Attributes = s.structureOf(record.Links[i].Attributes)
	}
	record.StatusMessage = dialect.PauseIn(record.StatusMessage)
	return record
}

// isLabel tells the values of unknown keys that rows are grouped by from those that may be somebody's words.
func isLabel(value any) bool {
	const longest = 64
	switch v := value.(type) {
	case string:
		return len(v) <= longest && !strings.ContainsFunc(v, func(r rune) bool { return r <= ' ' || r == '"' || r > unicode.MaxLatin1 })
	case []any:
		return !slices.ContainsFunc(v, func(element any) bool { return !isLabel(element) })
	case map[string]any:
		return false
	}
	return true
}

// stripEvent keeps what facts and scores are read from.
func (s *Store) stripEvent(event trace.Event, gap trace.ContentGap) trace.Event {
	kept := s.structureOf(event.Attributes)
	for key, text := range map[string]string{
		"finish_reason": dialect.FinishReasonIn(&event), dialect.ExceptionMessageKey: dialect.PauseIn(event.Attributes.Text(dialect.ExceptionMessageKey)),
	} {
		if text != "" {
			kept[key] = text
		}
	}
	if event.Body != nil || len(kept) < len(event.Attributes) {
		event.ContentGap = cmp.Or(event.ContentGap, gap)
	}
	event.Attributes, event.Body = kept, nil
	return event.Named()
}

// structureOf is strict, since events put messages under keys of all sorts.
func (s *Store) structureOf(attributes trace.Attributes) trace.Attributes {
	kept := trace.Attributes{}
	for key, value := range attributes {
		_, isLarge := value.(*trace.Deferred)
		if !isLarge && !s.mayBeContent(key) && (s.dialects.ClassOf(key) != dialect.ClassUnknown || slices.Contains(dialect.ScoreEventKeys, key)) {
			kept[key] = value
		}
	}
	return kept
}
