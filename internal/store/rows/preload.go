package rows

import (
	"cmp"
	"context"
	"slices"

	"spangraph/internal/query"
)

// isCommon reports whether everyday questions read a column.
func (at place) isCommon() bool {
	switch id := at.ID; id.Family {
	case attributeFamily:
		return false
	case numberFamily:
		return id.isTime()
	default:
		return id != spanIDs && id != traceDigests
	}
}

// preload brings a segment's common columns and verdicts into memory while there is room to spare. Reading
// them takes longer than adding them up, which a question would else pay for the first time.
func (s *Segment) preload() {
	r := wholePart(s).scanUnused(context.Background(), nil)
	for id, at := range s.places {
		if at.isCommon() && s.folder.cacheOf(id).halfEmpty() {
			r.column(id)
		}
	}
	if s.folder.large.halfEmpty() {
		r.verdicts(query.Traces, query.Agentic)
		for _, number := range query.FigureNumbers() {
			r.verdicts(query.Spans, query.Has(number))
		}
	}
	_ = r.done() // damage shows again when a question reads it
}

// preloadAll begins with the newest segments.
func (f *Folder) preloadAll() {
	var parts []*part
	for _, t := range f.all() {
		parts = append(parts, t.Snapshot().parts...)
	}
	slices.SortFunc(parts, func(a, b *part) int { return cmp.Compare(b.To, a.To) })
	for _, p := range parts {
		p.preload()
	}
}
