package elastic

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"spangraph/internal/fault"
	"spangraph/internal/trace"
)

// maxLookups bounds the keys in one request, so that their variants fit in one result.
const maxLookups = 500

// variants gives a record for each combination of the fields' values, with the start of the latest
// span that has it, oldest first. having can narrow them by a condition on the columns.
func (v *view) variants(ctx context.Context, m *mapping, fields []string, filter object, having func(*statement, []column) string) ([]trace.Record, error) {
	columns := columnsOf(m, slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return !m.faithful(field) }))
	if len(columns) == 0 {
		return nil, nil
	}
	var keys []string
	for _, c := range columns {
		keys = append(keys, c.name+" = "+m.text(c.field))
	}
	s := from(m, filter).pipe("STATS start = MAX(%s) BY %s", startMillis, list(keys))
	if having != nil {
		s.pipe("WHERE %s", having(s, columns))
	}
	t, err := v.run(ctx, s.pipe("SORT start"))
	if err != nil {
		return nil, err
	} else if t.cut() {
		return nil, fault.New(fault.LimitExceeded, "these users or agents go by more than %d names; ask for fewer at a time", maxRows)
	}
	records, recordAt := make([]trace.Record, t.rows), recordMaker(t, columns)
	for row := range records {
		recordAt(row, &records[row])
	}
	return records, nil
}

var userIDFields = fieldsOf(trace.UserIDKeys...)

// usersIn gives the users with these keys as the documents name them, oldest first. A key is a hash,
// so Elasticsearch hashes each distinct id to find the one behind it.
func (v *view) usersIn(ctx context.Context, m *mapping, keys []string) ([]trace.User, error) {
	named := append(fieldsOf(trace.UserNameKey), userIDFields...)
	if len(m.mapped(named...)) == 0 {
		return nil, nil
	}
	var users []trace.User
	for chunk := range slices.Chunk(keys, maxLookups) {
		records, err := v.variants(ctx, m, append(fieldsOf(trace.UserHashKey), named...), m.holding(named...), func(s *statement, columns []column) string {
			wanted, conditions := s.values(chunk...), []string{"false"}
			for _, c := range columns {
				if slices.Contains(userIDFields, c.field) {
					conditions = append(conditions, fmt.Sprintf("LEFT(SHA256(%s), %d) IN (%s)", c.name, len(trace.Hash("")), wanted))
				} else if c.field == attributePrefix+trace.UserHashKey {
					conditions = append(conditions, fmt.Sprintf("%s IN (%s)", c.name, wanted))
				}
			}
			return strings.Join(conditions, " OR ")
		})
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if user := trace.UserOf(record.Attributes); slices.Contains(chunk, user.Key) {
				users = append(users, user)
			}
		}
	}
	return users, nil
}

// usersBySignal gives the users that spans name, and those that log records do.
func (v *view) usersBySignal(ctx context.Context, keys []string) (onSpans, onEvents []trace.User, err error) {
	spans, err := v.spans(ctx)
	if err != nil {
		return nil, nil, err
	}
	if onSpans, err = v.usersIn(ctx, spans, keys); err != nil {
		return nil, nil, err
	}
	events, err := v.events(ctx)
	if err != nil {
		return nil, nil, err
	}
	onEvents, err = v.usersIn(ctx, events, keys)
	return onSpans, onEvents, err
}

// Users implements store.Reader.
func (s *Store) Users(ctx context.Context, space string, keys []string) (map[string]trace.User, error) {
	v, err := s.view(space)
	if err != nil {
		return nil, err
	}
	onSpans, onEvents, err := v.usersBySignal(ctx, keys)
	if err != nil {
		return nil, err
	}
	users := map[string]trace.User{}
	for _, newer := range append(onEvents, onSpans...) {
		user := users[newer.Key]
		users[newer.Key] = trace.User{Key: newer.Key, ID: cmp.Or(newer.ID, user.ID), Name: cmp.Or(newer.Name, user.Name)}
	}
	return users, nil
}

func (v *view) userWitness(ctx context.Context, keys []string) (witness, error) {
	onSpans, onEvents, err := v.usersBySignal(ctx, keys)
	if err != nil {
		return witness{}, err
	}
	ids := func(users []trace.User) (ids []string) {
		for _, user := range users {
			ids = append(ids, user.ID)
		}
		return ids
	}
	spans, events := v.spanMapping.value, v.eventMapping.value
	w := witness{rare: true, spans: anyOf(
		spans.maybeEqual(fieldsOf(trace.UserHashKey), keys), spans.maybeEqual(userIDFields, ids(onSpans)))}
	if len(onEvents) > 0 {
		w.events = events.maybeEqual(userIDFields, ids(onEvents))
	} else if events.empty() { // maybe forbidden, which loading these traces will tell
		w.spans = anyOf(w.spans, prefix(scopeField, trace.UserInEventsScope), spans.holding(fieldsOf(trace.UserInEventsKeys...)...))
	}
	return w, nil
}

// Agents implements store.Reader. It looks only for keys that are ids, since any other key is the name.
func (s *Store) Agents(ctx context.Context, space string, keys []string) (map[string]trace.Agent, error) {
	v, err := s.view(space)
	if err != nil {
		return nil, err
	}
	m, err := v.spans(ctx)
	if err != nil {
		return nil, err
	}
	agents, id := map[string]trace.Agent{}, attributePrefix+trace.AgentIDKey
	if !m.has(id) {
		return agents, nil
	}
	fields := append([]string{id, operationField, labelField}, fieldsOf(trace.AgentNameKeys...)...)
	for chunk := range slices.Chunk(keys, maxLookups) {
		records, err := v.variants(ctx, m, fields, m.maybeEqual([]string{id}, chunk), nil)
		if err != nil {
			return nil, err
		}
		for i := range records {
			span := s.config.Rules.Resolve(space, records[i:i+1], nil).Root
			if (span.Kind == trace.KindAgent || span.Kind == trace.KindRound) && slices.Contains(chunk, span.Agent.Key) {
				agents[span.Agent.Key] = span.Agent
			}
		}
	}
	return agents, nil
}
