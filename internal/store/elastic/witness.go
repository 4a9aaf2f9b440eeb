package elastic

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// A witness is a document that a trace must have for a filter to match anything in it. It spares
// loading the other traces. Go still judges each trace, so a witness may admit too many, never too few.
type witness struct {
	spans, events object // nil where the signal has no such document
	// Text is matched in _source, through runtime fields.
	spanRuntime, eventRuntime object
	// eventsIfPermitted passes over the logs streams that may not be read.
	eventsIfPermitted bool
	// rare ones, such as a conversation id, are worth seeking in all of time before looking at a range.
	rare bool
}

// witnessesOf gives witnesses that a trace must all have.
func (v *view) witnessesOf(ctx context.Context, filter query.Filter) ([]witness, error) {
	switch f := filter.(type) {
	case nil, query.Not:
		return nil, nil
	case query.HasSpan:
		return v.witnessesOf(ctx, f.Filter)
	case query.All:
		var all []witness
		for _, part := range f {
			witnesses, err := v.witnessesOf(ctx, part)
			if err != nil {
				return nil, err
			}
			all = append(all, witnesses...)
		}
		return all, nil
	case query.Any:
		return v.witnessOfAny(ctx, f)
	case query.Text:
		w, err := v.textWitness(ctx, f.Needle)
		return []witness{w}, err
	case query.In:
		if f.Field == query.User || f.Field == query.SoleUser {
			w, err := v.userWitness(ctx, f.Values)
			return []witness{w}, err
		}
	}
	m, err := v.spans(ctx)
	if err != nil {
		return nil, err
	}
	if clause := m.spanWitness(filter); clause != nil {
		if !overlap(query.NeedsOf(filter).Fields, []query.Field{query.TraceID, query.Name, query.Service}) && len(query.NeedsOf(filter).Attributes) == 0 {
			clause = anyOf(clause, v.foreign(m))
		}
		return []witness{{spans: clause, rare: namesTraces(filter)}}, nil
	}
	return nil, nil
}

func (v *view) witnessOfAny(ctx context.Context, alternatives query.Any) ([]witness, error) {
	const maxAlternatives = 16 // Elasticsearch bounds the clauses in a query, and a witness is only a short cut
	if len(alternatives) > maxAlternatives {
		return nil, nil
	}
	either := witness{rare: true, eventsIfPermitted: true, spanRuntime: object{}, eventRuntime: object{}}
	var spans, events []object
	for _, alternative := range alternatives {
		witnesses, err := v.witnessesOf(ctx, alternative)
		if err != nil || len(witnesses) == 0 {
			return nil, err
		}
		w := witnesses[max(slices.IndexFunc(witnesses, func(w witness) bool { return w.rare }), 0)]
		spans, events, either.rare = append(spans, w.spans), append(events, w.events), either.rare && w.rare
		either.eventsIfPermitted = either.eventsIfPermitted && (w.events == nil || w.eventsIfPermitted)
		maps.Copy(either.spanRuntime, w.spanRuntime)
		maps.Copy(either.eventRuntime, w.eventRuntime)
	}
	if either.spans = anyOf(spans...); len(present(events)) > 0 {
		either.events = anyOf(events...)
	}
	return []witness{either}, nil
}

// namesTraces reports whether the filter can only match in traces or conversations that it names.
func namesTraces(filter query.Filter) bool {
	switch f := filter.(type) {
	case query.In:
		return f.Field == query.TraceID || f.Field == query.Conversation
	case query.Prefix:
		return f.Field == query.TraceID
	case query.All:
		return slices.ContainsFunc(f, namesTraces)
	default:
		return false
	}
}

func (m *mapping) spanWitness(filter query.Filter) object {
	switch f := filter.(type) {
	case query.In:
		return m.fieldWitness(f)
	case query.Prefix:
		if field := map[query.Field]string{query.TraceID: traceIDField, query.Name: nameField}[f.Field]; field != "" {
			return anyOf(prefix(field, f.Text), terms(ignoredField, field))
		}
	case query.Compare:
		if f.Number == query.ErrorCount && !f.Operator.Holds(0, f.Value) {
			return m.maybeFailed()
		}
	case query.HasAttribute:
		return m.holding(fieldOf(f.Attribute))
	case query.AttributeCompare:
		return m.holding(fieldOf(f.Attribute))
	case query.AttributeIn:
		if field := fieldOf(f.Attribute); len(f.Texts) <= maxIDs {
			return m.maybeEqual([]string{field}, f.Texts)
		}
	case query.AttributePrefix:
		field := fieldOf(f.Attribute)
		if m.has(field) && m.only(field, keywordTypes) && len(f.Text) < 256 {
			return anyOf(prefix(field, f.Text), terms(ignoredField, field))
		}
		return m.holding(field)
	}
	return nil
}

func (m *mapping) fieldWitness(f query.In) object {
	const maxNamed = 1000 // times the span names for each, this stays under the limit on terms
	switch {
	case f.Field == query.TraceID:
		return anyOf(terms(traceIDField, f.Values...))
	case f.Field == query.Conversation:
		return m.maybeEqual(fieldsOf(plainKeys(dialect.Conversation, dialect.Session)...), f.Values)
	case f.Field == query.Name:
		return m.maybeEqual([]string{nameField}, f.Values)
	case f.Field == query.Service:
		return m.maybeEqual([]string{serviceField}, f.Values)
	case f.Field == query.Model || f.Field == query.RequestModel:
		return m.maybeEqual(fieldsOf(plainKeys(dialect.RequestModel, dialect.ResponseModel)...), f.Values)
	case f.Field == query.ErrorType, f.Field == query.Status && slices.Equal(f.Values, []string{string(trace.StatusError)}):
		return m.maybeFailed()
	case f.Field == query.Tool && len(f.Values) <= maxNamed:
		return m.maybeNamed(plainKeys(dialect.ToolName), f.Values)
	case f.Field == query.Agent && len(f.Values) <= maxNamed:
		return m.maybeNamed(plainKeys(dialect.AgentID, dialect.AgentName), f.Values)
	default:
		return nil
	}
}

func (m *mapping) maybeNamed(keys []string, names []string) object {
	var spanNames []string
	for _, name := range names {
		spanNames = append(spanNames, name)
		for _, operation := range dialect.Operations() {
			spanNames = append(spanNames, operation+" "+name)
		}
	}
	return anyOf(m.maybeEqual(fieldsOf(keys...), names), m.maybeEqual([]string{nameField}, spanNames))
}

func (m *mapping) maybeFailed() object {
	return anyOf(failedStatus(), m.holding(fieldsOf(dialect.FailureKeys...)...))
}

func failedStatus() object {
	return object{"term": object{statusField: object{"value": strings.ToLower(string(trace.StatusError)), "case_insensitive": true}}}
}

// witnessed counts the witnesses of each trace, among ids or else among all. Among all it gives up, and
// says so, when they are many or in more than most traces.
func (v *view) witnessed(ctx context.Context, w witness, ids []string, most int) (found map[string]int, complete bool, err error) {
	body := func(clause, runtime object) object {
		b := object{
			"size": 0, "track_total_hits": false, "query": allOf(terms(traceIDField, ids...), clause),
			"aggs": object{"groups": object{"terms": object{"field": traceIDField, "size": most, "execution_hint": "map"}}},
		}
		if len(runtime) > 0 {
			b["runtime_mappings"] = runtime
		}
		if ids == nil {
			b["terminate_after"] = 20 * maxIDs
		}
		return b
	}
	searches := []search{{v.traces, body(w.spans, w.spanRuntime)}}
	if w.events != nil {
		searches = append(searches, search{streams{names: v.logs.names, optional: w.eventsIfPermitted}, body(w.events, w.eventRuntime)})
	}
	replies, err := v.multiSearch(ctx, searches...)
	all := slices.Concat(replies...)
	found = groupsOf(all)
	cut := slices.ContainsFunc(all, func(reply searchReply) bool { return reply.TerminatedEarly || reply.Aggregations.Groups.Others > 0 })
	return found, !cut && len(found) <= most, err
}

func (v *view) userWitness(ctx context.Context, keys []string) (witness, error) {
	ids, err := v.idsBehind(ctx, keys)
	if err != nil {
		return witness{}, err
	}
	spans, spansErr := v.spans(ctx)
	events, eventsErr := v.events(ctx)
	if err := cmp.Or(spansErr, eventsErr); err != nil {
		return witness{}, err
	}
	w := witness{rare: true, spans: anyOf(spans.maybeEqual(fieldsOf(dialect.UserHashKey), keys), spans.maybeEqual(userIDFields, ids))}
	if len(ids) > 0 && len(events.mapped(userIDFields...)) > 0 {
		w.events, w.eventsIfPermitted = events.maybeEqual(userIDFields, ids), true
	}
	if len(events.streams) < len(v.logs.names) { // maybe forbidden, which loading these traces will tell
		w.spans = anyOf(w.spans, v.foreign(spans))
	}
	return w, nil
}
