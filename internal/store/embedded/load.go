package embedded

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/maypok86/otter/v2"

	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/store/rows"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// loaded is a trace whose large values are still deferred. Its Trace is nil while it has only logs, or if the rules leave it out.
type loaded struct {
	*trace.Trace
	row      traceRow
	contents chunk.Contents
	pieces   pieceReader
}

type origin struct {
	resource trace.Attributes
	scope    trace.Scope
	bytes    int
}

func newOriginCache() *otter.Cache[chunk.Origin, origin] {
	return otter.Must(&otter.Options[chunk.Origin, origin]{
		MaximumWeight: 16 << 20, Weigher: func(_ chunk.Origin, o origin) uint32 { return uint32(4*o.bytes + itemOverhead) },
	})
}

func (s *Store) originOf(t *transaction, number chunk.Origin) origin {
	o, cached := s.origins.GetIfPresent(number)
	if !cached {
		data := value[[]byte](t, "SELECT data FROM origins WHERE number = ?", number)
		var err error
		o.resource, o.scope, err = chunk.DecodeOrigin(data)
		if t.fail(err); t.err == nil {
			o.bytes = len(data)
			s.origins.Set(number, o)
		}
	}
	return o
}

// eachTrace visits traces in the order of their numbers, and holds one at a time.
func (s *Store) eachTrace(t *transaction, space string, found []traceRow, visit func(*loaded)) {
	byNumber := make(map[int64]traceRow, len(found))
	for _, row := range found {
		byNumber[row.number] = row
	}
	scores := newScoreReader(t, s.spaceRow(space).number, found)
	var current *loaded
	finish := func() {
		if current != nil && t.ok() {
			if s.resolve(t, space, current); t.err == nil && current.Trace != nil {
				scores.addTo(current.Trace)
				visit(current)
			}
		}
	}
	var number int64
	var data sql.RawBytes
	t.each("SELECT trace, data FROM chunks WHERE trace "+among+" ORDER BY trace, rowid", []any{list(numbersOf(found))}, []any{&number, &data}, func() {
		if current == nil || current.row.number != number {
			finish()
			row := byNumber[number]
			current = &loaded{row: row, pieces: pieceReader{tx: t, trace: number}, contents: chunk.Contents{TraceID: row.id, Records: make([]trace.Record, 0, row.spans)}}
		}
		t.fail(current.contents.Add(data, nil))
	})
	finish()
}

func (s *Store) resolve(t *transaction, space string, l *loaded) {
	c := &l.contents
	var from origin
	for i := range c.Records {
		if i == 0 || c.Origins[i] != c.Origins[i-1] {
			from = s.originOf(t, c.Origins[i])
		}
		c.Records[i].Resource, c.Records[i].Scope = from.resource, from.scope
	}
	if int64(len(c.Records)) > l.row.spans {
		tied := trace.TiedCopies(c.Records)
		for i := range c.Records {
			if slices.Contains(tied, c.Records[i].SpanID) {
				l.pieces.fill(stored(recordSlots(nil, &c.Records[i])))
			}
		}
	}
	l.Trace = s.config.Rules.Resolve(space, c.Records, c.Logs)

	// A dialect that has changed can want more of a value than was extracted from it.
	if missed := slices.DeleteFunc(slices.Clone(c.Deferred), func(d *trace.Deferred) bool { return !d.Missed || len(d.Where) == 0 }); len(missed) > 0 {
		for _, d := range missed {
			d.Value = l.pieces.value(d)
		}
		l.Trace = s.config.Rules.Resolve(space, c.Records, c.Logs)
	}
	if l.Trace != nil && l.row.cut {
		l.NoteMissingSpans(fmt.Sprintf("%d spans or %d MiB", s.config.MaxSpans, trace.MaxBytes>>20))
	}
}

// stored leaves out the values of which only extracts were kept.
func stored(slots []slot) []slot {
	return slices.DeleteFunc(slots, func(s slot) bool { return len(s.Where) == 0 })
}

// Traces implements store.Reader. A chunk is read whole, so every level is included.
func (s *Store) Traces(ctx context.Context, refs []trace.Ref, detail store.Detail) (map[trace.Ref]*trace.Trace, error) {
	traces := map[trace.Ref]*trace.Trace{}
	err := s.read(ctx, func(t *transaction) {
		filling := filling{Store: s, detail: detail, left: detail.Limit()}
		for id, ids := range trace.IDsBySpace(refs) {
			found := findNamed(t, s.spaceRow(id).number, ids)
			s.admit(t, found)
			s.eachTrace(t, id, found, func(l *loaded) {
				filling.fill(l)
				traces[l.Ref] = l.Trace
			})
		}
	})
	if err != nil {
		return nil, err
	}
	return traces, nil
}

// spanBytes is about what a span takes in memory without its large values.
const spanBytes = 2 << 10

// admit waits for the memory that the traces take.
func (s *Store) admit(t *transaction, found []traceRow) {
	var spans int64
	for _, row := range found {
		spans += row.spans
	}
	if len(found) > 1 && spans > 2*max(trace.MaxSpans, int64(s.config.MaxSpans)) {
		t.fail(store.ErrTooMuchToLoad)
	}
	t.fail(pressure.Spend(t.ctx, spans*spanBytes))
}

// filling loads the large values of picked spans, as far as they fit.
type filling struct {
	*Store
	detail store.Detail
	left   int64
}

func (f *filling) fill(l *loaded) {
	// contentPerByte is about the memory that a byte of content takes until its answer is written.
	const contentPerByte = 3
	defer l.NoteContentLeftOut()
	if len(l.contents.Deferred) == 0 {
		return
	}
	for _, span := range f.detail.Picked(l.Trace) {
		slots := slices.DeleteFunc(stored(spanSlots(nil, span)), func(s slot) bool {
			return f.detail.Keys != nil && !slices.Contains(f.detail.Keys, s.key) || f.detail.WithoutContent && (s.key == "" || f.dialects.ClassOf(s.key) == dialect.ClassContent)
		})
		var size int64
		for _, s := range slots {
			size += s.Size
		}
		if f.left -= size; f.left < 0 && size > 0 {
			span.Record.ContentGap = trace.ContentTooLarge
			continue
		}
		if l.pieces.tx.fail(pressure.Spend(l.pieces.tx.ctx, contentPerByte*size)); l.pieces.tx.ok() {
			l.pieces.fill(slots)
		}
	}
	for _, span := range l.Spans {
		for _, s := range spanSlots(nil, span) {
			s.set(nil)
		}
	}
}

// source is the rows.Source of one space.
type source struct {
	*Store
	space spaceRow
}

func (s source) Values(ctx context.Context, wanted rows.Wanted, test query.AttributeTest, visit func(traceID, spanID string, value any)) error {
	attribute := test.Of()
	return s.db.read(ctx, func(t *transaction) {
		s.eachTrace(t, s.space.id, findNamed(t, s.space.number, slices.Concat(wanted.Whole, wanted.Roots, wanted.Copied)), func(l *loaded) {
			for _, row := range query.Spans.Rows(l.Trace) {
				value := row.Attribute(attribute)
				if deferred, ok := value.(*trace.Deferred); ok {
					value = l.pieces.value(deferred)
				}
				if value != nil && t.ok() {
					visit(l.TraceID, row.Span.Record.SpanID, value)
				}
			}
		})
	})
}

func (s source) eachFilled(ctx context.Context, ids []string, detail store.Detail, visit func(*trace.Trace)) error {
	return s.db.read(pressure.WithoutBudget(ctx), func(t *transaction) {
		s.eachTrace(t, s.space.id, findNamed(t, s.space.number, ids), func(l *loaded) {
			if (&filling{s.Store, detail, detail.Limit()}).fill(l); t.ok() {
				visit(l.Trace)
			}
		})
	})
}
