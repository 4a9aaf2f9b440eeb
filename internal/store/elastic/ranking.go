package elastic

import (
	"context"

	"spangraph/internal/query"
	"spangraph/internal/store/rows"
)

// RankConversations implements store.Reader.
func (s *Store) RankConversations(ctx context.Context, ranking query.Ranking) (ranked query.Ranked, err error) {
	sp, err := s.space(ranking.Space)
	if err != nil {
		return ranked, err
	}
	source := s.newReader(ranking.Space)
	err = sp.withRows(ctx, ranking.Range, func(held *rows.Snapshot) error {
		missing := sp.lacking(held, ranking.Range)
		ranker, err := held.Rank(ctx, source, ranking, query.Ranges{ranking.Range}.Without(missing))
		if err != nil {
			return err
		}
		done := len(missing) == 0
		if !done {
			done, err = sp.loadCandidates(ctx, ranking.Filter, missing, func(from *rows.Snapshot) error { return ranker.Add(ctx, from, source, missing) })
		}
		if !done && err == nil {
			err = sp.loadTime(ctx, missing, func(ctx context.Context, from *rows.Snapshot, window query.Range) error {
				return ranker.Add(ctx, from, source, query.Ranges{window})
			})
		}
		ranked = ranker.Ranked()
		return err
	})
	return ranked, err
}
