package fetch

import (
	"context"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace/dialect"
)

// A prefilter matches a document that a trace must have for a filter to match anything in it, which spares
// loading the other traces. Go still judges each trace, so a prefilter may admit too many, never too few.
type prefilter struct {
	spans, events client.Object // nil where the signal has no such document
}

// maxCandidates is the most traces that are worth loading by id instead of by time.
const maxCandidates = 2000

// Candidates lists the traces, of any time, in which the filter may match, if it can tell that they are few.
func (r *Reader) Candidates(ctx context.Context, filter query.Filter) (ids []string, few bool, err error) {
	var tests []query.Filter
	for pending := []query.Filter{filter}; len(pending) > 0; pending = pending[1:] {
		switch f := pending[0].(type) {
		case query.All, query.HasSpan, query.InTrace, query.Related:
			pending = append(pending, query.Parts(f)...)
		case query.In:
			if f.Field == query.TraceID {
				return slices.Compact(slices.Sorted(slices.Values(f.Values))), true, nil
			}
			tests = append(tests, f)
		case query.Prefix, query.AttributeTest:
			tests = append(tests, f)
		}
	}
	const maxTries = 3
	for tries := 0; len(tests) > 0 && tries < maxTries; tests = tests[1:] {
		p, err := r.prefilterOf(ctx, tests[0])
		if err != nil {
			return nil, false, err
		} else if p.spans == nil {
			continue
		}
		if ids, few, err = r.passing(ctx, p); few || err != nil {
			return ids, few, err
		}
		tries++
	}
	return nil, false, nil
}

func (r *Reader) passing(ctx context.Context, p prefilter) (ids []string, few bool, err error) {
	search := func(in stream.Signal, clause client.Object) client.Search {
		return in.Search(client.Object{"size": 0, "query": clause, "aggs": stream.ByTrace(maxCandidates), "terminate_after": 10 * maxCandidates})
	}
	searches := []client.Search{search(r.Traces, p.spans)}
	if p.events != nil {
		searches = append(searches, search(r.Logs, p.events))
	}
	results, err := r.Client.Search(ctx, searches...)
	found := stream.Counts{}
	few = found.Add(results...) && err == nil
	return found.IDs(), few, err
}

func (r *Reader) prefilterOf(ctx context.Context, test query.Filter) (prefilter, error) {
	in, isIn := test.(query.In)
	if isIn && (in.Field == query.User || in.Field == query.SoleUser) {
		return r.userPrefilter(ctx, in.Values)
	} else if isIn && in.Field == query.Identity {
		return r.identityPrefilter(ctx, in.Values)
	}
	m, err := r.Mapping(ctx, r.Traces)
	if err != nil {
		return prefilter{}, err
	} else if isIn {
		return prefilter{spans: r.fieldPrefilter(m, in)}, nil
	}
	return prefilter{spans: spanPrefilter(m, test)}, nil
}

func spanPrefilter(m *stream.Mapping, test query.Filter) client.Object {
	const maxPrefix = 256
	switch f := test.(type) {
	case query.Prefix:
		if field := map[query.Field]string{query.TraceID: stream.TraceID, query.Name: stream.Name}[f.Field]; field != "" && len(f.Text) < maxPrefix {
			return client.AnyOf(client.Prefix(field, f.Text), client.Terms(stream.Ignored, field))
		}
	case query.AttributeIn:
		if len(f.Texts) <= maxIDs {
			return m.MaybeEqual([]string{stream.FieldOf(f.Attribute)}, f.Texts)
		}
	case query.AttributePrefix:
		if field := stream.FieldOf(f.Attribute); m.Has(field) && m.Only(field, stream.KeywordTypes) && len(f.Text) < maxPrefix {
			return client.AnyOf(client.Prefix(field, f.Text), client.Terms(stream.Ignored, field))
		}
	}
	if f, ok := test.(query.AttributeTest); ok {
		return m.Holding(stream.FieldOf(f.Of()))
	}
	return nil
}

func (r *Reader) fieldPrefilter(m *stream.Mapping, f query.In) client.Object {
	const maxNamed = 1000 // times the span names for each, this stays under the limit on terms
	switch {
	case len(f.Values) > maxIDs:
	case f.Field == query.Conversation:
		return r.maybeSaying(m, f.Values, dialect.Conversation, dialect.Session)
	case f.Field == query.Name:
		return m.MaybeEqual([]string{stream.Name}, f.Values)
	case f.Field == query.Service:
		return m.MaybeEqual([]string{stream.Service}, f.Values)
	case f.Field == query.Tool && len(f.Values) <= maxNamed:
		return r.maybeNamed(m, f.Values, dialect.ToolName)
	case f.Field == query.Agent && len(f.Values) <= maxNamed:
		return r.maybeNamed(m, f.Values, dialect.AgentID, dialect.AgentName)
	}
	return nil
}

// maybeSaying matches at least the documents in which some dialect reads one of the values for a concept.
func (r *Reader) maybeSaying(m *stream.Mapping, values []string, concepts ...dialect.Field) client.Object {
	whole, within := r.Dialects.Sources(concepts...)
	return client.AnyOf(m.MaybeEqual(stream.FieldsOf(whole...), values), m.Holding(stream.FieldsOf(within...)...))
}

// maybeNamed admits all spans of other dialects, which take names from span names in ways of their own.
func (r *Reader) maybeNamed(m *stream.Mapping, names []string, concepts ...dialect.Field) client.Object {
	spanNames := slices.Clone(names)
	for _, name := range names {
		for _, operation := range dialect.Operations() {
			spanNames = append(spanNames, operation+" "+name)
		}
	}
	return client.AnyOf(m.MaybeEqual(stream.PlainFields(concepts...), names), m.MaybeEqual([]string{stream.Name}, spanNames), r.Foreign(m))
}

// maybeAI matches at least the spans that have a kind or tokens.
func (r *Reader) maybeAI(m *stream.Mapping) client.Object {
	keys := stream.FieldsOf(dialect.OperationKey, dialect.AgentBuilderKindKey)
	tokens := stream.PlainFields(dialect.InputTokens, dialect.OutputTokens, dialect.TextInputTokens, dialect.TextOutputTokens, dialect.AudioInputTokens, dialect.AudioOutputTokens)
	return client.AnyOf(m.Holding(slices.Concat(keys, tokens, m.TokenLike())...), stream.NamedLikeOperation(), r.Foreign(m))
}

// maybeOfAgents drops traces that the rules are sure to leave out.
func (r *Reader) maybeOfAgents(ctx context.Context, ids []string) ([]string, error) {
	if !r.Rules.AgentTracesOnly {
		return ids, nil
	}
	m, err := r.Mapping(ctx, r.Traces)
	if err != nil {
		return nil, err
	}
	found, err := r.CountAmong(ctx, ids, r.maybeAI(m))
	return found.IDs(), err
}
