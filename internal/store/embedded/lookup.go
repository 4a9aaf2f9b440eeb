package embedded

import (
	"context"
	"maps"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// Spaces implements store.Reader.
func (s *Store) Spaces(ctx context.Context) (spaces []string, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		spaces, err = column[string](tx, "SELECT DISTINCT space FROM chunks WHERE new_spans > 0 ORDER BY space")
		return err
	})
	return spaces, err
}

// Traces implements store.Reader. A chunk is read whole, so every detail is included.
func (s *Store) Traces(ctx context.Context, refs []trace.Ref, _ store.Detail) (map[trace.Ref]*trace.Trace, error) {
	traces := map[trace.Ref]*trace.Trace{}
	err := s.read(ctx, func(tx *transaction) error {
		histories, err := locate(tx, refs, nil)
		if err != nil {
			return err
		}
		if sizeOf(histories) > trace.MaxBytes {
			return store.ErrTooMuchToLoad
		}
		return withLoaded(tx, histories, func(histories []*history) error {
			for _, h := range histories {
				if t := s.resolve(h); t != nil {
					traces[h.ref] = t
				}
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return traces, nil
}

// AttributeKeys implements store.Reader. Spans have few distinct sets of keys, so it reads those.
func (s *Store) AttributeKeys(ctx context.Context, space string) ([]string, error) {
	keys := map[string]struct{}{}
	var set string
	err := s.query(ctx, []string{space}, func(tx *transaction) error {
		spans := tx.newScope(selection{subject: query.Spans, spaces: []string{space}, period: query.AllTime})
		statement := "SELECT DISTINCT keys " + spans.from()
		return tx.each(statement, spans.args, []any{&set}, func() error {
			for _, key := range query.Group(set).Values() {
				keys[key] = struct{}{}
			}
			return nil
		})
	})
	return slices.Sorted(maps.Keys(keys)), err
}
