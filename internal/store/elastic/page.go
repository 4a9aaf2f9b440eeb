package elastic

import (
	"context"
	"slices"
	"sync"

	"spangraph/internal/query"
	"spangraph/internal/store/rows"
)

func (s *Store) find(ctx context.Context, subject query.Subject, page query.Page, read func([]query.Hit[rows.Row]) error) error {
	sp, err := s.space(page.Space)
	if err != nil {
		return err
	}
	return sp.withRows(ctx, page.Range, func(held *rows.Snapshot) error {
		f := pageFinder{sp, subject, page, query.NewCollector[rows.Row](page), s.newReader(page.Space)}
		missing := sp.lacking(held, page.Range)
		if err := f.offer(ctx, held, query.Ranges{page.Range}.Without(missing)); err != nil {
			return err
		} else if err := f.offerMissing(ctx, missing); err != nil {
			return err
		}
		return read(f.found.Hits())
	})
}

type pageFinder struct {
	*space
	subject query.Subject
	page    query.Page
	found   *rows.Found
	source  rows.Source
}

func (f pageFinder) offer(ctx context.Context, from *rows.Snapshot, within query.Ranges) error {
	return from.Find(ctx, f.source, f.subject, f.page, within, f.found)
}

func (f pageFinder) offerMissing(ctx context.Context, missing query.Ranges) error {
	byStart := f.page.Order.By == query.Start && f.page.Limit > 0
	if byStart {
		missing = slices.DeleteFunc(missing.Within(f.page.Rest()), f.closedTo)
	}
	if len(missing) == 0 {
		return nil
	}
	if done, err := f.loadCandidates(ctx, f.page.Filter, missing, func(from *rows.Snapshot) error { return f.offer(ctx, from, missing) }); done || err != nil {
		return err
	} else if byStart {
		return f.offerInOrder(ctx, missing)
	}
	var mutex sync.Mutex
	return f.loadTime(ctx, missing, func(ctx context.Context, from *rows.Snapshot, window query.Range) error {
		mutex.Lock()
		defer mutex.Unlock()
		return f.offer(ctx, from, query.Ranges{window})
	})
}

// closedTo reports whether a page in order of start is full of rows that come before a range.
func (f pageFinder) closedTo(r query.Range) bool {
	from, to := r.Millis()
	if f.found.Hits(); f.page.Order.Descending {
		return f.found.ClosedTo(float64(to-1), false)
	}
	return f.found.ClosedTo(float64(from), false)
}

// spansPerRow is a guess that lets one window fill most pages.
var spansPerRow = map[query.Subject]int{query.Traces: 30, query.Spans: 4}

// offerInOrder loads ever larger windows from the head of the page on, so that the work follows the page and not the range.
func (f pageFinder) offerInOrder(ctx context.Context, missing query.Ranges) error {
	for spans := int64(f.page.Limit*spansPerRow[f.subject] + 100); len(missing) > 0; spans *= 3 {
		window := f.current.Load().counts.Head(missing, f.page.Order.Descending, min(spans, windowSpans))
		if window.Empty() || f.closedTo(window) {
			break
		}
		from, err := f.loadWindow(ctx, window)
		if err != nil {
			return err
		} else if err := f.offer(ctx, from, query.Ranges{window}); err != nil {
			return err
		}
		missing, spans = missing.Without(query.Ranges{window}), min(spans, windowSpans)
	}
	return nil
}
