package embedded

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/store/embedded/pieces"
	"spangraph/internal/trace"
)

// maxContentBytes bounds the distinct large values of one trace.
const maxContentBytes = 4 << 30

// tracesAtOnce bounds the memory that a commit of very many takes.
const tracesAtOnce = 4096

// commit is one transaction that stores some writes.
type commit struct {
	*Store
	tx      *transaction
	gains   []*gain // those not yet written
	written []*gain // without what was only needed for that
	scored  []trace.Ref
	byRef   map[trace.Ref]*gain
	spaces  map[string]*spaceRow
	origins map[[sha256.Size]byte]chunk.Origin
}

// gain is what one trace gains in a commit.
type gain struct {
	traceRow
	held    *holdings
	space   *spaceRow
	before  traceRow
	isNews  bool
	items   []byte
	origins []chunk.Origin
}

// commit stores the writes, and lets also take part in the transaction unless it is nil.
func (s *Store) commit(group []*write, also func(*commit)) error {
	var size int64
	for _, w := range group {
		size += w.size
	}
	if err := s.folder.checkRoom(size, s.config.MinFreeBytes); err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	c := &commit{Store: s, byRef: map[trace.Ref]*gain{}, spaces: map[string]*spaceRow{}, origins: map[[sha256.Size]byte]chunk.Origin{}}
	err := s.db.write(context.Background(), func(t *transaction) {
		c.tx = t
		for _, w := range group {
			c.take(w)
		}
		c.keep()
		for _, w := range group {
			for i := range w.scores {
				c.takeScore(&w.scores[i])
			}
		}
		if also != nil {
			also(c)
		}
		for _, row := range c.spaces {
			row.save(t)
		}
	})
	if err == nil {
		c.announce()
	}
	return err
}

func (c *commit) spaceNamed(id string) *spaceRow {
	if c.spaces[id] == nil {
		c.spaces[id] = ensureSpace(c.tx, id)
	}
	return c.spaces[id]
}

func (c *commit) gainOf(ref trace.Ref) *gain {
	if g := c.byRef[ref]; g != nil {
		return g
	}
	g := &gain{space: c.spaceNamed(ref.Space), held: newHoldings()}
	if g.traceRow = findTrace(c.tx, g.space.number, ref.TraceID); g.number != 0 {
		g.held = c.takeHoldings(c.tx, g.number)
	}
	g.before, c.byRef[ref], c.gains = g.traceRow, g, append(c.gains, g)
	return g
}

// take adds a write's items, but for those that the store has already and those past a limit, and fills in its receipt.
func (c *commit) take(w *write) {
	// A prompt can hold one message twice, so a log is new once its batch has it more often than the store.
	type repeat struct {
		ref   trace.Ref
		batch int
		hash  itemHash
	}
	w.receipt = store.Receipt{}
	repeats := map[repeat]int{}
	for i := 0; i < len(w.items) && c.tx.ok(); i++ {
		offered := &w.items[i]
		if len(c.gains) >= tracesAtOnce && c.byRef[offered.ref] == nil {
			c.keep()
		}
		g := c.gainOf(offered.ref)
		isNewSpan := offered.record != nil && !g.held.spans[offered.record.SpanID]
		if isNewSpan && len(g.held.spans) >= c.config.MaxSpans && !w.migrated {
			w.reject(g, offered, fmt.Sprintf("%d spans", c.config.MaxSpans))
			continue
		}
		aged := c.gapAt(offered.time())
		gap := aged
		if gap == "" && !w.migrated && (g.held.size > trace.MaxBytes/2 || g.held.pool.Bytes() > maxContentBytes) {
			gap = trace.ContentTooLarge
		}
		data := c.encode(g, offered, gap)
		key, times := repeat{offered.ref, offered.batch, hashItem(data)}, 1
		if offered.log != nil {
			repeats[key]++
			times = repeats[key]
		}
		switch {
		case w.migrated:
		case g.held.items[key.hash] >= times:
			continue
		case g.held.size+int64(len(data)) > trace.MaxBytes:
			w.reject(g, offered, fmt.Sprintf("%d MiB without content", trace.MaxBytes>>20))
			continue
		}
		c.add(g, offered, data)
		g.bare = g.bare && aged != ""
	}
}

func (w *write) reject(g *gain, offered *item, limit string) {
	w.receipt.Reason = cmp.Or(w.receipt.Reason, fmt.Sprintf("trace %s is at the limit of %s in one trace", offered.ref.TraceID, limit))
	if offered.record != nil {
		w.receipt.RejectedSpans, g.cut = w.receipt.RejectedSpans+1, true
	} else {
		w.receipt.RejectedLogs++
	}
}

// encode puts the item's large values into the pool. With a gap, it leaves content out.
func (c *commit) encode(g *gain, offered *item, gap trace.ContentGap) (data []byte) {
	withoutContent := gap != ""
	record, log := offered.record, offered.log
	if withoutContent && record != nil {
		record = new(c.stripRecord(*record, gap))
	} else if withoutContent {
		log = &trace.Log{SpanID: log.SpanID, Event: c.stripEvent(log.Event, gap)}
	}
	for _, value := range offered.large {
		var runs pieces.Runs
		for i := 0; i < len(value.pieces) && !withoutContent; i++ {
			runs = runs.With(g.held.pool.Add(value.pieces[i]))
		}
		value.Where = append(value.Where[:1], runs...)
	}
	var err error
	if record != nil {
		data, err = chunk.EncodeRecord(record, c.originNumber(offered.origin))
	} else {
		data, err = chunk.EncodeLog(log)
	}
	c.tx.fail(err)
	return data
}

func (c *commit) originNumber(o *newOrigin) chunk.Origin {
	if c.origins[o.hash] == 0 {
		number := value[int64](c.tx, "SELECT number FROM origins WHERE hash = ?", o.hash[:])
		if number == 0 {
			number = c.tx.exec("INSERT INTO origins (hash, uses, data) VALUES (?, 0, ?)", o.hash[:], o.data)
		}
		c.origins[o.hash] = chunk.Origin(number)
	}
	return c.origins[o.hash]
}

func (c *commit) add(g *gain, offered *item, data []byte) {
	g.held.note(data)
	g.items = append(g.items, data...)
	if record := offered.record; record == nil {
		if g.unread = unreadTurn; len(g.held.spans) == 0 {
			g.latest = offered.received
		}
	} else {
		if len(g.held.spans) == 0 {
			g.latest = 0
		}
		g.held.spans[record.SpanID], g.origins = true, query.With(g.origins, c.origins[offered.origin.hash])
		g.latest = max(g.latest, offered.time())
		if g.unread != silent || c.maySpeak(record) {
			g.unread = unreadTurn
		}
	}
}

func (g *gain) changes() bool { return len(g.items) > 0 || g.cut != g.before.cut }

// keep writes what the traces have gained.
func (c *commit) keep() {
	t, uses := c.tx, map[chunk.Origin]int{}
	for _, number := range c.origins {
		uses[number] = 0
	}
	for _, g := range c.gains {
		if g.changes() {
			g.space.changes++
			g.changed, g.spans = g.space.changes, int64(len(g.held.spans))
			g.space.spans += g.spans - g.before.spans
			g.save(t, g.space.number)
		}
		if len(g.items) > 0 {
			slices.Sort(g.origins)
			t.exec("INSERT INTO chunks VALUES (?, ?, ?)", g.number, list(g.origins), chunk.Pack(g.items))
		}
		for first, block := range g.held.pool.Blocks() {
			insertBlock(t, g.number, first, block)
		}
		for _, number := range g.origins {
			uses[number]++
		}
	}
	for number, count := range uses {
		useOrigin(t, number, count)
	}
	for _, g := range c.gains {
		// Most traces come whole, and are not worth remembering.
		if g.before.number == 0 && g.held.pool.Bytes() < 16<<10 || len(c.written) > 0 {
			g.held = nil
		}
		g.isNews, g.items = g.changes() && g.spans > 0, nil
	}
	c.written, c.gains = append(c.written, c.gains...), nil
	clear(c.byRef)
	clear(c.origins)
}

// insertBlock halves a block of about half a page, since SQLite would leave much of its page empty.
func insertBlock(t *transaction, trace int64, first uint32, block []string) {
	packed, half := packBlock(block), len(block)/2
	if half == 0 || len(packed) < pageBytes/3 || len(packed) > pageBytes*7/8 {
		t.exec("INSERT INTO blocks VALUES (?, ?, ?)", trace, first, packed)
		return
	}
	insertBlock(t, trace, first, block[:half])
	insertBlock(t, trace, first+uint32(half), block[half:])
}

func useOrigin(t *transaction, number chunk.Origin, times int) {
	if value[int](t, "UPDATE origins SET uses = uses + ? WHERE number = ? RETURNING uses", times, number) <= 0 {
		t.exec("DELETE FROM origins WHERE number = ?", number)
	}
}

// announce follows the commit.
func (c *commit) announce() {
	changed := trace.IDsBySpace(c.scored)
	for _, g := range c.written {
		// A trace that was written twice has only its first holdings, which are out of date.
		if g.held != nil {
			c.growing.Set(g.number, g.held)
		} else if g.before.number != 0 {
			c.growing.Invalidate(g.number)
		}
		if g.isNews {
			changed[g.space.id] = append(changed[g.space.id], g.id)
		}
	}
	for id, row := range c.spaces {
		c.noteChange(*row)
		if len(changed[id]) > 0 {
			c.hub.Publish(id, changed[id])
		}
	}
}
