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
	for _, p := range slices.SortedFunc(slices.Values(s.parts), func(a, b *part) int { return a.span().From.Compare(b.span().From) }) {
		if len(within.Within(p.span())) == 0 {
			continue
		}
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
		b.SpanIDs, b.ParentIDs = s.spanAndParentIDs(rows)
	}
	all, costOf := make([]trace.Usage, len(rows)), s.costReader(l.Subject)
	b.Usage, b.Cost = make([]*trace.Usage, len(rows)), make([]trace.Cost, len(rows))
	for i, counted := range s.codes(s.column(usages(l.Subject)), rows) {
		if b.Cost[i] = costOf(rows[i]); counted == 1 {
			b.Usage[i] = &all[i]
		}
	}
	for _, count := range counts {
		c := s.column(ownColumn(l.Subject, count.name))
		for i, row := range rows {
			*count.in(&all[i], &b.Cost[i]) = c.Integer(row)
		}
	}
	return b
}

func textsOf[D dictionary](codes []uint32, values D) []string {
	texts := make([]string, len(codes))
	for i, code := range codes {
		texts[i] = values.At(code)
	}
	return texts
}

func (s *scan) spanAndParentIDs(rows []uint32) (ids, parents []string) {
	names, distances, strays := s.column(spanIDs), s.column(parentDistances), s.column(strayParents)
	ids, parents = make([]string, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		if ids[i], parents[i] = names.Text(row), strays.Text(row); distances.Integer(row) > 0 {
			parents[i] = names.Text(row - uint32(distances.Integer(row)))
		}
	}
	return ids, parents
}

// parentOf gives how many rows before a span the parent that it names is, or else that parent's id.
func parentOf(span *trace.Span) (distance int64, stray string) {
	if parent := span.Parent; parent != nil && parent.Record.SpanID == span.Record.ParentID {
		return int64(span.Index() - parent.Index()), ""
	}
	return 0, span.Record.ParentID
}
