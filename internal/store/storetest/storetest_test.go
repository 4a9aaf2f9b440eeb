package storetest_test

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"testing"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/storetest"
	"spangraph/internal/trace"
)

// When a store fails the suite and this test passes, the fault is the store's and not in the rules.
func TestRulesAndEvaluationInMemory(t *testing.T) {
	storetest.Run(t, func(_ *testing.T, rules trace.Rules) (store.Reader, store.Writer) {
		m := &memory{rules: rules, sent: map[trace.Ref]store.Batch{}, traces: map[trace.Ref]*trace.Trace{}, scores: map[string][]trace.Score{}}
		return m, m
	})
}

// memory is the shortest store that keeps the contract.
type memory struct {
	rules  trace.Rules
	sent   map[trace.Ref]store.Batch
	traces map[trace.Ref]*trace.Trace
	scores map[string][]trace.Score
	hub    store.Hub
}

func (m *memory) Write(_ context.Context, batches []store.Batch) (store.Receipt, error) {
	changed := map[trace.Ref]bool{}
	add := func(ref trace.Ref, records []trace.Record, logs []trace.Log) {
		m.sent[ref] = store.Batch{Records: append(m.sent[ref].Records, records...), Logs: append(m.sent[ref].Logs, logs...)}
		changed[ref] = true
	}
	for _, batch := range batches {
		stated := storetest.ScoresApart(m.rules, batch)
		m.scores[batch.Space] = append(m.scores[batch.Space], stated...)
		for ref := range m.traces {
			if ref.Space == batch.Space && len(stated) > 0 {
				changed[ref] = true
			}
		}
		for i, record := range batch.Records {
			add(trace.Ref{Space: batch.Space, TraceID: record.TraceID}, batch.Records[i:i+1], nil)
		}
		for i, log := range batch.Logs {
			add(trace.Ref{Space: batch.Space, TraceID: log.TraceID}, nil, batch.Logs[i:i+1])
		}
	}
	for ref := range changed {
		if resolved := m.rules.Resolve(ref.Space, m.sent[ref].Records, m.sent[ref].Logs); resolved != nil {
			resolved.AddScores(m.scores[ref.Space])
			m.traces[ref] = resolved
			m.hub.Publish(ref.Space, []string{ref.TraceID})
		}
	}
	return store.Receipt{}, nil
}

func (m *memory) Spaces(context.Context) ([]string, error) {
	spaces := map[string]bool{}
	for ref := range m.traces {
		spaces[ref.Space] = true
	}
	return slices.Sorted(maps.Keys(spaces)), nil
}

func (m *memory) Traces(ctx context.Context, refs []trace.Ref, _ store.Detail) (map[trace.Ref]*trace.Trace, error) {
	store.TallyOf(ctx).Requests.Add(1)
	found := map[trace.Ref]*trace.Trace{}
	for _, ref := range refs {
		if m.traces[ref] != nil {
			found[ref] = m.traces[ref]
		}
	}
	return found, nil
}

func (m *memory) rows(subject query.Subject, page query.Page) []query.Hit[query.Row] {
	return page.Evaluate(subject, slices.Collect(maps.Values(m.traces)))
}

func (m *memory) FindTraces(_ context.Context, page query.Page) (hits []query.Hit[trace.Summary], _ error) {
	for _, hit := range m.rows(query.Traces, page) {
		hits = append(hits, query.Hit[trace.Summary]{Position: hit.Position, Item: hit.Item.Trace.Summary})
	}
	return hits, nil
}

func (m *memory) FindSpans(_ context.Context, page query.Page) ([]query.Hit[query.Row], error) {
	return m.rows(query.Spans, page), nil
}

func (m *memory) Aggregate(_ context.Context, aggregates []query.Aggregate) (answers []query.Cells, _ error) {
	for _, aggregate := range aggregates {
		answers = append(answers, aggregate.Evaluate(slices.Collect(maps.Values(m.traces))))
	}
	return answers, nil
}

func (m *memory) RankConversations(_ context.Context, ranking query.Ranking) (query.Ranked, error) {
	return storetest.Rank(ranking, slices.Collect(maps.Values(m.traces))), nil
}

func (m *memory) List(_ context.Context, listing query.Listing, visit func(*query.Block) error) error {
	return visit(listing.Evaluate(slices.Collect(maps.Values(m.traces))))
}

// spans gives the matching spans of a space, oldest first.
func (m *memory) spans(space string, filter query.Filter) (spans []*trace.Span) {
	for _, hit := range m.rows(query.Spans, query.Page{Space: space, Range: query.AllTime, Filter: filter, Order: query.Order{By: query.Start}}) {
		spans = append(spans, hit.Item.Span)
	}
	return spans
}

func (m *memory) Users(_ context.Context, space string, keys []string, among query.Filter) (map[string]trace.User, error) {
	users := map[string]trace.User{}
	for _, span := range m.spans(space, query.And(among, query.Is(query.User, keys...))) {
		before := users[span.User.Key]
		users[span.User.Key] = trace.User{Key: span.User.Key, ID: cmp.Or(span.User.ID, before.ID), Name: cmp.Or(span.User.Name, before.Name)}
	}
	return users, nil
}

func (m *memory) Agents(_ context.Context, space string, keys []string, among query.Filter) (map[string]trace.Agent, error) {
	agents := map[string]trace.Agent{}
	for _, span := range m.spans(space, query.All{among, query.Is(query.Agent, keys...), query.Is(query.Kind, trace.KindRound, trace.KindAgent)}) {
		agents[span.Agent.Key] = span.Agent
	}
	return agents, nil
}

func (m *memory) AttributeKeys(_ context.Context, space string, on query.Source) ([]string, error) {
	all := trace.Attributes{}
	for _, span := range m.spans(space, nil) {
		maps.Copy(all, map[query.Source]trace.Attributes{query.Own: span.Record.Attributes, query.Resource: span.Record.Resource}[on])
	}
	return slices.Sorted(maps.Keys(all)), nil
}

func (m *memory) ConversationScores(_ context.Context, space string, ids []string) ([]trace.Score, error) {
	return slices.DeleteFunc(trace.LatestScores(m.scores[space]), func(s trace.Score) bool {
		return s.Conversation == "" || ids != nil && !slices.Contains(ids, s.Conversation)
	}), nil
}

func (m *memory) ScoreNames(ctx context.Context, space string) ([]string, error) {
	return store.ScoreNamesIn(ctx, m, space)
}

func (m *memory) Watch(ctx context.Context, space string) (<-chan []string, error) {
	return m.hub.Listen(ctx, space), nil
}

func (m *memory) Turns(ctx context.Context, refs []trace.Ref) (map[trace.Ref]store.Turn, error) {
	return store.Loader(m.Traces).Turns(ctx, refs)
}

func (*memory) HoldsAllContent() {}
