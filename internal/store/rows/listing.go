package rows

import (
	"context"
	"slices"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// Lister passes on the blocks of one listing.
type Lister struct {
	query.Listing
	Visit func(*query.Block) error

	visited bool
}

// Begin fails if rows were passed on already, which a second attempt would repeat.
func (l *Lister) Begin() error {
	if l.visited {
		return fault.New(fault.Unavailable, "the rows had to be derived anew midway; ask again")
	}
	return nil
}

// blockRows bounds a block's memory.
const blockRows = 8192

// List passes on the rows that start within some time.
func (s *Snapshot) List(ctx context.Context, source Source, l *Lister, within query.Ranges) error {
	for _, p := range slices.SortedFunc(slices.Values(s.partsIn(within)), func(a, b *part) int { return a.span().From.Compare(b.span().From) }) {
		scan := p.scan(ctx, source)
		for rows := range slices.Chunk(scan.matching(l.Subject, l.Filter, scan.within(l.Subject, within)), blockRows) {
			if block := scan.block(&l.Listing, rows); scan.err == nil {
				l.visited, scan.err = true, l.Visit(block)
			}
		}
		if err := scan.done(); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) block(l *query.Listing, rows []uint32) *query.Block {
	b := &query.Block{Rows: len(rows)}
	for _, field := range l.Fields {
		b.Fields = append(b.Fields, textsOf(s.field(l.Subject, field, rows)))
	}
	for _, attribute := range l.Attributes {
		b.Attributes = append(b.Attributes, textsOf(s.attribute(l.Subject, attribute, rows)))
	}
	for _, number := range l.Numbers {
		b.Numbers = append(b.Numbers, s.numbers(l.Subject, number, rows))
	}
	if l.Subject == query.Spans {
		ids, parentID := s.column(spanIDs), s.parentReader()
		b.SpanIDs, b.ParentIDs = make([]string, len(rows)), make([]string, len(rows))
		for i, row := range rows {
			b.SpanIDs[i], b.ParentIDs[i] = ids.Text(row), parentID(row)
		}
	}
	b.Usage, b.Cost = s.figures(l.Subject, rows)
	return b
}

// figures gives the counted usage of each row, or nil, and its cost.
func (r *reading) figures(subject query.Subject, rows []uint32) ([]*trace.Usage, []trace.Cost) {
	all, counted, costOf := make([]trace.Usage, len(rows)), r.column(usages(subject)), r.costReader(subject)
	usage, cost := make([]*trace.Usage, len(rows)), make([]trace.Cost, len(rows))
	for i, row := range rows {
		if cost[i] = costOf(row); counted.Integer(row) == 1 {
			usage[i] = &all[i]
		}
	}
	for _, count := range counts {
		c := r.column(ownColumn(subject, count.name))
		for i, row := range rows {
			*count.in(&all[i], &cost[i]) = c.Integer(row)
		}
	}
	return usage, cost
}

func textsOf[D dictionary](codes []uint32, values D) []string {
	texts := make([]string, len(codes))
	for i, code := range codes {
		texts[i] = values.At(code)
	}
	return texts
}

// parentReader gives the function that reads the id of a span's parent.
func (r *reading) parentReader() func(row uint32) string {
	ids, distances, strays := r.column(spanIDs), r.column(parentDistances), r.column(strayParents)
	return func(row uint32) string {
		if distance := distances.Integer(row); distance > 0 {
			return ids.Text(row - uint32(distance))
		}
		return strays.Text(row)
	}
}

// parentOf gives how many rows before a span the parent that it names is, or else that parent's id.
func parentOf(span *trace.Span) (distance int64, stray string) {
	if parent := span.Parent; parent != nil && parent.Record.SpanID == span.Record.ParentID {
		return int64(span.Index() - parent.Index()), ""
	}
	return 0, span.Record.ParentID
}
