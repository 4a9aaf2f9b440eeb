package access

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"spangraph/auth"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// ConversationScores gives the scores of some conversations as a whole, or of any if ids is nil. A token for one
// user gets those of the conversations that are that user's alone.
func (r *Reader) ConversationScores(ctx context.Context, space string, ids []string) (scores []trace.Score, err error) {
	if err := r.CheckSpace(space); err != nil {
		return nil, err
	}
	if r.userKey != "" {
		if ids, err = r.soleConversations(ctx, space, ids); len(ids) == 0 || err != nil {
			return nil, err
		}
	}
	if scores, err = r.source.ConversationScores(ctx, space, ids); err != nil {
		return nil, err
	}
	redactor := newRedactor(r)
	redactor.scores(scores)
	r.report(ctx, read{space: space, action: "scores", held: redactor.shown})
	return scores, nil
}

// soleConversations keeps those that have traces of the caller's and no others. For nil it looks at all.
func (r *Reader) soleConversations(ctx context.Context, space string, ids []string) ([]string, error) {
	among := query.Filter(query.Prefix{Field: query.Conversation})
	if ids != nil {
		among = query.Is(query.Conversation, ids...)
	}
	own, err := r.conversationsWith(ctx, space, r.own(among))
	if len(own) == 0 || err != nil {
		return nil, err
	}
	shared, err := r.conversationsWith(ctx, space, query.All{query.Is(query.Conversation, own...), query.Not{Filter: r.own(nil)}})
	return slices.DeleteFunc(own, func(id string) bool { return slices.Contains(shared, id) }), err
}

func (r *Reader) conversationsWith(ctx context.Context, space string, filter query.Filter) (ids []string, err error) {
	cells, err := r.source.Aggregate(ctx, []query.Aggregate{{
		Subject: query.Traces, Spaces: []string{space}, Range: query.AllTime, Filter: filter, GroupBy: query.Grouping{Fields: []query.Field{query.Conversation}},
	}})
	if err != nil {
		return nil, err
	}
	for _, cell := range cells[0] {
		ids = append(ids, cell.Group.Value(0))
	}
	return slices.Compact(slices.Sorted(slices.Values(ids))), nil
}

// ScoreNames lists those of the scores that the caller may read.
func (r *Reader) ScoreNames(ctx context.Context, space string) ([]string, error) {
	if err := r.CheckSpace(space); err != nil {
		return nil, err
	} else if r.userKey == "" {
		return r.source.ScoreNames(ctx, space)
	}
	return store.ScoreNamesIn(ctx, r, space)
}

// PutScore stores or withdraws a score, with the caller as its author, and reports whether it replaced one.
func (r *Reader) PutScore(ctx context.Context, space string, score *trace.Score) (bool, error) {
	if err := cmp.Or(r.Require(auth.ScoresWrite), checkSpace(r.grant, space)); err != nil {
		return false, err
	}
	scorer, ok := r.source.(store.Scorer)
	if score.Author = r.grant.Subject; !ok {
		return false, refusalOf(score)
	}
	if err := r.findTarget(ctx, space, &score.Target); err != nil {
		return false, err
	}
	replaced, err := scorer.PutScore(ctx, space, score)
	if err == nil {
		action := map[bool]string{false: "put score", true: "delete score"}[score.Withdrawn]
		r.policy.audit.InfoContext(ctx, "audit", "subject", r.grant.Subject, "space", space, "action", action, "name", score.Name, "trace", score.TraceID)
	}
	return replaced, err
}

// findTarget takes a conversation's hashed id if only that is stored. It refuses others' traces as it does those that do not exist.
func (r *Reader) findTarget(ctx context.Context, space string, target *trace.Target) (err error) {
	var own []string
	if id := target.Conversation; id != "" {
		found, err := r.conversationsWith(ctx, space, r.own(query.Is(query.Conversation, id, trace.Hash(id))))
		if err != nil {
			return err
		} else if len(found) == 1 {
			target.Conversation = found[0]
		}
	}
	switch {
	case r.userKey == "":
		return nil
	case target.Conversation != "":
		own, err = r.soleConversations(ctx, space, []string{target.Conversation})
	default:
		own, err = r.ownIDs(ctx, space, []string{target.TraceID})
	}
	if err == nil && len(own) == 0 {
		return fault.New(fault.Forbidden, "a token that is limited to one user can only score that user's own traces and conversations, once they have arrived")
	}
	return err
}

func refusalOf(score *trace.Score) error {
	const why = "spangraph only reads from Elasticsearch; "
	if score.Withdrawn {
		return fault.New(fault.Forbidden, why+"delete the score's document there, or send a later %s event of the same name", dialect.EvaluationEvent)
	}
	log := dialect.LogOf(score)
	event, _ := json.Marshal(struct { // texts and finite numbers always can be
		EventName  string           `json:"eventName"`
		TraceID    string           `json:"traceId,omitempty"`
		SpanID     string           `json:"spanId,omitempty"`
		Attributes trace.Attributes `json:"attributes"`
	}{log.Name, log.TraceID, log.SpanID, log.Attributes})
	return fault.New(fault.Forbidden, why+"send this OpenTelemetry log record to the space's logs stream instead: %s", event)
}
