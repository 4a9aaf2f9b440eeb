package fetch

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// Search implements rows.Source.
func (r *Reader) Search(ctx context.Context, ids []string, test query.Filter, visit func(traceID, spanID string)) error {
	const tracesAtOnce = 100
	for chunk := range slices.Chunk(ids, maxIDs) {
		passing, err := r.maybeMatching(ctx, chunk, test)
		if err != nil {
			return err
		}
		for portion := range slices.Chunk(passing, tracesAtOnce) {
			err := r.EachWithContent(ctx, portion, func(t *trace.Trace, span *trace.Span) {
				if query.Matches(test, query.RowOf(t).At(span)) {
					visit(t.TraceID, span.Record.SpanID)
				}
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// EachWithContent implements rows.AheadSource. It goes on with the spans that did not fit, until none is left.
func (r *Reader) EachWithContent(ctx context.Context, ids []string, visit func(*trace.Trace, *trace.Span)) error {
	detail := store.Detail{Level: store.LevelEvents, AllSpans: true, MaxBytes: portionBytes}
	pick := func(t *trace.Trace) []*trace.Span { return t.Spans }
	for before := math.MaxInt; len(ids) > 0; {
		left, count := map[string][]string{}, 0
		err := r.Load(ctx, ids, detail, func(l Loaded) {
			for _, span := range pick(l.Trace) {
				if span == nil || ctx.Err() != nil {
					continue
				}
				if content.Gap(span) != "" {
					left[l.TraceID], count = append(left[l.TraceID], span.Record.SpanID), count+1
				} else {
					visit(l.Trace, span)
				}
			}
		})
		switch {
		case err != nil || ctx.Err() != nil:
			return cmp.Or(err, ctx.Err())
		case count >= before && detail.MaxBytes == 0:
			return store.ErrTooMuchToLoad
		case count >= before: // one call's records are larger than a portion
			detail.MaxBytes = 0
		}
		pick = func(t *trace.Trace) (spans []*trace.Span) {
			for _, id := range left[t.TraceID] {
				spans = append(spans, t.Span(id))
			}
			return spans
		}
		ids, before, detail.AllSpans, detail.Pick = slices.Sorted(maps.Keys(left)), count, false, pick
	}
	return nil
}

func (r *Reader) maybeMatching(ctx context.Context, ids []string, test query.Filter) ([]string, error) {
	var prepare func(context.Context, stream.Signal) (client.Search, error)
	switch f := test.(type) {
	case query.Text:
		prepare = func(ctx context.Context, in stream.Signal) (client.Search, error) {
			return r.textSearch(ctx, in, ids, content.Fold(f.Needle))
		}
	case query.ErrorText:
		needles := map[string]string{}
		for _, field := range append(stream.FieldsOf(content.ErrorKeys...), stream.Message) {
			needles[field] = content.Fold(f.Needle)
		}
		prepare = func(ctx context.Context, in stream.Signal) (client.Search, error) {
			return r.saying(ctx, in, ids, needles)
		}
	default:
		return ids, nil
	}
	var spans, events client.Search
	if err := together(ctx, func(ctx context.Context) (err error) {
		spans, err = prepare(ctx, r.Traces)
		return err
	}, func(ctx context.Context) (err error) {
		events, err = prepare(ctx, r.Logs)
		return err
	}); err != nil {
		return nil, err
	}
	return r.tracesIn(ctx, spans, events)
}
