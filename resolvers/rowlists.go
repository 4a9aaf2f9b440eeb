package resolvers

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

// parallelPages bounds the reads that one field has under way.
const parallelPages = 8

// rowPages is one list of traces or spans for each of some owners.
type rowPages[T any] struct {
	*pager
	hits   [][]T
	totals []int64
}

// findRows gets each owner's page and, if it is selected, its total count.
func findRows[F, T any](
	ctx context.Context, o owners, subject query.Subject, r *model.TimeRange, order *model.Order,
	given *F, read func(chooser, *F) (query.Filter, error), find func(context.Context, query.Page) ([]T, error),
) (*rowPages[T], error) {
	p, err := newPager(ctx, o.keys[0])
	if err != nil {
		return nil, err
	}
	filter, err := read(p.chooser, given)
	if err != nil {
		return nil, err
	}
	when, err := p.timeRange(r, filter)
	if err != nil {
		return nil, err
	}

	sorted, err := rowOrder(order)
	if err != nil {
		return nil, err
	}
	pages := &rowPages[T]{p, make([][]T, len(o.keys)), make([]int64, len(o.keys))}
	selected := graph.Resolving(ctx)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelPages)
	if selected.Has("totalCount") {
		group.Go(fault.Contained(func() error {
			cells, err := requestOf(ctx).Aggregate(ctx, model.Each(o.keys, func(owner loaders.Key) query.Aggregate {
				return query.Aggregate{Subject: subject, Spaces: []string{owner.Space}, Range: when, Filter: query.And(o.filter(subject, owner.ID), filter)}
			})...)
			for i := range cells {
				pages.totals[i] = report.Total(cells[i], &query.Measures{}).Count
			}
			return err
		}))
	}
	if selected.Has("nodes", "edges", "pageInfo") {
		for i, owner := range o.keys {
			group.Go(fault.Contained(func() (err error) {
				pages.hits[i], err = find(ctx, query.Page{
					Space: owner.Space, Range: when, Filter: query.And(o.filter(subject, owner.ID), filter),
					Order: sorted, After: p.after, Limit: p.first + 1,
				})
				return err
			}))
		}
	}
	return pages, group.Wait()
}

func listTraces(ctx context.Context, owner model.Entity, r *model.TimeRange, filter *model.TraceFilter, order *model.Order) (*model.TraceConnection, error) {
	return forPeers(ctx, owner, func(ctx context.Context, o owners) (map[loaders.Key]*model.TraceConnection, error) {
		pages, err := findRows(ctx, o, query.Traces, r, order, filter, chooser.traceFilter, reader(ctx).FindTraces)
		if err != nil {
			return nil, err
		}
		following := model.Each(pages.hits, func(hits []query.Hit[trace.Summary]) []query.Hit[*trace.Trace] {
			return model.Each(hits, func(hit query.Hit[trace.Summary]) query.Hit[*trace.Trace] {
				return query.Hit[*trace.Trace]{Position: hit.Position, Item: &trace.Trace{Summary: hit.Item}}
			})
		})
		return traceConnections(ctx, o, &rowPages[query.Hit[*trace.Trace]]{pages.pager, following, pages.totals}), nil
	})
}

// traceConnections makes one batch of the traces on all the pages.
func traceConnections(ctx context.Context, o owners, pages *rowPages[query.Hit[*trace.Trace]]) map[loaders.Key]*model.TraceConnection {
	var traces []*trace.Trace
	for _, following := range pages.hits {
		for _, hit := range cut(pages.pager, following) {
			traces = append(traces, hit.Item)
		}
	}
	batch, detail := loaders.BatchOfTraces(traces...), selectedDetail(ctx)
	connections := map[loaders.Key]*model.TraceConnection{}
	for i, owner := range o.keys {
		connections[owner] = connectionOf(pages.pager, owner, pages.hits[i], pages.totals[i], func(t *trace.Trace) *model.Trace {
			return &model.Trace{Data: t, Batch: batch, Detail: detail}
		})
	}
	return connections
}

func listSpans(ctx context.Context, owner model.Entity, r *model.TimeRange, filter *model.SpanFilter, order *model.Order) (*model.SpanConnection, error) {
	return forPeers(ctx, owner, func(ctx context.Context, o owners) (map[loaders.Key]*model.SpanConnection, error) {
		outline, suffices := selectedOutline(ctx)
		pages, err := findRows(ctx, o, query.Spans, r, order, filter, chooser.spanFilter, func(ctx context.Context, page query.Page) ([]query.Hit[query.Row], error) {
			page.Outline = outline
			return reader(ctx).FindSpans(ctx, page)
		})
		if err != nil {
			return nil, err
		}
		var traces []*trace.Trace
		var spanIDs []string
		for _, following := range pages.hits {
			for _, hit := range cut(pages.pager, following) {
				traces, spanIDs = append(traces, hit.Item.Trace), append(spanIDs, hit.Position.SpanID)
			}
		}
		batch := loaders.BatchOfTraces(traces...)
		spanOf := func(row query.Row) *model.Span { return (&model.Trace{Data: row.Trace, Batch: batch}).SpanOf(row.Span) }
		if !suffices {
			trees, err := requestOf(ctx).Trees(ctx, batch, selectedDetail(ctx, spanIDs...))
			if err != nil {
				return nil, err
			}
			spanOf = func(row query.Row) *model.Span {
				return spanIn(traceIn(trees, loaders.Key{Space: row.Trace.Space, ID: row.Trace.TraceID}), row.Span.Record.SpanID)
			}
		}
		connections := map[loaders.Key]*model.SpanConnection{}
		for i, owner := range o.keys {
			if connections[owner] = connectionOf(pages.pager, owner, pages.hits[i], pages.totals[i], spanOf); slices.Contains(connections[owner].Nodes, nil) {
				return nil, removed("a span")
			}
		}
		return connections, nil
	})
}

// traceIn gives a loaded trace, or nil.
func traceIn(trees loaders.Trees, key loaders.Key) *model.Trace {
	if trees.ByKey[key] == nil {
		return nil
	}
	return &model.Trace{Data: trees.ByKey[key], Batch: trees.Batch}
}

// spanIn gives a span of a loaded trace, or nil if either is missing.
func spanIn(t *model.Trace, spanID string) *model.Span {
	if t == nil {
		return nil
	}
	return t.SpanOf(t.Data.Span(spanID))
}

// loadTrace loads one trace, or gives nil.
func loadTrace(ctx context.Context, key loaders.Key, detail loaders.Detail) (*model.Trace, error) {
	trees, err := requestOf(ctx).Trees(ctx, loaders.BatchOfKeys(key), detail)
	return traceIn(trees, key), err
}
