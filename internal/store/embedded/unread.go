package embedded

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"spangraph/internal/pressure"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// unread says what has yet to be read from a trace's content. Parsing content takes far longer than storing it, so it
// is done once the trace has gone quiet, or when a request needs it.
type unread int

const (
	silent        unread = iota // it has none
	allRead                     // the tables turns, sayings and repeats are up to date
	unreadSayings               // its turn is
	unreadTurn
)

// checkReadings has all content read again if the rules that read it have changed. Prices are not among those.
func (s *Store) checkReadings() error {
	version := trace.Rules{Dialects: s.dialects, AgentTracesOnly: s.config.Rules.AgentTracesOnly}.Version()
	var stored string
	if err := s.db.read(s.life, func(t *transaction) { stored = setting[string](t, "read by") }); err != nil || stored == version {
		return err
	}
	return s.db.write(s.life, func(t *transaction) {
		t.exec("DELETE FROM turns")
		t.exec("DELETE FROM sayings")
		t.exec("DELETE FROM repeats")
		t.exec("UPDATE traces SET unread = ?", unreadTurn) // other rules can find content where there was none
		setSetting(t, "read by", version)
	})
}

// Turns implements store.Reader.
func (s *Store) Turns(ctx context.Context, refs []trace.Ref) (map[trace.Ref]store.Turn, error) {
	turns := map[trace.Ref]store.Turn{}
	var read []reading
	err := s.read(ctx, func(t *transaction) {
		for space, ids := range trace.IDsBySpace(refs) {
			found := slices.DeleteFunc(findNamed(t, s.spaceRow(space).number, ids), func(row traceRow) bool { return row.unread == silent })
			var numbers []int64
			idOf := map[int64]string{}
			for _, row := range found {
				if row.unread != unreadTurn {
					numbers, idOf[row.number] = append(numbers, row.number), row.id
				}
			}
			var number int64
			var turn store.Turn
			t.each("SELECT trace, input, output FROM turns WHERE trace "+among, []any{list(numbers)}, []any{&number, &turn.Input, &turn.Output}, func() {
				turns[trace.Ref{Space: space, TraceID: idOf[number]}] = turn
				t.fail(pressure.Spend(ctx, int64(len(turn.Input)+len(turn.Output))))
			})
			unsaved := slices.DeleteFunc(found, func(row traceRow) bool {
				_, saved := turns[trace.Ref{Space: space, TraceID: row.id}]
				return saved
			})
			s.eachTrace(t, space, unsaved, func(l *loaded) {
				turn := l.turn()
				if turns[l.Ref] = turn; !l.isSmall() {
					read = append(read, reading{row: l.row, turn: &turn})
				}
				t.fail(pressure.Spend(ctx, int64(len(turn.Input)+len(turn.Output))))
			})
		}
	})
	if err == nil && len(read) > 0 {
		select {
		case s.turnsRead <- read:
		default: // the upkeep is busy, and comes to them by itself
		}
	}
	return turns, err
}

// isSmall reports whether the trace's turn is read so quickly that saving it, a second copy of most of its words, is not worth the room.
func (l *loaded) isSmall() bool {
	var bytes int64
	for _, value := range l.contents.Deferred {
		bytes += value.Size
	}
	return l.row.spans <= 30 && bytes <= 16<<10
}

func (l *loaded) turn() (turn store.Turn) {
	for _, steps := range []int{1, content.MaxTurnSteps} {
		var slots []slot
		for _, span := range (store.Detail{Pick: func(t *trace.Trace) []*trace.Span { return content.TurnSpans(t, steps) }}).Picked(l.Trace) {
			slots = spanSlots(slots, span)
		}
		undo := l.pieces.fill(slots)
		input, output := content.TurnWithin(l.Trace, steps)
		if undo(); input != "" || steps == content.MaxTurnSteps {
			return store.Turn{Input: strings.Clone(input), Output: strings.Clone(output)}
		}
	}
	return turn
}

// readContent brings some traces of a space to allRead, or just to unreadSayings. It passes over those that change meanwhile.
func (s *Store) readContent(ctx context.Context, space spaceRow, numbers []int64, upTo unread) error {
	if err := s.indexing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.indexing.Release(1)
	var results []reading
	var bytes int
	var saveErr error
	save := func() {
		if len(results) > 0 && saveErr == nil {
			saveErr = s.saveReadings(ctx, results, upTo)
		}
		results, bytes = nil, 0
	}
	err := s.db.read(pressure.WithoutBudget(ctx), func(t *transaction) {
		found := findTraces(t, "number "+among+" AND unread > ?", list(numbers), upTo)
		resolved := map[int64]bool{}
		s.eachTrace(t, space.id, found, func(l *loaded) {
			r := reading{row: l.row}
			if resolved[l.row.number] = true; l.row.unread == unreadTurn && !l.isSmall() {
				r.turn = new(l.turn())
			}
			if upTo == allRead {
				r.sayings = l.newSayings()
				r.repeats = s.readRepeats(l)
			}
			if results, bytes = append(results, r), bytes+r.bytes(); bytes > 4<<20 && t.ok() {
				save()
			}
		})
		for _, row := range found {
			if !resolved[row.number] {
				results = append(results, reading{row: row})
			}
		}
	})
	if err == nil {
		save()
	}
	return cmp.Or(err, saveErr)
}

func (s *Store) saveReadings(ctx context.Context, readings []reading, upTo unread) error {
	return s.db.write(ctx, func(t *transaction) {
		for _, r := range readings {
			r.save(t, upTo)
		}
	})
}

// reading is what was read from one trace's content.
type reading struct {
	row     traceRow
	turn    *store.Turn // nil if it was read before, or is not saved
	sayings []sayings
	repeats repeats
}

func (r *reading) bytes() (bytes int) {
	if r.turn != nil {
		bytes = len(r.turn.Input) + len(r.turn.Output)
	}
	for _, s := range r.sayings {
		bytes += len(s.texts) + len(s.spans)
	}
	return bytes
}

func (r *reading) save(t *transaction, upTo unread) {
	number := r.row.number
	changed := value[int64](t, "SELECT changed FROM traces WHERE number = ?", number)
	if changed == 0 || !r.row.bare && value[bool](t, "SELECT bare FROM traces WHERE number = ?", number) { // it, or its content, was deleted
		return
	}
	// Sayings add to those before them, so they hold even if the trace has grown.
	for _, s := range r.sayings {
		t.exec("INSERT INTO sayings VALUES (?, ?, ?)", number, s.texts, s.spans)
	}
	if changed != r.row.changed {
		return
	}
	if r.turn != nil {
		t.exec("INSERT OR REPLACE INTO turns VALUES (?, ?, ?)", number, r.turn.Input, r.turn.Output)
	} else if r.row.unread == unreadTurn { // it may have been larger
		t.exec("DELETE FROM turns WHERE trace = ?", number)
	}
	if upTo == allRead {
		r.repeats.save(t, number)
	}
	t.exec("UPDATE traces SET unread = min(unread, ?) WHERE number = ?", upTo, number)
}
