package resolvers

import (
	"cmp"
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/query/explain"
	"spangraph/internal/query/insight"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

const exampleCount = 3

var exampleOrders = map[explain.Measure]query.Number{explain.Cost: query.Cost, explain.Tokens: query.TotalTokens, explain.Latency: query.Duration}

func (spaceResolver) ExplainChange(
	ctx context.Context, space *model.Space, measure model.ChangeMeasure, r, baselineRange *model.TimeRange, filter, baseline, candidate *model.TraceFilter, _ int,
) (*model.Explanation, error) {
	return forSpace(ctx, space, func(ctx context.Context) (*model.Explanation, error) {
		p, err := newPager(ctx, space.Ref)
		if err != nil {
			return nil, err
		} else if baselineRange == nil && baseline == nil && candidate == nil {
			return nil, fault.New(fault.BadUserInput, "both sides are the same traces; give a `baselineRange`, or filters as `baseline` and `candidate`")
		}
		both := query.Aggregate{Subject: query.Traces, Spaces: []string{space.ID()}}
		before, beforeErr := newSide(ctx, both, cmp.Or(baselineRange, r), filter, baseline)
		after, afterErr := newSide(ctx, both, r, filter, candidate)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return nil, err
		}
		question := explain.Question{Measure: explain.Measure(measure), Sides: [2]query.Aggregate{before.Aggregate, after.Aggregate}, Pricer: requestOf(ctx).rules.Pricer, Now: p.now}
		cells, err := requestOf(ctx).Aggregate(ctx, question.Aggregates()...)
		if err != nil {
			return nil, err
		}
		e := question.Answer(cells)
		return explanationOf(ctx, &question, e, e.Causes[:min(p.first, len(e.Causes))])
	})
}

func explanationOf(ctx context.Context, question *explain.Question, e explain.Explanation, causes []explain.Cause) (*model.Explanation, error) {
	keys, err := keysOf(graph.Resolving(ctx).Get("causes"), question.Sides[0], model.Each(causes, func(c explain.Cause) query.Group { return query.GroupOf(c.Agent, c.Tool, c.Family) }))
	if err != nil {
		return nil, err
	}
	examples, err := findExamples(ctx, graph.Resolving(ctx).Get("causes"), model.Each(causes, func(c explain.Cause) query.Page {
		spans := query.All{query.Equals(query.Agent, c.Agent)}
		if c.Tool != "" {
			spans = append(spans, query.Is(query.WithinTool, c.Tool))
		}
		if c.Family != "" {
			spans = append(spans, query.Is(query.ModelFamily, c.Family))
		}
		return examplePage(question.Sides[c.Side], spans, exampleOrders[question.Measure])
	}))
	if err != nil {
		return nil, err
	}
	result, rest := &model.Explanation{Baseline: e.Baseline, Candidate: e.Candidate, Causes: []*model.Cause{}, Warnings: model.WarningsOf(e.Warnings)}, e.Candidate-e.Baseline
	for i, c := range causes {
		result.Causes, rest = append(result.Causes, &model.Cause{Factor: model.Factor(c.Factor), Key: keys[i], Contribution: c.Contribution, Message: c.Message, Examples: examples[i]}), rest-c.Contribution
	}
	if math.Abs(rest) > 1e-9*max(e.Baseline, e.Candidate) { // else it is rounding
		result.Rest = query.Round(rest)
	}
	return result, nil
}

func (spaceResolver) Insights(ctx context.Context, space *model.Space, r *model.TimeRange, filter *model.TraceFilter, _ int) ([]*model.Insight, error) {
	return forSpace(ctx, space, func(ctx context.Context) ([]*model.Insight, error) {
		p, err := newPager(ctx, space.Ref)
		if err != nil {
			return nil, err
		}
		traces, err := newSide(ctx, query.Aggregate{Subject: query.Traces, Spaces: []string{space.ID()}}, r, filter, nil)
		if err != nil {
			return nil, err
		}
		question := insight.Question{Traces: traces.Aggregate, Rules: requestOf(ctx).rules, ReadsContent: reader(ctx).ReadsContent(), Now: p.now}
		cells, err := requestOf(ctx).Aggregate(ctx, question.Aggregates()...)
		if err != nil {
			return nil, err
		}
		found := question.Answer(cells)
		return insightsOf(ctx, question.Traces, found[:min(p.first, len(found))])
	})
}

func insightsOf(ctx context.Context, traces query.Aggregate, found []insight.Insight) ([]*model.Insight, error) {
	keys, err := keysOf(graph.Resolving(ctx), traces, model.Each(found, func(i insight.Insight) query.Group { return query.GroupOf(i.Agent, i.Tool, i.Family) }))
	if err != nil {
		return nil, err
	}
	examples, err := findExamples(ctx, graph.Resolving(ctx), model.Each(found, func(i insight.Insight) query.Page { return examplePage(traces, i.Spans, query.Start) }))
	if err != nil {
		return nil, err
	}
	ifKnown := func(amount float64) *float64 {
		if amount <= 0 {
			return nil
		}
		return &amount
	}
	insights := make([]*model.Insight, len(found))
	for at, i := range found {
		insights[at] = &model.Insight{
			Kind: model.InsightKind(i.Kind), Key: keys[at], TraceCount: i.TraceCount, Usd: ifKnown(i.USD), DurationMs: ifKnown(i.Millis), Message: i.Message, Examples: examples[at],
		}
	}
	return insights, nil
}

// keysOf takes groups of an agent, a tool and a model family.
func keysOf(items graph.Selection, a query.Aggregate, groups []query.Group) ([]*model.GroupKey, error) {
	a.GroupBy = query.Grouping{Fields: []query.Field{query.Agent, query.Tool, query.ModelFamily}}
	keys := model.NewGroupKeys(&a, groups)
	return model.Each(groups, func(group query.Group) *model.GroupKey { return keys.Of(group, nil) }), checkKeys(items.Get("key"), &a)
}

func examplePage(among query.Aggregate, spans query.Filter, greatest query.Number) query.Page {
	return query.Page{
		Space: among.Spaces[0], Range: among.Range, Filter: query.And(among.Filter, query.HasSpan{Filter: spans}),
		Order: query.Order{By: greatest, Descending: true}, Limit: exampleCount,
	}
}

// findExamples gives each page's traces, all in one batch, if the items' examples are selected.
func findExamples(ctx context.Context, items graph.Selection, pages []query.Page) ([][]*model.Trace, error) {
	found := make([][]*trace.Trace, len(pages))
	group, reading := errgroup.WithContext(ctx)
	group.SetLimit(parallelPages)
	for i := 0; i < len(pages) && items.Has("examples"); i++ {
		group.Go(fault.Contained(func() error {
			hits, err := reader(ctx).FindTraces(reading, pages[i])
			found[i] = model.Each(hits, func(hit query.Hit[trace.Summary]) *trace.Trace { return &trace.Trace{Summary: hit.Item} })
			return err
		}))
	}
	err := group.Wait()
	batch, detail := loaders.BatchOfTraces(slices.Concat(found...)...), selectedDetail(ctx)
	return model.Each(found, func(traces []*trace.Trace) []*model.Trace {
		return model.Each(traces, func(t *trace.Trace) *model.Trace { return &model.Trace{Data: t, Batch: batch, Detail: detail} })
	}), err
}
