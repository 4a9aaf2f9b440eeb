package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// ScoreSource says what kind of judge gave a score. The values are the API's.
type ScoreSource string

// The sources.
const (
	ScoreByHuman ScoreSource = "HUMAN"
	ScoreByModel ScoreSource = "MODEL"
	ScoreByCode  ScoreSource = "CODE"
)

// Target is what a score is about: a trace or one of its spans, the call that gave a response, or a conversation.
// Just one of TraceID, ResponseID and Conversation is set.
type Target struct {
	TraceID, SpanID string
	ResponseID      string
	Conversation    string
}

// Score is one judgement. Empty text means that there is no value.
type Score struct {
	Target
	Name        string
	Value       *float64
	Label       string
	Explanation string // content
	Source      ScoreSource
	Author      string    // identity
	AuthorKey   string    // a pseudonym, where Author is withheld
	Time        time.Time // to the millisecond

	// Withdrawn stands for the deletion of the scores before it.
	Withdrawn bool
	// Recorded says that the spans of the trace that has it also state it.
	Recorded bool
}

// ScoreKey is equal for the scores of which only the latest counts.
type ScoreKey struct {
	Target
	Name, Author string
}

// Key gives the score's key.
func (s *Score) Key() ScoreKey { return ScoreKey{s.Target, s.Name, s.Author} }

// Replaces tells which of two scores with one key counts. What they say breaks a tie, so that the order of arrival never does.
func (s *Score) Replaces(other *Score) bool {
	if !s.Time.Equal(other.Time) {
		return s.Time.After(other.Time)
	}
	says := func(s *Score) string {
		var value float32 // as Elasticsearch keeps it
		if s.Value != nil {
			value = float32(*s.Value)
		}
		return fmt.Sprintln(s.Withdrawn, s.Value != nil, value, s.Label, s.Source, s.Recorded, s.Explanation)
	}
	return says(s) > says(other)
}

// LatestScores keeps the score that counts of each key, also if it is withdrawn, in order of time.
func LatestScores(scores []Score) []Score {
	var latest []Score
	places := make(map[ScoreKey]int, len(scores))
	for i := range scores {
		if place, known := places[scores[i].Key()]; !known {
			places[scores[i].Key()], latest = len(latest), append(latest, scores[i])
		} else if scores[i].Replaces(&latest[place]) {
			latest[place] = scores[i]
		}
	}
	slices.SortFunc(latest, func(a, b Score) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.SpanID, b.SpanID), cmp.Compare(a.Author, b.Author))
	})
	return latest
}

// reusedResponseID matches Ollama's ids, of which there are a thousand.
var reusedResponseID = regexp.MustCompile(`^(?:chat)?cmpl-\d{1,3}$`)

// ResponseIDs lists those by which a score from elsewhere can name one of the trace's calls.
func (t *Trace) ResponseIDs() (ids []string) {
	for _, span := range t.Spans {
		if NamesOneCall(span.ResponseID) {
			ids = append(ids, span.ResponseID)
		}
	}
	return ids
}

// NamesOneCall reports whether a response id means anything outside its trace.
func NamesOneCall(responseID string) bool {
	const longestReused = len("chatcmpl-999")
	return responseID != "" && (len(responseID) > longestReused || !reusedResponseID.MatchString(responseID))
}

// AddScores takes in, of some scores that were kept apart from the trace, those that are about it. Call it once at most.
func (t *Trace) AddScores(scores []Score) {
	if len(scores) > 0 {
		t.placeScores(slices.Concat(t.Scores, slices.DeleteFunc(slices.Clone(scores), func(s Score) bool {
			return s.ResponseID != "" && !NamesOneCall(s.ResponseID)
		})))
	}
}

// readScores takes those that the trace's own spans and log records state.
func (t *Trace) readScores(dialects Dialects, logs []Log) {
	var scores []Score
	// Where no call says its response id, one that a score gives can only mean the span that it was sent under.
	var hasCalls, hasResponseIDs bool
	for _, span := range t.Spans {
		hasCalls, hasResponseIDs = hasCalls || span.Kind.IsCall() && !span.Judging, hasResponseIDs || span.ResponseID != ""
	}
	add := func(spanID string, stated ...Score) {
		for _, score := range stated {
			if score.Recorded = t.byID[spanID] != nil; score.ResponseID != "" && hasCalls && !hasResponseIDs {
				score.Target = Target{TraceID: t.TraceID, SpanID: spanID}
			}
			scores = append(scores, score)
		}
	}
	for _, span := range t.Spans {
		if len(span.Record.Events) > 0 || span.Traits&Annotated != 0 {
			add(span.Record.SpanID, dialects.ScoresOn(span.Record)...)
		}
	}
	for i := range logs {
		if score, ok := dialects.ScoreIn(&logs[i]); ok {
			add(logs[i].SpanID, score)
		}
	}
	if len(scores) > 0 {
		t.placeScores(scores)
	}
}

// CountedRecord gives the id of the span that counts in place of another, or else the same id.
func (t *Trace) CountedRecord(spanID string) string {
	return cmp.Or(t.countedRecords()[spanID], spanID)
}

func (t *Trace) countedRecords() map[string]string {
	counted := map[string]string{}
	for _, span := range slices.Backward(t.Spans) {
		for _, double := range span.Doubles {
			counted[double.Record.SpanID] = span.Record.SpanID
		}
	}
	return counted
}

// placeScores puts each on the record of its target that counts.
func (t *Trace) placeScores(scores []Score) {
	counted, byResponse := t.countedRecords(), map[string]string{}
	for _, span := range slices.Backward(t.Spans) {
		byResponse[span.ResponseID] = span.Record.SpanID
	}
	own := scores[:0]
	for _, score := range scores {
		if spanID, found := byResponse[score.ResponseID]; found && score.ResponseID != "" {
			score.Target = Target{TraceID: t.TraceID, SpanID: spanID}
		}
		if score.SpanID = cmp.Or(counted[score.SpanID], score.SpanID); score.TraceID == t.TraceID {
			own = append(own, score)
		}
	}
	t.Scores = slices.DeleteFunc(LatestScores(own), func(s Score) bool { return s.Withdrawn })
	for _, span := range t.Spans {
		span.Scores = nil
	}
	for i := range t.Scores {
		if span := t.byID[t.Scores[i].SpanID]; span != nil {
			span.Scores = append(span.Scores, &t.Scores[i])
		}
	}
}
