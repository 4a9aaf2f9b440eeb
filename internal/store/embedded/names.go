package embedded

import (
	"context"
	"fmt"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// Users implements store.Reader.
func (s *Store) Users(ctx context.Context, space string, keys []string) (map[string]trace.User, error) {
	users := map[string]trace.User{}
	return users, s.query(ctx, []string{space}, func(tx *transaction) error {
		ids, err := naming{query.User, "user_id", hasText("user_id")}.latest(tx, space, keys)
		if err != nil {
			return err
		}
		names, err := naming{query.User, "user_name", hasText("user_name")}.latest(tx, space, keys)
		for _, key := range keys {
			if ids[key] != "" || names[key] != "" {
				users[key] = trace.User{Key: key, ID: ids[key], Name: names[key]}
			}
		}
		return err
	})
}

// Agents implements store.Reader.
func (s *Store) Agents(ctx context.Context, space string, keys []string) (map[string]trace.Agent, error) {
	agents, runs := map[string]trace.Agent{}, fmt.Sprintf("kind IN ('%s', '%s')", trace.KindRound, trace.KindAgent)
	return agents, s.query(ctx, []string{space}, func(tx *transaction) error {
		names, err := naming{query.Agent, "agent_name", runs}.latest(tx, space, keys)
		for key, name := range names {
			agents[key] = trace.Agent{Key: key, Name: name}
		}
		return err
	})
}

// naming is a column that says what a user or an agent is called, on the spans that meet a condition.
type naming struct {
	of                query.Field
	column, condition string
}

// latest gives, for the keys that have any, the text of the last span to start.
func (n naming) latest(tx *transaction, space string, keys []string) (map[string]string, error) {
	within := func(period query.Range) *scope {
		return tx.newScope(selection{subject: query.Spans, spaces: []string{space}, period: period})
	}
	spans := within(query.AllTime)
	statement := "SELECT start " + spans.from(n.condition) + " ORDER BY start DESC LIMIT 1"
	newest, err := column[int64](tx, statement, spans.args...)
	if len(newest) == 0 || err != nil {
		return nil, err
	}

	texts, missing := map[string]string{}, slices.Clone(keys)
	for period := range store.Backwards(time.UnixMilli(newest[0])) {
		var key, text string
		spans := within(period)
		statement := fmt.Sprintf("SELECT %s, arg_max(%s, start) %s GROUP BY 1",
			spans.field(n.of), n.column, spans.from(spans.condition(query.Is(n.of, missing...)), n.condition))
		err := tx.each(statement, spans.args, []any{&key, &text}, func() error {
			err := tx.expand(&key, &text)
			texts[key] = text
			return err
		})
		missing = slices.DeleteFunc(missing, func(key string) bool {
			_, found := texts[key]
			return found
		})
		if len(missing) == 0 || err != nil {
			return texts, err
		}
	}
	return texts, nil
}
