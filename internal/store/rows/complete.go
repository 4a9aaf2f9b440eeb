package rows

import (
	"context"
	"slices"

	"spangraph/internal/store/rows/column"
)

// Nothing is read ahead for a segment under settledSpans. It is soon merged, and quickly read for a question.
const settledSpans = fullSpans / fanIn

func (p *part) lacksDetails() bool { return p.Spans >= settledSpans && !p.HasDetails }

// Incomplete counts the spans that CompleteNewest has yet to reach.
func (s *Snapshot) Incomplete() (spans int64) {
	for _, p := range s.parts {
		if p.lacksDetails() {
			spans += int64(p.liveSpans)
		}
	}
	return spans
}

// CompleteNewest stores with one more segment what the Source adds to it from details, so that no question has to wait for that.
func (t *Table) CompleteNewest(ctx context.Context, source Source) error {
	var newest *part
	for _, p := range t.Snapshot().parts {
		if p.lacksDetails() && (newest == nil || p.To > newest.To) {
			newest = p
		}
	}
	if newest == nil {
		return nil
	}
	s, added := newest.scanUnused(ctx, source), map[columnID]*column.Column{}
	for detail, ids := range detailColumns {
		for _, id := range ids {
			if t.folder.lacks(detail) {
				added[completed(id)] = s.detailed(id, detail)
			}
		}
	}
	if err := s.done(); err != nil {
		return err
	}
	segment, err := newest.withDetails(added)
	if err != nil {
		return err
	}
	return t.Update(func(c *Change) {
		if i := slices.IndexFunc(c.parts, func(p *part) bool { return p.Segment == newest.Segment }); i >= 0 {
			c.parts[i] = new(*c.parts[i])
			c.parts[i].Segment = segment
		}
	})
}

// withDetails gives a copy with more columns. It keeps the id, so that what is in memory serves both.
func (s *Segment) withDetails(added map[columnID]*column.Column) (*Segment, error) {
	w := segmentWriter{index: s.index}
	for id, at := range s.places {
		data, err := at.read(*s.data.Load(), nil)
		if err != nil {
			return nil, err
		}
		w.Columns = append(w.Columns, w.put(id, data))
	}
	for id, c := range added {
		w.add(id, c)
	}
	w.HasDetails = true
	copied := w.finish(s.folder)
	copied.id = s.id
	copied.lastUsed.Store(s.lastUsed.Load())
	copied.searchText.Store(s.searchText.Load())
	copied.rootValues.Store(s.rootValues.Load())
	return copied, nil
}
