package rows

import (
	"cmp"
	"slices"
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

// preload brings a segment's common columns into memory while there is room to spare. Reading
// them takes longer than adding them up, which a question would else pay for the first time.
func (s *Segment) preload() {
	r := wholePart(s).read()
	for id, at := range s.places {
		if at.isCommon() && s.folder.cacheOf(id).halfEmpty() {
			r.column(id) // damage shows again when a question reads it
		}
	}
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
