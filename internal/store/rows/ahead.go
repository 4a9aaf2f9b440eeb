package rows

import (
	"cmp"
	"context"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// AheadSource is a Source that is slow to search and to give attributes, so that it pays to read both ahead. They are content, and are never written to the folder.
type AheadSource interface {
	Source
	// MaybeWithContent keeps at least those of some traces that have content.
	MaybeWithContent(ctx context.Context, ids []string) ([]string, error)
	// EachWithContent visits all spans of some traces, with their content and events.
	EachWithContent(ctx context.Context, ids []string, visit func(*trace.Trace, *trace.Span)) error
	// Unfollowed keeps at least those of some traces that have content whose coming and going does not replace their rows.
	Unfollowed(ctx context.Context, ids func() []string) ([]string, error)
	// RootKeys chooses among the keys of attributes those that some root in a range has, and that are quick to fetch.
	RootKeys(ctx context.Context, within query.Range, among func(key string) bool) ([]string, error)
}

// ahead is a kind of thing that is read from an AheadSource before anyone asks, and kept in memory alone.
type ahead struct {
	share int64 // it may take one in so many of Config.AheadBytes
	state func(*Segment) (weight int64, whole bool)
	read  func(*scan, AheadSource)
	drop  func(*Segment)
}

// kindsAhead are read in this order. The attributes of roots are small, so they reach much further back than the text.
var kindsAhead = []ahead{
	{
		share: 2,
		state: func(s *Segment) (int64, bool) {
			if roots := s.rootValues.Load(); roots != nil {
				return roots.weight, true
			}
			return 0, false
		},
		read: func(s *scan, source AheadSource) { s.rootValues.Store(s.readRoots(source)) },
		drop: func(s *Segment) { s.rootValues.Store(nil) },
	},
	{
		share: 1,
		state: func(s *Segment) (int64, bool) {
			if text := s.searchText.Load(); text != nil {
				return text.weight, len(text.pending) == 0
			}
			return 0, false
		},
		read: func(s *scan, source AheadSource) {
			if text := s.withMoreText(source); s.err == nil {
				s.searchText.Store(text)
			}
		},
		drop: func(s *Segment) { s.searchText.Store(nil) },
	},
}

// portion is one kind of thing of one part.
type portion struct {
	*part
	space string
	kind  *ahead
}

// byBudget gives the portions that are lacking and have room, in the order in which to read them, and those that newer ones leave no room.
func (f *Folder) byBudget() (lacking, crowdedOut []portion) {
	var all []portion
	for _, t := range f.all() {
		for _, p := range t.Snapshot().parts {
			all = append(all, portion{part: p, space: t.space})
		}
	}
	slices.SortFunc(all, func(a, b portion) int { return cmp.Or(cmp.Compare(b.To, a.To), cmp.Compare(a.id, b.id)) })
	left := f.config.AheadBytes
	for i := range kindsAhead {
		room := min(left, f.config.AheadBytes/kindsAhead[i].share)
		for _, p := range all {
			if p.kind = &kindsAhead[i]; room <= 0 {
				crowdedOut = append(crowdedOut, p)
				continue
			}
			weight, whole := p.kind.state(p.Segment)
			if room, left = room-weight, left-weight; room > 0 && !whole && p.Spans >= cmp.Or(f.config.AheadFrom, settledSpans) {
				lacking = append(lacking, p)
			}
		}
	}
	return lacking, crowdedOut
}

// LackingAhead counts the spans that ReadAhead has yet to finish.
func (f *Folder) LackingAhead() (spans int64) {
	lacking, _ := f.byBudget()
	counted := map[*part]bool{}
	for _, p := range lacking {
		if !counted[p.part] {
			spans, counted[p.part] = spans+int64(p.liveSpans), true
		}
	}
	return spans
}

// ReadAhead brings more of the first portion that is lacking into memory, and drops what then no longer fits. It tells where that lay.
func (f *Folder) ReadAhead(ctx context.Context, sourceOf func(space string) AheadSource) (space string, within query.Range, err error) {
	f.readingAhead.Lock()
	defer f.readingAhead.Unlock()
	lacking, _ := f.byBudget()
	if len(lacking) == 0 {
		return "", within, nil
	}
	next := lacking[0]
	source := sourceOf(next.space)
	s := next.scanUnused(ctx, source)
	next.kind.read(s, source)
	if err := s.done(); err != nil {
		return "", within, err
	}
	_, crowdedOut := f.byBudget()
	for _, p := range crowdedOut {
		p.kind.drop(p.Segment)
	}
	return next.space, next.span(), nil
}

// RetryAhead has ReadAhead read again the attributes of the segments in which it failed to read some.
func (f *Folder) RetryAhead() {
	for _, t := range f.all() {
		for _, p := range t.Snapshot().parts {
			if roots := p.rootValues.Load(); roots != nil && roots.failed {
				p.rootValues.Store(nil)
			}
		}
	}
}
