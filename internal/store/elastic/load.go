package elastic

import (
	"context"
	"maps"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// maxIDs bounds the trace ids in one request.
const maxIDs = maxRows

// depth says how much of each trace to load.
type depth struct {
	detail store.Detail
	unread []string // fields that rows need not have
}

// optionalFields are those on which nothing but these properties depends.
var optionalFields = []struct {
	of     []query.Field
	fields []string
}{
	{nil, []string{userNameField}},
	{[]query.Field{title}, []string{titleField}},
	{[]query.Field{query.User, query.SoleUser}, userKeyFields},
	{[]query.Field{query.Agent}, fieldsOf(dialect.AgentIDKey)},
	{[]query.Field{query.Conversation}, fieldsOf(plainKeys(dialect.Conversation, dialect.Session)...)},
}

func depthFor(needs query.Needs) depth {
	d := depth{}
	if needs.Content {
		d.detail = store.Events
	}
	for _, optional := range optionalFields {
		if !overlap(optional.of, needs.Fields) {
			d.unread = append(d.unread, optional.fields...)
		}
	}
	d.unread = slices.DeleteFunc(d.unread, func(field string) bool {
		return slices.ContainsFunc(needs.Attributes, func(attribute query.Attribute) bool { return fieldOf(attribute) == field })
	})
	return d
}

// Traces implements store.Reader.
func (s *Store) Traces(ctx context.Context, refs []trace.Ref, detail store.Detail) (map[trace.Ref]*trace.Trace, error) {
	found := make(map[trace.Ref]*trace.Trace, len(refs))
	for space, ids := range trace.IDsBySpace(refs) {
		v, err := s.view(space)
		if err != nil {
			return nil, err
		}
		slices.Sort(ids)
		for chunk := range slices.Chunk(slices.Compact(ids), maxIDs) {
			if err := v.load(ctx, chunk, depth{detail: detail}, func(t *trace.Trace) { found[t.Ref] = t }); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// load resolves whole traces, whenever their spans started.
func (v *view) load(ctx context.Context, ids []string, d depth, visit func(*trace.Trace)) error {
	g := newGathered(v.config.MaxSpans)
	var err error
	switch d.detail {
	case store.Figures:
		err = v.gatherRows(ctx, ids, d.unread, g)
	case store.Attributes:
		err = v.fetchAll(ctx, v.fetchSpans(ids, g))
	case store.Events:
		err = v.fetchAll(ctx, v.fetchSpans(ids, g), v.fetchEvents(ids, g))
	}
	if err != nil {
		return err
	}
	if d.detail < store.Events {
		if needy := g.needingEvents(v.dialects); len(needy) > 0 {
			if err := v.fetchAll(ctx, v.fetchEventFacts(needy, g)); err != nil {
				return err
			}
		}
	}
	for id, records := range g.records {
		attachEvents(records, g.events[id])
		t := v.config.Rules.Resolve(v.space, records, g.logs[id])
		if t.SpanCount > v.config.MaxSpans {
			return g.tooLarge()
		}
		visit(t)
	}
	return nil
}

// gatherRows reads narrow rows, and _source for the traces that rows cannot tell right.
func (v *view) gatherRows(ctx context.Context, ids, unread []string, g *gathered) error {
	m, err := v.spans(ctx)
	if err != nil || m.empty() {
		return err
	}
	reader := v.newRowReader(m, g)
	var unreadable []string
	for _, field := range v.spanColumns(m) {
		switch {
		case slices.Contains(unread, field):
		case m.faithful(field):
			reader.wanted = append(reader.wanted, field)
		default:
			unreadable = append(unreadable, field)
		}
	}
	if err := reader.read(ctx, ids); err != nil {
		return err
	}

	again := reader.lossy
	if len(unreadable) > 0 {
		holders, _, err := v.witnessed(ctx, witness{spans: m.holding(unreadable...)}, ids, maxIDs)
		if err != nil {
			return err
		}
		for id := range holders {
			again[id] = true
		}
	}
	for id, records := range g.records {
		if again[id] || copiesTie(records) {
			again[id] = true
			delete(g.records, id)
		}
	}
	if len(again) == 0 {
		return nil
	}
	return v.fetchAll(ctx, v.fetchSpans(slices.Collect(maps.Keys(again)), g))
}

// copiesTie finds unequal copies that end together. The number of attributes decides between them,
// and rows do not have them all.
func copiesTie(records []trace.Record) bool {
	latest := make(map[string]*trace.Record, len(records))
	for i := range records {
		record := &records[i]
		if other := latest[record.SpanID]; other != nil {
			if trace.EndTogether(record, other) && trace.CompareCopies(record, other) != 0 {
				return true
			} else if trace.CompareCopies(record, other) < 0 {
				continue
			}
		}
		latest[record.SpanID] = record
	}
	return false
}
