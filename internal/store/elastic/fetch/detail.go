package fetch

import (
	"context"
	"errors"
	"slices"

	"spangraph/internal/store"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// loadSource reads documents whole if all of them are wanted and fit. Else it reads them without
// content, and then the picked spans once more.
func (r *Reader) loadSource(ctx context.Context, ids []string, detail store.Detail, visit func(Loaded)) error {
	needsMore := detail.Level == store.LevelEvents && detail.Keys == nil ||
		!detail.WithoutContent && (detail.Keys == nil || slices.ContainsFunc(detail.Keys, r.mayHoldContent))
	g, err := gathered{}, error(store.ErrTooMuchToLoad)
	if detail.AllSpans && needsMore {
		err = r.readSource(ctx, detail.Limit(), r.picked(detail, ids, nil, g)...)
	} else if needsMore && len(ids) == 1 && detail.FirstPicked >= firstBulkyPage {
		err = r.readIfShort(ctx, ids, detail, g)
	}
	if errors.Is(err, store.ErrTooMuchToLoad) {
		if g, err = r.readOutlines(ctx, ids, detail); err == nil && needsMore {
			err = r.readPicked(ctx, ids, detail, g)
		}
	}
	if err == nil {
		err = r.dropTruncated(ctx, g)
	}
	if err != nil {
		return err
	}
	var all []Loaded
	for _, d := range g {
		if loaded := r.resolve(d); loaded.Trace != nil {
			loaded.NoteContentLeftOut()
			all = append(all, loaded)
		}
	}
	return r.visitScored(ctx, all, visit)
}

// readIfShort gives up on a trace that fills the first page.
func (r *Reader) readIfShort(ctx context.Context, ids []string, detail store.Detail, into gathered) error {
	searches, long := r.picked(detail, ids, nil, into), false
	searches[0].enough = func() bool {
		long = true
		return true
	}
	if err := r.readSource(ctx, detail.Limit(), searches...); err != nil || !long {
		return err
	}
	return store.ErrTooMuchToLoad
}

func (r *Reader) mayHoldContent(key string) bool {
	return r.Dialects.ClassOf(key) != dialect.ClassStructure
}

func (r *Reader) withoutContent(s sourceSearch) sourceSearch {
	s.Body["_source"], s.page = client.Object{"excludes": r.unreadContent()}, 8*firstBulkyPage
	return s
}

// picked gives the searches for all that is wanted of some spans, or of all.
func (r *Reader) picked(detail store.Detail, ids, spanIDs []string, into gathered) []sourceSearch {
	spans, events := r.spansOf(ids, nil, into), r.eventFactsOf(ids, into)
	if detail.WithoutContent {
		spans = r.withoutContent(spans)
	}
	if detail.Level == store.LevelEvents {
		events = r.eventsOf(ids, into)
	}
	for _, s := range []sourceSearch{spans, events} {
		s.Body["query"] = client.AllOf(s.Body["query"].(client.Object), client.Terms(stream.SpanID, spanIDs...))
	}
	return []sourceSearch{spans, events}
}

// readOutlines reads spans without the content that no fact depends on, and the events that facts do depend on.
func (r *Reader) readOutlines(ctx context.Context, ids []string, detail store.Detail) (gathered, error) {
	g := gathered{}
	if detail.OnlyPicked { // the cluster reads all of a _source to give any part of it, so rows are far quicker
		return g, r.loadRows(ctx, ids, func(l Loaded) { g[l.TraceID] = l.from })
	}
	events := r.eventFactsOf(ids, g)
	if detail.Level == store.LevelEvents {
		events = r.eventsOf(ids, g)
		events.Body["query"] = client.AllOf(client.Terms(stream.TraceID, ids...), r.OutlineEvents())
	}
	if err := r.readSource(ctx, trace.MaxBytes, r.withoutContent(r.spansOf(ids, nil, g)), events); err != nil {
		return nil, err
	}
	var tiedSpans []string
	tied := g.idsWhere(func(d *documents) bool {
		ties := trace.TiedCopies(d.records)
		tiedSpans = append(tiedSpans, ties...)
		return len(ties) > 0
	})
	if len(tied) == 0 {
		return g, nil
	}
	whole := gathered{}
	err := r.readSource(ctx, trace.MaxBytes, r.picked(store.Attributes, tied, tiedSpans, whole)[0])
	for id, d := range whole {
		g.of(id).replace(d, false)
	}
	return g, err
}

// readPicked reads the picked spans in the traces' order, until they pass the limit.
func (r *Reader) readPicked(ctx context.Context, ids []string, detail store.Detail, g gathered) error {
	var picked []*trace.Record
	for _, id := range ids {
		if loaded := r.resolve(g.of(id)); loaded.Trace != nil {
			for _, span := range detail.Picked(loaded.Trace) {
				picked = append(picked, new(*span.Record))
			}
		}
	}
	const roomForCopies = 4 // so that one page mostly has them all
	for left, size := detail.Limit(), firstBulkyPage-roomForCopies; len(picked) > 0; {
		var traceIDs, spanIDs []string
		for _, record := range picked[:min(size, len(picked))] {
			traceIDs, spanIDs = append(traceIDs, record.TraceID), append(spanIDs, record.SpanID)
		}
		whole, limit := gathered{}, left
		if size == 1 && left == detail.Limit() { // so that any read gets somewhere
			limit = trace.MaxBytes
		}
		searches := r.picked(detail, slices.Compact(traceIDs), spanIDs, whole)
		searches[0].page = max(searches[0].page, min(len(spanIDs)+roomForCopies, maxSourcePage))
		err := r.readSource(ctx, limit, searches...)
		if errors.Is(err, store.ErrTooMuchToLoad) && size > 1 && left == detail.Limit() {
			size = (len(spanIDs) + 3) / 4
			continue
		}
		if errors.Is(err, store.ErrTooMuchToLoad) {
			break
		} else if err != nil {
			return err
		}
		var bytes int64
		for id, d := range whole {
			bytes += d.size()
			g.of(id).replace(d, true)
		}
		picked, left = picked[len(spanIDs):], left-bytes
		size = int(min(2*sourcePageBytes*int64(len(spanIDs))/(bytes+1)+1, maxIDs))
	}

	leftOut := map[[2]string]bool{}
	for _, record := range picked {
		leftOut[[2]string{record.TraceID, record.SpanID}] = true
	}
	for id, d := range g {
		for i := 0; i < len(d.records) && len(leftOut) > 0; i++ {
			if leftOut[[2]string{id, d.records[i].SpanID}] {
				d.records[i].ContentGap = trace.ContentTooLarge
			}
		}
	}
	return nil
}
