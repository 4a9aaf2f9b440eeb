package elastic

import (
	"context"
	"slices"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// maxLookups bounds the keys in one request, so that their variants fit in one result.
const maxLookups = 500

// variants gives a record for each combination of the fields' values, with the start of the latest
// span that has it, newest first. having can narrow them by a condition on the columns.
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
	t, err := v.run(ctx, s.pipe("SORT start DESC"))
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

// lookBack goes back in time from the newest document that matches, until find has settled every key.
func (v *view) lookBack(
	ctx context.Context, m *mapping, clause object, keys []string, settled func(key string) bool, find func(keys []string, within query.Range) error,
) error {
	if !slices.ContainsFunc(keys, func(key string) bool { return !settled(key) }) {
		return nil
	}
	replies, err := v.multiSearch(ctx, nth(streams{names: m.streams}, clause, "DESC", 1))
	if err != nil {
		return err
	}
	starts := startsOf(replies[0])
	if len(starts) == 0 {
		return nil
	}
	for within := range store.Backwards(slices.MaxFunc(starts, time.Time.Compare)) {
		if keys = slices.DeleteFunc(slices.Clone(keys), settled); len(keys) == 0 {
			break
		}
		if err := find(keys, within); err != nil {
			return err
		}
	}
	return nil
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
	agents, id := map[string]trace.Agent{}, attributePrefix+dialect.AgentIDKey
	if !m.has(id) {
		return agents, nil
	}
	fields, settled := append([]string{operationField, labelField}, agentKeyFields...), func(key string) bool { return agents[key].Key != "" }
	for chunk := range slices.Chunk(keys, maxLookups) {
		err := v.lookBack(ctx, m, m.maybeEqual([]string{id}, chunk), chunk, settled, func(keys []string, within query.Range) error {
			records, err := v.variants(ctx, m, fields, allOf(during(within), m.maybeEqual([]string{id}, keys)), nil)
			for i := range records {
				span := s.config.Rules.Resolve(space, records[i:i+1], nil).Root
				if key := span.Agent.Key; (span.Kind == trace.KindAgent || span.Kind == trace.KindRound) && slices.Contains(keys, key) && !settled(key) {
					agents[key] = span.Agent
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return agents, nil
}
