package access

import (
	"maps"
	"slices"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// redactor removes from traces what a reader may not see, and notes what secrets it left in.
type redactor struct {
	reader *Reader
	keys   map[knownKey]secrecy // spans repeat their keys, and classifying one takes several patterns
	shown  secrecy
}

type knownKey struct {
	by  classifier
	key string
}

func newRedactor(reader *Reader) *redactor {
	return &redactor{reader: reader, keys: map[knownKey]secrecy{}}
}

// trace redacts a trace and gives the secrets that remain in it.
func (r *redactor) trace(t *trace.Trace) secrecy {
	r.shown = 0
	r.text(&t.Title, holdsContent)
	if t.ContentWithheld = !r.reader.ReadsContent(); t.ContentWithheld { // that would tell of its size
		t.Warnings = slices.DeleteFunc(t.Warnings, func(w trace.Warning) bool { return w.Code == trace.WarnContentTooLarge })
	}
	r.scores(t.Scores)
	for _, span := range t.Spans {
		r.text(&span.User.Alias, holdsIdentity)
		r.text(&span.User.ID, holdsIdentity)
		r.text(&span.User.Name, holdsIdentity)
		onSpan := r.secrecyBy(dialect.Of(span))
		span.Events = r.events(span.Events, onSpan)
		span.Record = r.record(*span.Record, onSpan)
	}
	return r.shown
}

func (r *redactor) scores(scores []trace.Score) {
	for i := range scores {
		score := &scores[i]
		if r.text(&score.Explanation, holdsContent); score.Author != "" && !r.keeps(holdsIdentity) {
			score.Author, score.AuthorKey = "", trace.Hash(score.Author)
		}
	}
}

func (r *redactor) record(record trace.Record, onSpan func(key string) secrecy) *trace.Record {
	anywhere := r.secrecyBy(r.reader.policy.dialects.Plain())
	r.text(&record.StatusMessage, holdsContent)
	r.text(&record.TraceState, holdsEither) // vendors put user ids there
	record.Attributes = r.attributes(record.Attributes, onSpan)
	record.Resource = r.attributes(record.Resource, anywhere)
	record.Scope.Attributes = r.attributes(record.Scope.Attributes, anywhere)
	record.Events = r.events(record.Events, onSpan)
	record.Links = slices.Clone(record.Links)
	for i, link := range record.Links {
		record.Links[i].Attributes = r.attributes(link.Attributes, anywhere)
	}
	return &record
}

func (r *redactor) events(events []trace.Event, onSpan func(key string) secrecy) []trace.Event {
	events = slices.Clone(events)
	for i := range events {
		event := &events[i]
		event.Attributes = r.attributes(event.Attributes, func(key string) secrecy {
			if isMessageKey(event.Name, key) {
				return holdsContent
			}
			return onSpan(key)
		})
		if event.Body != nil && !r.keeps(secrecyOfBody(event.Name)) {
			event.Body = nil
		}
	}
	return events
}

// attributes never edits the map, which records may share.
func (r *redactor) attributes(attributes trace.Attributes, secrecyOf func(key string) secrecy) trace.Attributes {
	kept := attributes
	for key := range attributes {
		if r.keeps(secrecyOf(key)) {
			continue
		}
		if len(kept) == len(attributes) {
			kept = maps.Clone(attributes)
		}
		delete(kept, key)
	}
	return kept
}

func (r *redactor) text(text *string, held secrecy) {
	if *text != "" && !r.keeps(held) {
		*text = ""
	}
}

func (r *redactor) keeps(held secrecy) bool {
	if !r.reader.sees(held) {
		return false
	}
	r.shown |= held
	return true
}

func (r *redactor) secrecyBy(table classifier) func(key string) secrecy {
	return func(key string) secrecy {
		held, known := r.keys[knownKey{table, key}]
		if !known {
			held = r.reader.policy.secrecyIn(table, key)
			r.keys[knownKey{table, key}] = held
		}
		return held
	}
}
