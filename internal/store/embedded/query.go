package embedded

import (
	"context"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/rows"
	"spangraph/internal/store/slicecache"
)

// Spaces implements store.Reader.
func (s *Store) Spaces(ctx context.Context) (ids []string, err error) {
	err = s.serve(ctx, func(ctx context.Context) error {
		for _, sp := range s.allSpaces() {
			row := sp.row.Load()
			holds := row.spans > 0
			if holds && s.config.Rules.AgentTracesOnly {
				if err := s.derive(ctx, sp); err != nil {
					return err
				}
				holds = sp.table.Snapshot().Spans() > 0
			}
			if holds {
				ids = append(ids, row.id)
			}
		}
		return nil
	})
	slices.Sort(ids)
	return ids, err
}

func (s *Store) find(ctx context.Context, subject query.Subject, page query.Page, read func([]query.Hit[rows.Row]) error) error {
	return s.withRows(ctx, page.Space, func(ctx context.Context, held *rows.Snapshot, from source) error {
		found := query.NewCollector[rows.Row](page)
		if err := held.Find(ctx, from, subject, page, query.Union(page.Range), found); err != nil {
			return err
		}
		return read(found.Hits())
	})
}

// RankConversations implements store.Reader.
func (s *Store) RankConversations(ctx context.Context, ranking query.Ranking) (ranked query.Ranked, err error) {
	err = s.withRows(ctx, ranking.Space, func(ctx context.Context, held *rows.Snapshot, from source) error {
		ranker, err := held.Rank(ctx, from, ranking, query.Union(ranking.Range))
		if err == nil {
			ranked = ranker.Ranked()
		}
		return err
	})
	return ranked, err
}

// List implements store.Reader.
func (s *Store) List(ctx context.Context, listing query.Listing, visit func(*query.Block) error) error {
	lister := &rows.Lister{Listing: listing, Visit: visit}
	return s.withRows(ctx, listing.Space, func(ctx context.Context, held *rows.Snapshot, from source) error {
		if err := lister.Begin(); err != nil {
			return err
		}
		return held.List(ctx, from, lister, query.Union(listing.Range))
	})
}

// Aggregate implements store.Reader.
func (s *Store) Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error) {
	return store.AggregateBySpace(ctx, aggregates, func(ctx context.Context, id string, own []query.Aggregate, within query.Range) (cells []query.Cells, err error) {
		err = s.withRows(ctx, id, func(ctx context.Context, held *rows.Snapshot, from source) (err error) {
			cells, err = slicecache.Aggregate(ctx, s.cache, slicecache.OfRows("", held, from), own, query.Union(within))
			return err
		})
		return cells, err
	})
}

// AttributeKeys implements store.Reader.
func (s *Store) AttributeKeys(ctx context.Context, space string, on query.Source) (keys []string, err error) {
	err = s.withRows(ctx, space, func(_ context.Context, held *rows.Snapshot, _ source) (err error) {
		keys, err = held.AttributeKeys(on)
		return err
	})
	return keys, err
}
