package embedded

import (
	"context"
	"fmt"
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

// Users implements store.Reader.
func (s *Store) Users(ctx context.Context, space string, keys []string) (map[string]trace.User, error) {
	users := map[string]trace.User{}
	spans := newScope(selection{query.Spans, []string{space}, query.AllTime, query.In{Field: query.User, Values: keys}})
	statement := fmt.Sprintf(`SELECT "user", %s, %s %s GROUP BY 1`, latest("nullif(user_id, '')"), latest("nullif(user_name, '')"),
		spans.from(spans.condition(spans.filter), "(user_id <> '' OR user_name <> '')"))
	var user trace.User
	return users, s.query(ctx, spans.spaces, func(tx *transaction) error {
		return tx.each(statement, spans.args, []any{&user.Key, &user.ID, &user.Name}, func() error {
			err := tx.expand(&user.Key, &user.ID, &user.Name)
			users[user.Key] = user
			return err
		})
	})
}

// Agents implements store.Reader.
func (s *Store) Agents(ctx context.Context, space string, keys []string) (map[string]trace.Agent, error) {
	agents := map[string]trace.Agent{}
	filter := query.All{query.In{Field: query.Agent, Values: keys}, query.Is(query.Kind, trace.KindRound, trace.KindAgent)}
	spans := newScope(selection{query.Spans, []string{space}, query.AllTime, filter})
	statement := "SELECT agent, " + latest("agent_name") + " " + spans.from(spans.condition(filter)) + " GROUP BY 1"
	var agent trace.Agent
	return agents, s.query(ctx, spans.spaces, func(tx *transaction) error {
		return tx.each(statement, spans.args, []any{&agent.Key, &agent.Name}, func() error {
			err := tx.expand(&agent.Key, &agent.Name)
			agents[agent.Key] = agent
			return err
		})
	})
}

// latest gives the text of the last span to start that has one.
func latest(text string) string { return "coalesce(arg_max(" + text + ", start), '')" }

// AttributeKeys implements store.Reader. Spans have few distinct sets of keys, so it reads those.
func (s *Store) AttributeKeys(ctx context.Context, space string) ([]string, error) {
	spans := newScope(selection{subject: query.Spans, spaces: []string{space}, period: query.AllTime})
	statement := "SELECT DISTINCT keys " + spans.from()
	keys := map[string]struct{}{}
	var set string
	err := s.query(ctx, spans.spaces, func(tx *transaction) error {
		return tx.each(statement, spans.args, []any{&set}, func() error {
			for _, key := range query.Group(set).Values() {
				keys[key] = struct{}{}
			}
			return nil
		})
	})
	return slices.Sorted(maps.Keys(keys)), err
}
