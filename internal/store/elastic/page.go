package elastic

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// FindTraces implements store.Reader.
func (s *Store) FindTraces(ctx context.Context, page query.Page) ([]query.Hit[trace.Summary], error) {
	return find(ctx, s, query.Traces, page, func(row query.Row) trace.Summary { return row.Trace.Summary })
}

// FindSpans implements store.Reader.
func (s *Store) FindSpans(ctx context.Context, page query.Page) ([]query.Position, error) {
	hits, err := find(ctx, s, query.Spans, page, noItem)
	positions := make([]query.Position, len(hits))
	for i, hit := range hits {
		positions[i] = hit.Position
	}
	return positions, err
}

func noItem(query.Row) struct{} { return struct{}{} }

// title is needed like a field, though no filter reads it.
const title query.Field = "title"

var ownersIn = map[query.Part][]query.Field{
	query.WholeSummary:      {query.Service, query.Conversation, title, query.Agent, query.User},
	query.ConversationAlone: {query.Conversation},
}

func find[T any](ctx context.Context, s *Store, subject query.Subject, page query.Page, item func(query.Row) T) ([]query.Hit[T], error) {
	needs := query.NeedsOf(page.Filter)
	v, err := s.view(page.Space, needs.Attributes...)
	if err != nil {
		return nil, err
	}
	if subject == query.Traces {
		needs.Fields = query.With(needs.Fields, ownersIn[page.Reads]...)
	}
	scanner, err := v.newScanner(ctx, page.Filter, depthFor(needs))
	if err != nil {
		return nil, err
	}
	collector := query.NewCollector(page, item)
	p := pager{scanner: scanner, subject: subject, page: page}
	p.offer = func(t *trace.Trace) {
		for row := range subject.Rows(t) {
			collector.Offer(row)
		}
	}
	p.last = func() (query.Position, bool) {
		if hits := collector.Hits(); len(hits) == page.Limit {
			return hits[page.Limit-1].Position, true
		}
		return query.Position{}, false
	}

	switch {
	case page.Limit > 0 && page.Order.By == query.Start:
		err = p.fill(ctx)
	case page.Limit > 0 && scanner.only == nil:
		err = p.rank(ctx)
	default:
		err = scanner.scan(ctx, scanner.uncounted(page.Range), p.offer)
	}
	if err != nil {
		return nil, err
	}
	return collector.Hits(), nil
}

// pager offers the traces that can have rows on a page.
type pager struct {
	*scanner
	subject query.Subject
	page    query.Page
	offer   func(*trace.Trace)
	last    func() (position query.Position, full bool) // of the last row on the page
}

// spansPerRow is a guess that lets one stretch fill most pages.
var spansPerRow = map[query.Subject]int{query.Traces: 40, query.Spans: 4}

// fill takes the rows in order of start, with work that follows the page and not the range.
func (p *pager) fill(ctx context.Context) error {
	w := p.walk(p.window(), p.page.Order.Descending)
	batch := p.page.Limit + p.page.Limit/16 + 1 // some roots are copies
	if p.subject == query.Traces && len(p.witnesses) == 0 && !w.done() {
		if err := p.startFromRoots(ctx, w, batch); err != nil {
			return err
		}
	}
	for spans := min(p.page.Limit*spansPerRow[p.subject]+100, maxRows); !w.done() && !p.closedTo(w.nextStart()); spans = maxRows {
		candidates, err := w.next(ctx, spans)
		if err != nil {
			return err
		}
		slices.SortFunc(candidates, func(a, b candidate) int { return p.order(p.bestStart(a), p.bestStart(b)) })
		for len(candidates) > 0 && !p.closedTo(p.bestStart(candidates[0])) {
			size := min(batch, len(candidates))
			if err := p.loadAll(ctx, candidates[:size], p.depth, p.offer); err != nil {
				return err
			}
			candidates, batch = candidates[size:], min(batch*4, maxIDs)
		}
	}
	return nil
}

// startFromRoots fills most pages of traces by itself.
func (p *pager) startFromRoots(ctx context.Context, w *walk, roots int) error {
	var candidates []candidate
	var group errgroup.Group
	group.Go(fault.Contained(func() (err error) {
		candidates, err = w.pastRoots(ctx, roots)
		return err
	}))
	_, err := p.spans(ctx) // meanwhile, since loading needs it
	if err = cmp.Or(group.Wait(), err); err != nil {
		return err
	}
	return p.loadAll(ctx, candidates, p.depth, p.offer)
}

// window is the range, less what lies before the cursor.
func (p *pager) window() query.Range {
	window := p.page.Range
	if p.page.After == nil {
		return window
	}
	after := time.UnixMilli(int64(p.page.After.Value))
	if end := after.Add(time.Millisecond); p.page.Order.Descending && end.Before(window.To) {
		window.To = end
	} else if !p.page.Order.Descending && after.After(window.From) {
		window.From = after
	}
	return window
}

// bestStart is the start nearest to the page's head that a row of the candidate can have.
func (p *pager) bestStart(c candidate) int64 {
	switch {
	case !p.page.Order.Descending:
		return c.first
	case p.subject == query.Traces:
		return c.root
	default:
		return c.last
	}
}

func (p *pager) order(a, b int64) int {
	if p.page.Order.Descending {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// closedTo reports whether the page is full of rows that come before any with this start.
func (p *pager) closedTo(start int64) bool {
	last, full := p.last()
	return full && p.order(int64(last.Value), start) < 0
}
