package embedded

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// naming says what a row of table names holds for its key.
type naming int64

const (
	userID naming = iota
	userName
	agentName
)

// nameRows gives, for each trace, the last that it says of each of its users and agents.
func (m *rowMaker) nameRows(yield func([]driver.Value) bool) {
	type subject struct {
		naming
		key string
	}
	type saying struct {
		start int64
		text  string
	}
	for _, t := range m.traces {
		last := map[subject]saying{}
		for _, span := range t.Spans {
			note := func(said bool, of subject, text string) {
				if start := span.Start.UnixMilli(); said && of.key != "" && start >= last[of].start {
					last[of] = saying{start, text}
				}
			}
			note(span.User.ID != "", subject{userID, span.User.Key}, span.User.ID)
			note(span.User.Name != "", subject{userName, span.User.Key}, span.User.Name)
			note(span.Kind == trace.KindRound || span.Kind == trace.KindAgent, subject{agentName, span.Agent.Key}, span.Agent.Name)
		}
		for of, said := range last {
			if !yield([]driver.Value{t.id, t.Space, said.start, int64(of.naming), m.labels.add(of.key), m.labels.add(said.text)}) {
				return
			}
		}
	}
}

// Users implements store.Reader.
func (s *Store) Users(ctx context.Context, space string, keys []string) (map[string]trace.User, error) {
	users := map[string]trace.User{}
	return users, s.query(ctx, []string{space}, func(tx *transaction) error {
		ids, err := userID.latest(tx, space, keys)
		if err != nil {
			return err
		}
		names, err := userName.latest(tx, space, keys)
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
	agents := map[string]trace.Agent{}
	return agents, s.query(ctx, []string{space}, func(tx *transaction) error {
		names, err := agentName.latest(tx, space, keys)
		for key, name := range names {
			agents[key] = trace.Agent{Key: key, Name: name}
		}
		return err
	})
}

// latest gives, for the keys that have any, the text of the last span to start.
func (n naming) latest(tx *transaction, space string, keys []string) (map[string]string, error) {
	from := func(s *statement) string {
		return fmt.Sprintf("FROM names WHERE naming = %d AND space = %s", n, s.text(space))
	}
	first := new(statement)
	rows := from(first)
	newest, err := column[int64](tx, "SELECT start "+rows+" ORDER BY start DESC LIMIT 1", first.args...)
	if len(newest) == 0 || err != nil {
		return nil, err
	}

	texts, missing := map[string]string{}, slices.Clone(keys)
	for period := range store.Backwards(time.UnixMilli(newest[0])) {
		var key, text string
		s := new(statement)
		sql := fmt.Sprintf("SELECT key, arg_max(text, start) %s AND start >= %d AND start < %d AND %s GROUP BY 1",
			from(s), period.From.UnixMilli(), period.To.UnixMilli(), s.oneOf("key", columnTexts(missing)))
		err := tx.each(sql, s.args, []any{&key, &text}, func() error {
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
