package embedded

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"time"

	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/trace"
)

// contentCutoff is the time, in milliseconds, before which content is not kept.
func (s *Store) contentCutoff() int64 {
	switch age := s.config.ContentRetention; {
	case age == nil:
		return math.MinInt64
	case *age == 0:
		return math.MaxInt64
	default:
		return time.Now().Add(-*age).UnixMilli()
	}
}

// gapAt tells why the content of something that arrives is not kept, if it is not.
func (s *Store) gapAt(millis int64) trace.ContentGap {
	switch cutoff := s.contentCutoff(); {
	case cutoff == math.MaxInt64:
		return trace.ContentNotStored
	case millis < cutoff:
		return trace.ContentExpired
	}
	return ""
}

// indexContentAges keeps the indices that only expiring content needs for no longer than that.
func (s *Store) indexContentAges() error {
	statements := "DROP INDEX IF EXISTS traces_with_content; DROP INDEX IF EXISTS scores_with_content"
	if s.config.ContentRetention != nil {
		statements = `CREATE INDEX IF NOT EXISTS traces_with_content ON traces (latest) WHERE NOT bare;
			CREATE INDEX IF NOT EXISTS scores_with_content ON scores (time) WHERE explained`
	}
	_, err := s.db.writer.ExecContext(s.life, statements)
	return explain(err)
}

// expireContent takes the content from the traces whose spans all ended before the cutoff, and from scores as old.
func (s *Store) expireContent(ctx context.Context) error {
	const tracesAtOnce, spansAtOnce = 500, 10_000 // writes wait meanwhile
	cutoff := s.contentCutoff()
	for _, sp := range s.allSpaces() {
		for more := true; more; {
			err := s.changeSpace(ctx, sp, func(t *transaction, space *spaceRow) {
				found := findTraces(t, "NOT bare AND latest < ? AND +space = ? LIMIT ?", cutoff, space.number, tracesAtOnce)
				for spans := int64(0); len(found) > 0 && spans < spansAtOnce; found = found[1:] {
					s.stripTrace(t, space, found[0])
					spans += found[0].spans
				}
				more = expireExplanations(t, space.number, cutoff) ||
					value[bool](t, "SELECT 1 FROM traces WHERE NOT bare AND latest < ? AND +space = ? LIMIT 1", cutoff, space.number)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// stripTrace writes a trace again as one chunk without content.
func (s *Store) stripTrace(t *transaction, space *spaceRow, row traceRow) {
	l := &loaded{row: row, pieces: pieceReader{tx: t, trace: row.number}, contents: chunk.Contents{TraceID: row.id}}
	var data sql.RawBytes
	var before int
	t.each("SELECT data FROM chunks WHERE trace = ? ORDER BY rowid", []any{row.number}, []any{&data}, func() {
		t.fail(l.contents.Add(data, func(item []byte) { before += len(item) }))
	})
	if s.resolve(t, space.id, l); !t.ok() {
		return
	}
	var items []byte
	var origins []chunk.Origin
	add := func(item []byte, err error) {
		items = append(items, item...)
		t.fail(err)
	}
	c := &l.contents
	for i := range c.Records {
		// Without their content, another of a span's copies could win.
		if l.Trace == nil || l.Span(c.Records[i].SpanID).Record == &c.Records[i] {
			add(chunk.EncodeRecord(new(s.stripRecord(c.Records[i], trace.ContentExpired)), c.Origins[i]))
			origins = append(origins, c.Origins[i])
		}
	}
	for _, log := range c.Logs {
		log.Event = s.stripEvent(log.Event, trace.ContentExpired)
		add(chunk.EncodeLog(&log))
	}
	if row.bare = true; len(items) != before || len(c.Deferred) > 0 || row.unread != silent {
		slices.Sort(origins)
		origins = slices.Compact(origins)
		for _, number := range origins {
			useOrigin(t, number, 1)
		}
		s.deleteContents(t, []traceRow{row})
		t.exec("INSERT INTO chunks VALUES (?, ?, ?)", row.number, list(origins), chunk.Pack(items))
		space.changes++
		row.changed, row.unread = space.changes, silent
	}
	row.save(t, space.number)
}

// expireExplanations reports whether there may be more.
func expireExplanations(t *transaction, space, cutoff int64) bool {
	const atOnce = 5000
	found := findScores(t, space, "explained AND time < ? LIMIT ?", cutoff, atOnce)
	for _, score := range found {
		score.Explanation = ""
		data, err := chunk.EncodeScore(&score)
		t.fail(err)
		t.exec("UPDATE scores SET data = ?, explained = 0 WHERE space = ? AND target = ? AND key = ?", data, space, targetOf(&score), keyOf(&score))
	}
	return len(found) == atOnce
}
