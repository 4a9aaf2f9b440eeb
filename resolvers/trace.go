package resolvers

import (
	"context"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/otlp"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/align"
	"spangraph/internal/trace/evalset"
	"spangraph/internal/trace/timing"
	"spangraph/loaders"
)

type traceResolver struct{}

// fromTree reads a field from the trace with its spans, which are loaded for its whole batch.
func fromTree[V any](ctx context.Context, t *model.Trace, read func(*model.Trace) V) (V, error) {
	return tryTree(ctx, t, func(t *model.Trace) (V, error) { return read(t), nil })
}

// tryTree is fromTree for a reading that can fail. It reads once, though each span leads to its trace.
func tryTree[V any](ctx context.Context, t *model.Trace, read func(*model.Trace) (V, error)) (value V, err error) {
	if t, err = treeOf(ctx, t); err != nil {
		return value, err
	}
	type name struct {
		place graph.Place
		trace *trace.Trace
	}
	return loaders.Once(t.Batch, name{graph.PlaceOf(graphql.GetFieldContext(ctx).Field), t.Data}, func() (V, error) { return read(t) })
}

func treeOf(ctx context.Context, t *model.Trace) (*model.Trace, error) {
	if t.Data.Root != nil {
		return t, nil
	}
	trees, err := requestOf(ctx).Trees(ctx, t.Batch, t.Detail)
	if err != nil {
		return nil, err
	}
	if t = traceIn(trees, t.Key()); t == nil {
		return nil, removed("a trace")
	}
	return t, nil
}

var errTooMuchContent = fault.New(fault.LimitExceeded,
	"this needs all of a trace's content, which is past the limit of %d MiB at once; ask for fewer traces, or page through the spans", trace.MaxBytes>>20)

func removed(what string) error {
	return fault.New(fault.Unavailable, "%s was removed while the query ran; ask again", what)
}

func (traceResolver) Root(ctx context.Context, t *model.Trace) (*model.Span, error) {
	return fromTree(ctx, t, func(t *model.Trace) *model.Span { return t.SpanOf(t.Data.Root) })
}

func (traceResolver) Span(ctx context.Context, t *model.Trace, spanID string) (*model.Span, error) {
	return fromTree(ctx, t, func(t *model.Trace) *model.Span { return spanIn(t, strings.ToLower(spanID)) })
}

func (traceResolver) Spans(ctx context.Context, t *model.Trace, given *model.SpanFilter, _ int, _ *string) (*model.SpanConnection, error) {
	p, err := newPager(ctx, t.Key())
	if err != nil {
		return nil, err
	}
	filter, err := p.spanFilter(given)
	if err != nil {
		return nil, err
	}
	if err := reader(ctx).CheckFilter(filter); err != nil {
		return nil, err
	}
	return tryTree(ctx, t, func(t *model.Trace) (*model.SpanConnection, error) { return pageOfSpans(ctx, t, p, filter) })
}

func pageOfSpans(ctx context.Context, t *model.Trace, p *pager, filter query.Filter) (*model.SpanConnection, error) {
	if needs := query.NeedsOf(filter); (needs.Content || len(needs.Attributes) > 0) && t.Data.LacksContent() {
		return nil, errTooMuchContent
	}
	start := 0
	if p.after != nil {
		if start = slices.Index(t.Data.Spans, t.Data.Span(p.after.SpanID)) + 1; start == 0 {
			return nil, fault.New(fault.BadUserInput, "the span at this cursor is gone; leave `after` out to start again")
		}
	}
	matching := query.Matching(filter, query.RowOf(t.Data).Until(ctx.Done()).Rows(query.Spans))
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var following []query.Hit[*trace.Span]
	for _, row := range matching {
		if row.Span.Index() >= start && len(following) <= p.first {
			following = append(following, query.Hit[*trace.Span]{Position: query.Position{SpanID: row.Span.Record.SpanID}, Item: row.Span})
		}
	}
	return connectionOf(p, t.Key(), following, int64(len(matching)), t.SpanOf), nil
}

func (traceResolver) Input(ctx context.Context, t *model.Trace) (*string, error) {
	return fromTurn(ctx, t, func(turn store.Turn) string { return turn.Input })
}

func (traceResolver) Output(ctx context.Context, t *model.Trace) (*string, error) {
	return fromTurn(ctx, t, func(turn store.Turn) string { return turn.Output })
}

func fromTurn(ctx context.Context, t *model.Trace, pick func(store.Turn) string) (*string, error) {
	if !reader(ctx).ReadsContent() {
		return nil, nil
	}
	turns, err := requestOf(ctx).Exchanges(ctx, t.Batch)
	return model.Text(pick(turns[t.Key()])), err
}

func (traceResolver) TimeByKind(ctx context.Context, t *model.Trace) ([]*model.KindTime, error) {
	return fromTree(ctx, t, func(t *model.Trace) []*model.KindTime {
		return model.Each(timing.ByKind(t.Data), func(k timing.KindTime) *model.KindTime {
			return &model.KindTime{Kind: model.SpanKind(k.Kind), DurationMs: query.Milliseconds(k.Duration), Share: query.Round(k.Share)}
		})
	})
}

func (traceResolver) CriticalPath(ctx context.Context, t *model.Trace) ([]*model.PathStep, error) {
	return fromTree(ctx, t, func(t *model.Trace) []*model.PathStep {
		return model.Each(timing.CriticalPath(t.Data), func(step timing.Step) *model.PathStep {
			return &model.PathStep{Span: t.SpanOf(step.Span), OffsetMs: query.Milliseconds(step.Offset), DurationMs: query.Milliseconds(step.Duration)}
		})
	})
}

func (traceResolver) Findings(ctx context.Context, t *model.Trace) ([]*model.Finding, error) {
	return fromTree(ctx, t, func(t *model.Trace) []*model.Finding {
		return model.Each(timing.Findings(t.Data), func(f timing.Finding) *model.Finding {
			return &model.Finding{
				Kind: model.FindingKind(f.Kind), Spans: t.SpansOf(f.Spans), DurationMs: query.Milliseconds(f.Duration),
				Share: query.Round(f.Share), Message: f.Message,
			}
		})
	})
}

func (traceResolver) Warnings(ctx context.Context, t *model.Trace) ([]*model.Warning, error) {
	return fromTree(ctx, t, func(t *model.Trace) []*model.Warning {
		return model.WarningsOf(t.Data.Warnings)
	})
}

func (traceResolver) Scores(ctx context.Context, t *model.Trace) ([]*model.Score, error) {
	return fromTree(ctx, t, func(t *model.Trace) []*model.Score { return model.ScoresOf(t.Data.Scores, t) })
}

func (traceResolver) Diff(ctx context.Context, t *model.Trace, otherID string) ([]*model.StepPair, error) {
	key := loaders.Key{Space: t.Data.Space, ID: strings.ToLower(otherID)}
	type name struct {
		place graph.Place
		key   loaders.Key
	}
	other, err := loaders.Once(t.Batch, name{graph.PlaceOf(graphql.GetFieldContext(ctx).Field), key}, func() (*model.Trace, error) {
		return loadTrace(ctx, key, selectedDetail(ctx))
	})
	if other == nil || err != nil {
		return nil, err
	}
	return fromTree(ctx, t, func(t *model.Trace) []*model.StepPair {
		return model.Each(align.Steps(t.Data, other.Data), func(pair align.Pair) *model.StepPair {
			step := &model.StepPair{Change: model.StepChangeSame, Own: t.SpanOf(pair.Own), Other: other.SpanOf(pair.Other)}
			if pair.Other == nil {
				step.Change = model.StepChangeAdded
			} else if pair.Own == nil {
				step.Change = model.StepChangeRemoved
			}
			return step
		})
	})
}

func (traceResolver) Export(ctx context.Context, t *model.Trace, format model.ExportFormat) (*model.JSON, error) {
	if !reader(ctx).ReadsContent() {
		return nil, nil
	}
	return tryTree(ctx, t, func(t *model.Trace) (*model.JSON, error) {
		if format == model.ExportFormatEvalset {
			return exportEvalset(func() *evalset.Set { return evalset.OfTrace(t.Data, requestOf(ctx).now()) }, t.Data)
		}
		return exportOTLP([]*trace.Trace{t.Data})
	})
}

// exportEvalset weighs the traces first, since an evalset repeats borrowed content for each call.
func exportEvalset(build func() *evalset.Set, traces ...*trace.Trace) (*model.JSON, error) {
	var total int64
	for _, t := range traces {
		if t.LacksContent() {
			return nil, errTooMuchContent
		}
		for _, size := range t.ReadingSizes() {
			total += size
		}
	}
	if total > trace.MaxBytes {
		return nil, fault.New(fault.LimitExceeded, "the evalset would be more than the limit of %d MiB; export as OTLP_JSON", trace.MaxBytes>>20)
	}
	return model.JSONOf(build()), nil
}

func exportOTLP(traces []*trace.Trace, further ...trace.Score) (*model.JSON, error) {
	if slices.ContainsFunc(traces, (*trace.Trace).LacksContent) {
		return nil, errTooMuchContent
	}
	document, err := otlp.Export(traces, further...)
	return new(model.JSON(document)), err
}
