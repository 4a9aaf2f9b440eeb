package embedded

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/store/rows"
	"spangraph/internal/trace"
)

// The table scores has those that did not come in the trace that they are about. A row's target is one of these
// letters and an id, and its key a hash of the rest of its trace.ScoreKey.
const (
	ofTrace        = "t"
	ofResponse     = "r"
	ofConversation = "c"
)

// maxScoresPut bounds the scores that PutScore leaves on one trace or conversation.
const maxScoresPut = 1000

func targetOf(score *trace.Score) string {
	switch {
	case score.TraceID != "":
		return ofTrace + score.TraceID
	case score.ResponseID != "":
		return ofResponse + score.ResponseID
	}
	return ofConversation + score.Conversation
}

func keyOf(score *trace.Score) []byte {
	sum := sha256.Sum256([]byte(query.GroupOf(score.SpanID, score.Name, score.Author)))
	return sum[:16]
}

func targets(letter string, ids []string) string {
	all := make([]string, len(ids))
	for i, id := range ids {
		all[i] = letter + id
	}
	text, _ := json.Marshal(all) // texts always can be
	return string(text)
}

func findScores(t *transaction, space int64, condition string, args ...any) (found []trace.Score) {
	var data sql.RawBytes
	t.each("SELECT data FROM scores WHERE space = ? AND data IS NOT NULL AND "+condition, append([]any{space}, args...), []any{&data}, func() {
		score, err := chunk.DecodeScore(data)
		found = append(found, score)
		t.fail(err)
	})
	return found
}

// offeredScore is a score, with the trace that it came in if it did.
type offeredScore struct {
	trace.Score
	carrier trace.Ref
}

func (w *write) addScores(carrier trace.Ref, scores []trace.Score) {
	for _, score := range scores {
		if score.TraceID != carrier.TraceID || carrier.TraceID == "" {
			w.scores, w.size = append(w.scores, offeredScore{score, carrier}), w.size+int64(len(score.Explanation))
		}
	}
}

func (c *commit) takeScore(offered *offeredScore) {
	t, space, score := c.tx, c.spaceNamed(offered.carrier.Space), &offered.Score
	if c.gapAt(score.Time.UnixMilli()) != "" {
		score.Explanation = ""
	}
	if stored := findScores(t, space.number, "target = ? AND key = ?", targetOf(score), keyOf(score)); len(stored) > 0 && !score.Replaces(&stored[0]) {
		return
	}
	var carrier int64
	if offered.carrier.TraceID != "" {
		carrier = findTrace(t, space.number, offered.carrier.TraceID).number
	}
	data, err := chunk.EncodeScore(score)
	t.fail(err)
	space.changes++
	t.exec("INSERT OR REPLACE INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		space.number, targetOf(score), keyOf(score), score.Time.UnixMilli(), carrier, space.changes, data, score.Explanation != "")
	if score.TraceID != "" && touch(t, space, score.TraceID) {
		c.scored = append(c.scored, trace.Ref{Space: space.id, TraceID: score.TraceID})
	}
}

// touch has a trace's rows derived again, and reports whether it has any.
func touch(t *transaction, space *spaceRow, traceID string) bool {
	space.changes++
	return value[int64](t, "UPDATE traces SET changed = ? WHERE space = ? AND id = ? RETURNING spans", space.changes, space.number, chunk.PackID(traceID)) > 0
}

// withScoredResponses adds to some changed traces those whose calls were scored between two changes, which only rows can tell.
// It may stop at an earlier change.
func withScoredResponses(t *transaction, held *rows.Snapshot, space int64, changed []traceRow, after, upTo int64) (_ []traceRow, reached int64) {
	const atOnce = 4000
	var responses []string
	var target string
	t.each("SELECT target, changed FROM scores WHERE target GLOB 'r*' AND space = ? AND changed > ? AND changed <= ? ORDER BY changed LIMIT ?",
		[]any{space, after, upTo, atOnce}, []any{&target, &reached}, func() { responses = append(responses, target[len(ofResponse):]) })
	if len(responses) < atOnce {
		reached = upTo
	}
	if ids, err := held.TracesWithResponses(responses); len(ids) > 0 || err != nil {
		t.fail(err)
		changed = append(changed, findNamed(t, space, ids)...)
	}
	return changed, reached
}

// scoreReader gives traces their scores.
type scoreReader struct {
	tx             *transaction
	space          int64
	byTrace        map[string][]trace.Score
	anyOfResponses bool
}

func newScoreReader(t *transaction, space int64, traces []traceRow) *scoreReader {
	r := &scoreReader{tx: t, space: space, byTrace: map[string][]trace.Score{}}
	if !value[bool](t, "SELECT 1 FROM scores WHERE space = ? LIMIT 1", space) {
		return r
	}
	for _, score := range findScores(t, space, "target "+among, targets(ofTrace, idsOf(traces))) {
		r.byTrace[score.TraceID] = append(r.byTrace[score.TraceID], score)
	}
	r.anyOfResponses = hasScoredResponses(t, space)
	return r
}

func hasScoredResponses(t *transaction, space int64) bool {
	return value[bool](t, "SELECT 1 FROM scores WHERE space = ? AND target GLOB 'r*' LIMIT 1", space)
}

func (r *scoreReader) addTo(t *trace.Trace) {
	scores := r.byTrace[t.TraceID]
	if r.anyOfResponses {
		scores = append(scores, findScores(r.tx, r.space, "target "+among, targets(ofResponse, t.ResponseIDs()))...)
	}
	t.AddScores(scores)
}

// PutScore implements store.Scorer.
func (s *Store) PutScore(ctx context.Context, space string, score *trace.Score) (replaced bool, err error) {
	if err := store.CheckSpace(space); err != nil {
		return false, err
	}
	err = s.serve(ctx, func(context.Context) error {
		return s.commit(nil, func(c *commit) {
			number, target := c.spaceNamed(space).number, targetOf(score)
			earlier := findScores(c.tx, number, "target = ? AND key = ?", target, keyOf(score))
			if len(earlier) == 0 && value[int](c.tx, "SELECT count(*) FROM scores WHERE space = ? AND target = ?", number, target) >= maxScoresPut {
				c.tx.fail(fault.New(fault.LimitExceeded, "this trace or conversation is at the limit of %d scores; replace one of them", maxScoresPut))
			}
			s.eachTrace(c.tx, space, findNamed(c.tx, number, []string{score.TraceID}), func(l *loaded) {
				score.SpanID = l.CountedRecord(score.SpanID)
				earlier = append(earlier, l.Scores...)
			})
			score.Time = time.Now().UTC().Truncate(time.Millisecond)
			for _, other := range earlier {
				if other.Key() == score.Key() {
					replaced, score.Time = replaced || !other.Withdrawn, time.UnixMilli(max(score.Time.UnixMilli(), other.Time.UnixMilli()+1)).UTC()
				}
			}
			if replaced || !score.Withdrawn {
				offered := offeredScore{*score, trace.Ref{Space: space}}
				c.takeScore(&offered)
				*score = offered.Score
			}
		})
	})
	return replaced, err
}

// ConversationScores implements store.Reader.
func (s *Store) ConversationScores(ctx context.Context, space string, ids []string) (scores []trace.Score, err error) {
	err = s.read(ctx, func(t *transaction) {
		if ids == nil {
			scores = findScores(t, s.spaceRow(space).number, "target GLOB 'c*'")
		} else {
			scores = findScores(t, s.spaceRow(space).number, "target "+among, targets(ofConversation, ids))
		}
	})
	return slices.DeleteFunc(trace.LatestScores(scores), func(score trace.Score) bool { return score.Withdrawn }), err
}

// ScoreNames implements store.Reader.
func (s *Store) ScoreNames(ctx context.Context, space string) ([]string, error) {
	return store.ScoreNamesIn(ctx, s, space)
}

// removeScores deletes the scores that are about some traces, or came in them.
func (s *Store) removeScores(t *transaction, space *spaceRow, traces []traceRow) {
	if hasScoredResponses(t, space.number) {
		var responses []string
		s.eachTrace(t, space.id, traces, func(l *loaded) { responses = append(responses, l.ResponseIDs()...) })
		t.exec("DELETE FROM scores WHERE space = ? AND target "+among, space.number, targets(ofResponse, responses))
	}
	t.exec("DELETE FROM scores WHERE space = ? AND target "+among, space.number, targets(ofTrace, idsOf(traces)))
	dropScores(t, space, "carrier > 0 AND carrier "+among, list(numbersOf(traces)))
}

// dropScores has the traces that they were about derived again. For a response, its row stays until that is done.
func dropScores(t *transaction, space *spaceRow, condition string, args ...any) {
	var row int64
	var target string
	dropped := map[int64]string{}
	t.each("SELECT rowid, target FROM scores WHERE +space = ? AND data IS NOT NULL AND "+condition, append([]any{space.number}, args...), []any{&row, &target},
		func() { dropped[row] = target })
	for row, target := range dropped {
		if strings.HasPrefix(target, ofResponse) {
			space.changes++
			t.exec("UPDATE scores SET data = NULL, explained = 0, carrier = 0, changed = ? WHERE rowid = ?", space.changes, row)
			continue
		}
		if id, isOfTrace := strings.CutPrefix(target, ofTrace); isOfTrace {
			touch(t, space, id)
		}
		t.exec("DELETE FROM scores WHERE rowid = ?", row)
	}
}

// expireScores deletes those from before a time, unless their trace is still there.
func (s *Store) expireScores(ctx context.Context, sp *space, cutoff int64) error {
	return s.changeSpace(ctx, sp, func(t *transaction, row *spaceRow) {
		t.exec("DELETE FROM scores WHERE space = ? AND target GLOB 'r*' AND data IS NULL AND changed <= ?", row.number, sp.derived().Changes)
		dropScores(t, row, "time < ? AND NOT (target GLOB 't*' AND EXISTS (SELECT 1 FROM traces WHERE traces.space = scores.space AND id = unhex(substr(target, 2))))", cutoff)
	})
}
