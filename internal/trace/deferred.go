package trace

import (
	"fmt"
	"slices"
)

// Deferred stands in for a large value that a store keeps apart and has not loaded. Only that store and Resolve see one.
type Deferred struct {
	_ struct{} `cbor:",toarray"`

	Size  int64
	Where []uint32 // the store's own note, equal for equal values of one trace
	// Extracts holds, by path, what dialects have read from the value, so that they can read it again without it.
	Extracts map[string]any

	// Value, unless nil, is at hand for further extracts.
	Value any `cbor:"-"`
	// Missed says that a dialect wanted an extract that is not there.
	Missed bool `cbor:"-"`
}

// Extract gives what read finds at a path of the value.
func (d *Deferred) Extract(path string, read func(value any) any) any {
	found, known := d.Extracts[path]
	if !known && d.Value != nil {
		if d.Extracts == nil {
			d.Extracts = map[string]any{}
		}
		found = read(d.Value)
		d.Extracts[path] = found
	} else if !known {
		d.Missed = true
	}
	return found
}

func (d *Deferred) String() string { return fmt.Sprint(d.Where) }

// ContentGap says why a span's content is not there. The values are the API's.
type ContentGap string

// The reasons.
const (
	ContentTooLarge  ContentGap = "TOO_LARGE"
	ContentExpired   ContentGap = "EXPIRED"
	ContentNotStored ContentGap = "NOT_STORED"
)

// LacksContent reports whether the content of some span was too large to keep or to load.
func (t *Trace) LacksContent() bool {
	return slices.ContainsFunc(t.Spans, func(span *Span) bool { return span.Record.ContentGap == ContentTooLarge })
}

// NoteContentLeftOut warns once of all the spans whose content was too large to keep or to load.
func (t *Trace) NoteContentLeftOut() {
	lacking := slices.DeleteFunc(slices.Clone(t.Spans), func(span *Span) bool { return span.Record.ContentGap != ContentTooLarge })
	if len(lacking) > 0 {
		t.warn(WarnContentTooLarge, lacking[0], fmt.Sprintf("The content of %d spans is left out, as it is past a limit on size. All figures are whole. "+
			"Where the limit is that of one read, %d MiB, ask for fewer spans at a time.", len(lacking), MaxBytes>>20))
	}
}
