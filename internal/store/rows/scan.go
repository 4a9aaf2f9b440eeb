package rows

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// scan is one request's work on one part.
type scan struct {
	reading
	*scratch
	ctx    context.Context
	source Source
	origin origin
	hits   map[query.Filter]textHits
	spent  bool // by an earlier try
}

func (p *part) scan(ctx context.Context, source Source) *scan {
	p.lastUsed.Store(time.Now().UnixNano())
	return p.scanUnused(ctx, source)
}

// scanUnused is for upkeep, which is no reason to keep a segment.
func (p *part) scanUnused(ctx context.Context, source Source) *scan {
	return &scan{reading: reading{part: p, err: ctx.Err()}, scratch: scratches.Get().(*scratch), ctx: ctx, source: source}
}

// scanEach visits parts on all processors, each with its place in the list.
func scanEach(ctx context.Context, source Source, parts []*part, visit func(place int, s *scan)) error {
	return scanAtOnce(ctx, source, parts, runtime.GOMAXPROCS(0), visit)
}

func scanAtOnce(ctx context.Context, source Source, parts []*part, atOnce int, visit func(place int, s *scan)) error {
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(atOnce, len(parts)) {
		group.Go(fault.Contained(func() (err error) {
			for place := int(taken.Add(1)) - 1; place < len(parts) && err == nil; place = int(taken.Add(1)) - 1 {
				err = parts[place].scanInTurn(ctx, source, func(s *scan) { visit(place, s) })
			}
			return err
		}))
	}
	return group.Wait()
}

// mustWait ends a scan that needs so many bytes before it is its request's turn.
type mustWait int64

func (mustWait) Error() string { return "a scan must wait for memory" }

// spend reports whether the scan may go on and take some memory. A visit calls it once, before it has any effect.
func (s *scan) spend(bytes int) bool {
	if s.err == nil && !s.spent && !pressure.TrySpend(s.ctx, int64(bytes)) {
		s.err = mustWait(bytes)
	}
	return s.err == nil
}

// scanInTurn waits between two tries, since scans that waited would each hold their scratch.
func (p *part) scanInTurn(ctx context.Context, source Source, visit func(*scan)) error {
	try := func(spent bool) error {
		s := p.scan(ctx, source)
		s.spent = spent
		visit(s)
		return s.done()
	}
	err := try(false)
	if bytes, waits := errors.AsType[mustWait](err); waits {
		if err = pressure.Spend(ctx, int64(bytes)); err == nil {
			err = try(true)
		}
	}
	return err
}

// done ends the life of all lists that the scan gave.
func (s *scan) done() error {
	s.rowLists.used, s.numberLists.used, s.integerLists.used, s.standingLists.used = 0, 0, 0, 0
	scratches.Put(s.scratch)
	return s.err
}

func (s *scan) list(length int) []uint32 { return s.rowLists.take(length) }

// allRows includes the dead, which an older snapshot still sees.
func (s *scan) allRows(subject query.Subject) []uint32 {
	return run{0, uint32(s.size(subject))}.appendTo(s.list(s.size(subject))[:0])
}

// within lists the live rows that start in one of some ascending ranges.
func (s *scan) within(subject query.Subject, ranges []query.Range) []uint32 {
	return s.withinZones(subject, ranges, func(uint32) bool { return true })
}

// withinZones is within for some of the zones. Rows are mostly in order of start, so few zones lie across an end of a range.
func (s *scan) withinZones(subject query.Subject, ranges []query.Range, wanted func(zone uint32) bool) []uint32 {
	rows, bounds := s.list(s.size(subject))[:0], newBounds(query.Union(ranges...).Within(s.span()))
	var firsts, lasts []float64
	whole := bounds.covers(float64(s.From), float64(s.To-1))
	if !whole {
		firsts, lasts = s.bests(subject, query.Order{By: query.Start}, nil), s.bests(subject, query.Order{By: query.Start, Descending: true}, nil)
	}
	for zone, live := range byZone(s.runs(subject)) {
		if !wanted(zone) || !whole && !bounds.overlaps(firsts[zone], lasts[zone]) {
			continue
		}
		kept := len(rows)
		if rows = live.appendTo(rows); whole || bounds.covers(firsts[zone], lasts[zone]) {
			continue
		}
		for i, start := range s.numbers(subject, query.Start, rows[kept:]) {
			if _, inside := bounds.find(start); inside {
				rows[kept], kept = live.first+uint32(i), kept+1
			}
		}
		rows = rows[:kept]
	}
	return rows
}

// bounds finds the range that holds a time, quickly if that is the same as last time.
type bounds struct {
	from, to []float64
	last     int
}

func newBounds(ranges []query.Range) *bounds {
	b := new(bounds)
	for _, r := range ranges {
		b.from, b.to = append(b.from, float64(r.From.UnixMilli())), append(b.to, float64(r.To.UnixMilli()))
	}
	return b
}

func (b *bounds) find(millis float64) (int, bool) {
	if b.last < len(b.from) && b.from[b.last] <= millis && millis < b.to[b.last] {
		return b.last, true
	}
	return b.search(millis)
}

// covers reports whether one range holds both times.
func (b *bounds) covers(first, last float64) bool {
	place, inside := b.find(first)
	return inside && last < b.to[place]
}

// coversInOneStep is covers for times that also share their step, unless that is 0.
func (b *bounds) coversInOneStep(first, last, step int64) bool {
	return b.covers(float64(first), float64(last)) && (step == 0 || first/step == last/step)
}

// overlaps reports whether a range holds any time from the first to the last.
func (b *bounds) overlaps(first, last float64) bool {
	place, inside := b.find(first)
	return inside || place < len(b.from) && b.from[place] <= last
}

func (b *bounds) search(millis float64) (int, bool) {
	b.last, _ = slices.BinarySearch(b.to, millis+1)
	return b.last, b.last < len(b.from) && b.from[b.last] <= millis
}

func (s *scan) values(c *column.Column, rows []uint32) []float64 {
	return c.Values(rows, s.numberLists.take(len(rows)))
}

func (s *scan) codes(c *column.Column, rows []uint32) []uint32 {
	return c.Codes(rows, s.list(len(rows)))
}

// tracesOf gives the trace of each row.
func (s *scan) tracesOf(subject query.Subject, rows []uint32) []uint32 {
	if subject == query.Traces {
		return rows
	}
	return s.codes(s.column(tracesOfSpans), rows)
}

// dictionary turns codes into texts. Code 0 is the empty text, and others may be too.
type dictionary interface {
	Len() int
	At(code uint32) string
}

type textList []string

func (l textList) Len() int              { return len(l) }
func (l textList) At(code uint32) string { return l[code] }

// fieldColumn gives the column that holds a field for the subject, and whether its rows are the traces of spans.
func (s *scan) fieldColumn(subject query.Subject, field query.Field) (c *column.Column, viaTrace bool) {
	if subject == query.Spans && !subject.Owns(field) {
		return s.column(fieldColumn(query.Traces, field)), true
	}
	return s.detailed(fieldColumn(subject, field), field.Detail()), false
}

// field gives a code for each row.
func (s *scan) field(subject query.Subject, field query.Field, rows []uint32) ([]uint32, *column.Dictionary) {
	c, viaTrace := s.fieldColumn(subject, field)
	if viaTrace {
		rows = s.tracesOf(subject, rows)
	}
	return s.codes(c, rows), &c.Dictionary
}

// keep lists the rows at whose place in the list a test holds.
func (s *scan) keep(rows []uint32, holds func(i int) bool) []uint32 {
	kept := s.list(len(rows))[:0]
	for i, row := range rows {
		if holds(i) {
			kept = append(kept, row)
		}
	}
	return kept
}

// except gives the rows that are not among some of them.
func (s *scan) except(rows, some []uint32) []uint32 {
	kept, n, next := s.list(len(rows)), 0, 0
	for i, row := range rows {
		if next == len(some) {
			n += copy(kept[n:], rows[i:])
			break
		}
		found := 0
		if some[next] == row { // which compiles to no branch
			found = 1
		}
		kept[n], n, next = row, n+1-found, next+found
	}
	return kept[:n]
}
