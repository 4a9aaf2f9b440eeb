package access

import (
	"maps"
	"slices"

	"spangraph/internal/trace"
)

// redactor removes from traces what a reader may not see, and notes what secrets it left in.
type redactor struct {
	reader *Reader
	keys   map[string]secrecy // spans repeat their keys, and classifying one takes several patterns
	shown  secrecy
}

func newRedactor(reader *Reader) *redactor {
	return &redactor{reader: reader, keys: map[string]secrecy{}}
}

// summary redacts a summary and gives the secrets that remain in it.
func (r *redactor) summary(summary *trace.Summary) secrecy {
	r.shown = 0
	r.text(&summary.Title, holdsContent)
	return r.shown
}

// trace redacts a trace and gives the secrets that remain in it.
func (r *redactor) trace(t *trace.Trace) secrecy {
	r.summary(&t.Summary)
	t.ContentWithheld = !r.reader.ReadsContent()
	for _, span := range t.Spans {
		r.text(&span.User.ID, holdsIdentity)
		r.text(&span.User.Name, holdsIdentity)
		span.Events = r.events(span.Events)
		span.Record = r.record(*span.Record)
	}
	return r.shown
}

func (r *redactor) record(record trace.Record) *trace.Record {
	r.text(&record.StatusMessage, holdsContent)
	r.text(&record.TraceState, holdsEither) // vendors put user ids there
	record.Attributes = r.attributes(record.Attributes, r.secrecyOf)
	record.Resource = r.attributes(record.Resource, r.secrecyOf)
	record.Scope.Attributes = r.attributes(record.Scope.Attributes, r.secrecyOf)
	record.Events = r.events(record.Events)
	record.Links = slices.Clone(record.Links)
	for i, link := range record.Links {
		record.Links[i].Attributes = r.attributes(link.Attributes, r.secrecyOf)
	}
	return &record
}

func (r *redactor) events(events []trace.Event) []trace.Event {
	events = slices.Clone(events)
	for i := range events {
		event := &events[i]
		event.Attributes = r.attributes(event.Attributes, func(key string) secrecy {
			if isMessageKey(event.Name, key) {
				return holdsContent
			}
			return r.secrecyOf(key)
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

func (r *redactor) secrecyOf(key string) secrecy {
	held, known := r.keys[key]
	if !known {
		held = r.reader.policy.secrecyOf(key)
		r.keys[key] = held
	}
	return held
}
