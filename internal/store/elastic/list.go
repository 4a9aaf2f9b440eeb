package elastic

import (
	"context"
	"sync"

	"spangraph/internal/query"
	"spangraph/internal/store/rows"
)

// List implements store.Reader.
func (s *Store) List(ctx context.Context, listing query.Listing, visit func(*query.Block) error) error {
	sp, err := s.space(listing.Space)
	if err != nil {
		return err
	}
	lister, source := &rows.Lister{Listing: listing, Visit: visit}, s.newReader(listing.Space)
	return sp.withRows(ctx, listing.Range, func(held *rows.Snapshot) error {
		missing := sp.lacking(held, listing.Range)
		if err := lister.Begin(); err != nil {
			return err
		} else if err := held.List(ctx, source, lister, query.Ranges{listing.Range}.Without(missing)); err != nil {
			return err
		}
		var mutex sync.Mutex
		return sp.loadTime(ctx, missing, func(ctx context.Context, from *rows.Snapshot, window query.Range) error {
			mutex.Lock()
			defer mutex.Unlock()
			return from.List(ctx, source, lister, query.Ranges{window})
		})
	})
}
