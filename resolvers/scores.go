package resolvers

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"strings"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
	"spangraph/loaders"
)

const (
	maxScoreWord        = 200
	maxScoreExplanation = 20_000
)

var (
	errNoScoreName = fault.New(fault.BadUserInput, "a score's name cannot be empty; `scoreNames` lists those that there are")
	traceIDPattern = regexp.MustCompile(`^[0-9a-f]{32}$`)
	spanIDPattern  = regexp.MustCompile(`^[0-9a-f]{16}$`)
)

func (spaceResolver) ScoreNames(ctx context.Context, space *model.Space) ([]string, error) {
	return forSpace(ctx, space, func(ctx context.Context) ([]string, error) {
		names, err := reader(ctx).ScoreNames(ctx, space.ID())
		return append([]string{}, names...), err
	})
}

func (mutationResolver) PutScore(ctx context.Context, named *string, input model.ScoreInput) (*model.Score, error) {
	score, err := scoreOf(input)
	if err != nil {
		return nil, err
	} else if score.Value == nil && score.Label == "" && score.Explanation == "" {
		return nil, fault.New(fault.BadUserInput, "a score needs a `value`, a `label` or an `explanation`")
	}
	space := reader(ctx).Grant().SpaceOr(named, store.DefaultSpace)
	if _, err := reader(ctx).PutScore(ctx, space, score); err != nil {
		return nil, err
	}
	var scored *model.Trace
	if score.SpanID != "" && graph.Resolving(ctx).Has("span") && reader(ctx).CheckSpace(space) == nil {
		scored, err = loadTrace(ctx, loaders.Key{Space: space, ID: score.TraceID}, selectedDetail(ctx))
	}
	return model.ScoresOf([]trace.Score{*score}, scored)[0], err
}

func (mutationResolver) DeleteScore(ctx context.Context, named, traceID, spanID, conversationID *string, name string) (*bool, error) {
	score, err := scoreOf(model.ScoreInput{TraceID: traceID, SpanID: spanID, ConversationID: conversationID, Name: name})
	if err != nil {
		return nil, err
	}
	score.Withdrawn = true
	deleted, err := reader(ctx).PutScore(ctx, reader(ctx).Grant().SpaceOr(named, store.DefaultSpace), score)
	return &deleted, err
}

func scoreOf(input model.ScoreInput) (*trace.Score, error) {
	text := func(given *string) string { return *cmp.Or(given, new("")) }
	score := &trace.Score{
		Target: trace.Target{TraceID: strings.ToLower(text(input.TraceID)), SpanID: strings.ToLower(text(input.SpanID)), Conversation: text(input.ConversationID)},
		Name:   input.Name, Value: input.Value, Label: text(input.Label), Explanation: text(input.Explanation), Source: trace.ScoreSource(input.Source),
	}
	var mend string
	switch {
	case score.Name == "":
		mend = "a score needs a `name`"
	case (score.TraceID == "") == (score.Conversation == ""), score.SpanID != "" && score.TraceID == "":
		mend = "name a `traceId`, with or without a `spanId`, or else a `conversationId`"
	case score.TraceID != "" && !traceIDPattern.MatchString(score.TraceID):
		mend = "a `traceId` is 32 hex digits, as Trace.traceId gives it"
	case score.SpanID != "" && !spanIDPattern.MatchString(score.SpanID):
		mend = "a `spanId` is 16 hex digits, as Span.spanId gives it"
	case max(len(score.Name), len(score.Label)) > maxScoreWord:
		mend = fmt.Sprintf("a score's `name` and `label` can have up to %d bytes each; put the rest in `explanation`", maxScoreWord)
	case max(len(score.Explanation), len(score.Conversation)) > maxScoreExplanation:
		mend = fmt.Sprintf("a score's `explanation` and `conversationId` can have up to %d bytes each", maxScoreExplanation)
	case score.Value != nil && math.Abs(*score.Value) > dialect.MaxScore:
		mend = fmt.Sprintf("a score's `value` must be within ±%g", dialect.MaxScore)
	default:
		return score, nil
	}
	return nil, fault.New(fault.BadUserInput, "%s", mend)
}
