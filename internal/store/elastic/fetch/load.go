// Package fetch reads whole traces, as narrow rows or from _source, and resolves them. It also finds the
// traces in which a filter may match. No counting rule is repeated here.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
)

// Settings are what all readers share.
type Settings struct {
	Rules    trace.Rules
	MaxSpans int // of one trace

	rowCap atomic.Int64 // as last found; 0 for the usual one
	// unsequenced is set once an index has refused to sort by _seq_no.
	unsequenced atomic.Bool

	unread struct {
		sync.Once
		fields []string
	}
}

// Reader reads one space for one piece of work.
type Reader struct {
	*Settings
	*stream.Space
	// Also, unless nil, chooses the attributes to read besides those that figures depend on.
	Also func(key string) bool
	// Lagged is set once a copy of a shard has given fewer spans than another had counted.
	Lagged atomic.Bool

	scoring    once[scoring]
	unfollowed once[client.Object] // nil if no log record is
	details    sync.Map            // of *once[bool], by query.Detail
}

func (r *Reader) unreadContent() []string {
	r.unread.Do(func() { r.unread.fields = stream.FieldsOf(r.Dialects.UnreadContent()...) })
	return r.unread.fields
}

// Loaded is a trace with what it was resolved from.
type Loaded struct {
	*trace.Trace
	Records []trace.Record
	Logs    []trace.Log

	from *documents
}

// maxIDs bounds the trace ids in one request.
const maxIDs = 10_000

// Load visits the traces that exist, whenever their spans started.
func (r *Reader) Load(ctx context.Context, ids []string, detail store.Detail, visit func(Loaded)) error {
	if len(ids) > 0 {
		go r.findScoring(ctx) //nolint:errcheck // meanwhile; whoever needs the answer gets the error
	}
	for chunk := range slices.Chunk(ids, maxIDs) {
		var err error
		if detail.Level == store.LevelFigures {
			err = r.loadRows(ctx, chunk, visit)
		} else {
			err = r.loadSource(ctx, chunk, detail, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) loadRows(ctx context.Context, ids []string, visit func(Loaded)) error {
	var rows *rowReader
	var sizes stream.Counts
	if err := together(ctx, func(ctx context.Context) (err error) {
		rows, err = r.newRowReader(ctx)
		return err
	}, func(ctx context.Context) (err error) {
		if ids, err = r.maybeOfAgents(ctx, ids); err != nil {
			return err
		}
		sizes, err = r.CountAmong(ctx, ids, nil)
		return err
	}); err != nil {
		return err
	}
	for group, spans := range sizes.Groups(rows.pageSize()) {
		g := gathered{}
		if err := rows.readTraces(ctx, group, spans, g); err != nil {
			return err
		}
		if err := r.finishRows(ctx, rows, g, visit); err != nil {
			return err
		}
	}
	return nil
}

// LoadWindow visits, with their figures, the traces that have a span in the window.
func (r *Reader) LoadWindow(ctx context.Context, window query.Range, visit func(Loaded)) error {
	rows, err := r.newRowReader(ctx)
	if err != nil || rows.mapping.Empty() {
		return err
	}
	if r.Rules.AgentTracesOnly {
		found := stream.Counts{}
		if err := r.ListTraces(ctx, r.Traces, client.AllOf(client.During(window), r.maybeAI(rows.mapping)), found); err != nil {
			return err
		}
		return r.Load(ctx, found.IDs(), store.Figures, visit)
	}
	g := gathered{}
	if err := rows.read(ctx, client.During(window), uncounted, g, nil); err != nil {
		return err
	}
	reaching, err := r.CountAmong(ctx, slices.Collect(maps.Keys(g)), client.NoneOf(client.During(window)))
	if err != nil {
		return err
	}
	for id := range reaching {
		delete(g, id)
	}
	if err := r.finishRows(ctx, rows, g, visit); err != nil {
		return err
	}
	return r.Load(ctx, reaching.IDs(), store.Figures, visit)
}

// finishRows reads from _source what rows cannot tell, and resolves the traces.
func (r *Reader) finishRows(ctx context.Context, rows *rowReader, g gathered, visit func(Loaded)) error {
	var tied, lossy []string
	plain := func(yield func(string) bool) {
		for _, id := range g.inOrderOfStart() {
			if d := rows.unpack(g[id]); len(trace.TiedCopies(d.records)) > 0 {
				tied = append(tied, id)
				delete(g, id)
			} else if d.lossy {
				lossy = append(lossy, id)
				delete(g, id)
			} else if !yield(id) {
				return
			}
		}
	}
	if err := r.resolveFigures(ctx, g, plain, visit); err != nil {
		return err
	}
	for _, again := range []struct{ ids, fields []string }{{tied, nil}, {lossy, rows.sourceFields()}} {
		err := r.inPortions(again.ids, func(ids []string) error {
			g := gathered{}
			if err := r.readSource(pressure.WithoutBudget(ctx), limitFor(ids), r.spansOf(ids, again.fields, g)); err != nil {
				return err
			} else if err := r.dropTruncated(ctx, g); err != nil {
				return err
			}
			return r.resolveFigures(ctx, g, slices.Values(g.inOrderOfStart()), visit)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// resolveFigures reads the events of the traces whose figures or scores can depend on them.
func (r *Reader) resolveFigures(ctx context.Context, g gathered, ids iter.Seq[string], visit func(Loaded)) error {
	scoring, err := r.findScoring(ctx)
	if err != nil {
		return err
	}
	var needy []string
	var waiting []Loaded
	take := func(id string, loaded Loaded) {
		if delete(g, id); scoring.byResponse || scoring.byLink {
			waiting = append(waiting, loaded)
		} else {
			visit(loaded)
		}
	}
	for id := range ids {
		if scoring.inEvents {
			needy = append(needy, id)
		} else if loaded := r.resolve(g[id]); loaded.Trace == nil {
			continue
		} else if slices.ContainsFunc(loaded.Spans, func(span *trace.Span) bool { return span.Traits&trace.NeedsEvents != 0 }) {
			needy = append(needy, id)
		} else {
			take(id, loaded)
		}
	}
	for some := range slices.Chunk(needy, maxIDs) {
		if err := r.readSource(pressure.WithoutBudget(ctx), trace.MaxBytes, r.eventFactsOf(some, g)); err != nil {
			return err
		}
		for _, id := range some {
			if loaded := r.resolve(g[id]); loaded.Trace != nil {
				take(id, loaded)
			}
		}
	}
	return r.visitScored(ctx, waiting, visit)
}

func (r *Reader) resolve(d *documents) Loaded {
	records := earliestSpans(d.records, r.MaxSpans)
	attachEvents(records, d.events)
	t := r.Rules.Resolve(r.ID, records, d.logs)
	if t != nil {
		if t.Warnings = append(t.Warnings, d.warnings...); d.cut || len(records) < len(d.records) {
			t.NoteMissingSpans(fmt.Sprintf("%d spans", r.MaxSpans))
		}
	}
	return Loaded{t, records, d.logs, d}
}

// portionBytes bounds what is in memory while many traces are gone through.
const portionBytes = 24 << 20

func limitFor(ids []string) int64 {
	if len(ids) == 1 {
		return trace.MaxBytes
	}
	return portionBytes
}

// inPortions loads any number of traces from _source, and fewer at a time if they are too much.
func (r *Reader) inPortions(ids []string, load func(ids []string) error) error {
	for size := 200; len(ids) > 0; {
		portion := ids[:min(size, len(ids))]
		if err := load(portion); errors.Is(err, store.ErrTooMuchToLoad) && len(portion) > 1 {
			size = (len(portion) + 3) / 4
		} else if ids = ids[len(portion):]; err != nil {
			return err
		}
	}
	return nil
}

func together(ctx context.Context, jobs ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, job := range jobs {
		group.Go(fault.Contained(func() error { return job(ctx) }))
	}
	return group.Wait()
}
