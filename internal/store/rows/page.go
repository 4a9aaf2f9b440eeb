package rows

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// Row is a span or a trace that was found.
type Row struct {
	part    *part
	subject query.Subject
	row     uint32
}

// Found collects a page.
type Found = query.Collector[Row]

// Find offers the rows of a page that start within some time. It takes the most promising parts first, and leaves out the hopeless.
func (s *Snapshot) Find(ctx context.Context, source Source, subject query.Subject, page query.Page, within query.Ranges, into *Found) error {
	if page.Order.By == query.Start {
		within = within.Within(page.Rest())
	}
	prospects, err := prospectsOf(ctx, source, s.partsIn(within), subject, page)
	if err != nil {
		return err
	}
	slices.SortFunc(prospects, func(a, b prospect) int { return page.Order.Compare(positionAt(a.best), positionAt(b.best)) })
	search := pageSearch{subject: subject, page: page, within: within, into: into, portion: 2 * page.Limit}
	for len(prospects) > 0 && !into.ClosedTo(prospects[0].best, math.IsNaN(prospects[0].best)) {
		count := 1
		if search.findsFew(prospects[0].part) {
			count = min(len(prospects), runtime.GOMAXPROCS(0), maxPartsAtOnce)
			err = search.offerParts(ctx, source, prospects[:count])
		} else {
			scan := prospects[0].scan(ctx, source)
			search.offerPart(scan, prospects[0].zones)
			err = scan.done()
		}
		if err != nil {
			return err
		} else if prospects = prospects[count:]; page.Limit > 0 {
			into.Hits()
		}
	}
	return nil
}

// maxPartsAtOnce is how many requests of one page or aggregate the Source gets side by side.
const maxPartsAtOnce = 4

// prospect is a part, with a value that none of its matching rows comes before.
type prospect struct {
	*part
	best  float64
	zones []float64 // the same for each zone, or nil
}

func prospectsOf(ctx context.Context, source Source, parts []*part, subject query.Subject, page query.Page) ([]prospect, error) {
	prospects, by := make([]prospect, len(parts)), page.Order.By
	for i, p := range parts {
		if prospects[i] = (prospect{part: p, best: better(page.Order, math.Inf(-1), math.Inf(1))}); by == query.Start {
			prospects[i].best = better(page.Order, float64(p.From), float64(p.To-1))
		}
	}
	if page.Limit > 0 && (by == query.Start || by.Detail() != "") { // no extremes are worth reading, and few parts may be
		return prospects, nil
	}
	err := scanEach(ctx, source, parts, func(i int, s *scan) {
		if p := &prospects[i]; s.excludes(subject, page.Filter) {
			p.part = nil
		} else if page.Limit > 0 {
			p.best, p.zones = math.NaN(), s.bests(subject, page.Order, page.Filter)
			for _, best := range p.zones {
				p.best = better(page.Order, p.best, best)
			}
		}
	})
	return slices.DeleteFunc(prospects, func(p prospect) bool { return p.part == nil }), err
}

// pageSearch is one call of Find.
type pageSearch struct {
	subject query.Subject
	page    query.Page
	within  query.Ranges
	into    *Found
	portion int // how many rows a slow test gets next; 0 for all
	tested  int
}

// findsFew reports whether the page is not full, and a slow test is likely to need all of the next part.
func (f *pageSearch) findsFew(next *part) bool {
	return f.tested > 0 && f.portion > next.size(f.subject) && len(f.into.Hits()) < f.page.Limit
}

// offerParts searches parts side by side, each for a page of its own.
func (f *pageSearch) offerParts(ctx context.Context, source Source, some []prospect) error {
	parts, searches := make([]*part, len(some)), slices.Repeat([]pageSearch{*f}, len(some))
	for i, p := range some {
		parts[i], searches[i].into = p.part, query.NewCollector[Row](f.page)
	}
	err := scanEach(ctx, source, parts, func(i int, s *scan) { searches[i].offerPart(s, some[i].zones) })
	before := f.tested
	for _, search := range searches {
		for _, hit := range search.into.Hits() {
			f.into.Offer(hit)
		}
		f.tested += search.tested - before
	}
	f.sizePortion(len(f.into.Hits()))
	return err
}

func (f *pageSearch) offerPart(s *scan, bests []float64) {
	subject, page, into := f.subject, f.page, f.into
	if s.excludes(subject, page.Filter) {
		return
	}
	tests, isAll := page.Filter.(query.All)
	if !isAll {
		tests = query.All{page.Filter}
	}
	quick, slow := s.quickFirst(tests)
	admitted := func(value float64) bool { return into.Admits(value, math.IsNaN(value)) }
	rows := s.withinZones(subject, f.within, func(zone uint32) bool { return bests == nil || !into.ClosedTo(bests[zone], math.IsNaN(bests[zone])) })
	if least, greatest := into.Open(); !math.IsInf(least, -1) || !math.IsInf(greatest, 1) { // then few rows are worth testing
		if rows = s.between(subject, page.Order.By, rows, least, greatest); page.Filter != nil {
			values := s.numbers(subject, page.Order.By, rows)
			rows = s.keep(rows, func(i int) bool { return admitted(values[i]) })
		}
	}
	rows = s.matching(subject, query.All(quick), rows)
	if len(slow) == 0 {
		s.offer(subject, page.Order, rows, into)
		return
	}
	values := s.numbers(subject, page.Order.By, rows)
	// Loading traces is slow, so the best rows are tried first, a few more each time.
	type candidate struct {
		row   uint32
		value float64
	}
	var candidates []candidate
	for i, value := range values {
		if admitted(value) {
			candidates = append(candidates, candidate{rows[i], value})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return page.Order.Compare(positionAt(a.value), positionAt(b.value)) })
	for len(candidates) > 0 && admitted(candidates[0].value) && s.err == nil {
		next := make([]uint32, min(cmp.Or(f.portion, len(candidates)), len(candidates)))
		for i := range next {
			next[i] = candidates[i].row
		}
		slices.Sort(next)
		s.offer(subject, page.Order, s.matching(subject, query.All(slow), next), into)
		candidates, f.tested = candidates[len(next):], f.tested+len(next)
		f.sizePortion(len(into.Hits()))
	}
}

// sizePortion aims a little past a full page, at the rate of hits so far.
func (f *pageSearch) sizePortion(hits int) {
	limit := f.page.Limit
	if limit == 0 {
		return
	}
	f.portion = 8 * max(f.tested, limit)
	if hits > 0 && hits < limit {
		f.portion = min(f.portion, f.tested*(limit-hits)/hits*3/2+limit)
	}
}

// between drops most rows of a full page's segments in one quick pass. It keeps those without a value.
func (s *scan) between(subject query.Subject, by query.Number, rows []uint32, least, greatest float64) []uint32 {
	kept := rows[:0]
	for i, value := range s.numbers(subject, by, rows) {
		if value < least || value > greatest {
			continue
		}
		kept = append(kept, rows[i])
	}
	return kept
}

func positionAt(value float64) query.Position {
	if math.IsNaN(value) {
		return query.Position{Null: true}
	}
	return query.Position{Value: value}
}

func (s *scan) offer(subject query.Subject, order query.Order, rows []uint32, into *Found) {
	if len(rows) == 0 {
		return
	}
	values, traces := s.numbers(subject, order.By, rows), s.tracesOf(subject, rows)
	var names, spans *column.Column
	for i := range rows {
		if order.Descending { // rows are mostly in order of start
			i = len(rows) - 1 - i
		}
		if !into.Admits(values[i], math.IsNaN(values[i])) {
			continue
		}
		if names == nil {
			if names = s.column(traceIDs); subject == query.Spans {
				spans = s.column(spanIDs)
			}
		}
		position := positionAt(values[i])
		if position.TraceID = names.Text(traces[i]); spans != nil {
			position.SpanID = spans.Text(rows[i])
		}
		into.Offer(query.Hit[Row]{Position: position, Item: Row{s.part, subject, rows[i]}})
	}
}

// Field gives a field that needs no detail.
func (r Row) Field(field query.Field) (string, error) {
	read := r.part.read()
	text := read.text(r.subject, field, r.row)
	return text, read.err
}

func (r *reading) text(subject query.Subject, field query.Field, row uint32) string {
	if subject == query.Spans && !subject.Owns(field) {
		subject, row = query.Traces, uint32(r.column(tracesOfSpans).Integer(row))
	}
	return r.column(fieldColumn(subject, field)).Text(row)
}
