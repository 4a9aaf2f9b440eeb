package fetch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"spangraph/internal/fault"
	"spangraph/internal/pressure"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// scoring says in which ways a space has any scores, so that the others cost no request.
type scoring struct{ inEvents, byResponse, byLink bool }

// once keeps the first answer to a question.
type once[T any] struct {
	mutex sync.Mutex
	done  bool
	value T
	err   error
}

// get asks again after a cancellation, since work that starts over keeps its reader.
func (o *once[T]) get(ask func() (T, error)) (T, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if !o.done {
		o.err = fault.Contained(func() (err error) {
			o.value, err = ask()
			return err
		})()
		o.done = !errors.Is(o.err, context.Canceled)
	}
	return o.value, o.err
}

func anyOf(in stream.Signal, clause client.Object) client.Search {
	return in.Search(client.Object{"size": 0, "track_total_hits": 1, "query": clause})
}

func (r *Reader) findScoring(ctx context.Context) (scoring, error) {
	return r.scoring.get(func() (scoring, error) {
		results, err := r.Client.Search(ctx,
			anyOf(r.Logs, stream.HoldingAny(stream.ScoreName)), anyOf(r.Logs, stream.ResponseScores()), anyOf(r.Traces, stream.LinkedScores()))
		return scoring{results[0].Total() > 0, results[1].Total() > 0, results[2].Total() > 0}, err
	})
}

// visitScored first gives the traces the scores that lie in other traces, or in none.
func (r *Reader) visitScored(ctx context.Context, all []Loaded, visit func(Loaded)) error {
	scoring, err := r.findScoring(ctx)
	if err != nil {
		return err
	}
	var ids, responses []string
	for _, l := range all {
		if scoring.byLink {
			ids = append(ids, l.TraceID)
		}
		if scoring.byResponse {
			responses = append(responses, l.ResponseIDs()...)
		}
	}
	scores, err := r.readScores(pressure.WithoutBudget(ctx), among(stream.LinkedTrace, ids, stream.LinkedScores()), among(stream.ScoredResponse, responses, stream.ResponseScores()))
	if err != nil {
		return err
	}
	byTarget := map[trace.Target][]trace.Score{}
	for _, score := range scores {
		target := trace.Target{TraceID: score.TraceID, ResponseID: score.ResponseID}
		byTarget[target] = append(byTarget[target], score)
	}
	for _, l := range all {
		own := slices.Clip(byTarget[trace.Target{TraceID: l.TraceID}])
		for _, id := range l.ResponseIDs() {
			own = append(own, byTarget[trace.Target{ResponseID: id}]...)
		}
		l.AddScores(own)
		visit(l)
	}
	return nil
}

// among is nil without values.
func among(field string, values []string, clause client.Object) client.Object {
	var terms []client.Object
	for some := range slices.Chunk(values, client.MaxTerms) {
		terms = append(terms, client.Terms(field, some...))
	}
	if terms == nil {
		return nil
	}
	return client.AllOf(client.AnyOf(terms...), clause)
}

// readScores gives all that some spans and some events state. Either clause may be nil for none.
func (r *Reader) readScores(ctx context.Context, spans, events client.Object) (scores []trace.Score, err error) {
	var searches []sourceSearch
	g := gathered{}
	if spans != nil {
		searches = append(searches, r.withoutContent(r.spans(spans, nil, g)))
	}
	if events != nil {
		body := client.Object{"query": events, "_source": append(stream.FieldsOf(dialect.ScoreEventKeys...), stream.TraceID, stream.SpanID)}
		searches = append(searches, sourceSearch{Search: r.Logs.Search(body), page: maxSourcePage, forbidden: func() {}, take: func(h client.Hit) error {
			if score, ok := dialect.ScoreIn(new(stream.LogOf(h))); ok {
				scores = append(scores, score)
			}
			return nil
		}})
	}
	if err := r.readSource(ctx, trace.MaxBytes, searches...); err != nil {
		return nil, err
	}
	err = r.dropTruncated(ctx, g)
	for _, d := range g {
		for i := range d.records {
			scores = append(scores, r.Dialects.ScoresOn(&d.records[i])...)
		}
		for _, warning := range d.warnings {
			store.TallyOf(ctx).Warn(trace.Warning{Code: warning.Code, Message: warning.Message})
		}
	}
	return scores, err
}

// ListResponders counts the traces that may have a call with one of these response ids.
func (r *Reader) ListResponders(ctx context.Context, responseIDs []string, into stream.Counts) error {
	for some := range slices.Chunk(responseIDs, maxIDs) {
		m, err := r.Mapping(ctx, r.Traces)
		if err != nil {
			return err
		} else if err := r.ListTraces(ctx, r.Traces, r.maybeSaying(m, some, dialect.ResponseID), into); err != nil {
			return err
		}
	}
	return nil
}

// ConversationScores implements store.Reader for one space.
func (r *Reader) ConversationScores(ctx context.Context, ids []string) ([]trace.Score, error) {
	spans := stream.Annotated("session.")
	events := client.AllOf(stream.HoldingAny(stream.ScoreName), client.NoneOf(client.Exists(stream.TraceID), client.Exists(stream.ScoredResponse)))
	if ids != nil {
		ofSpans, ofEvents, err := r.bothMappings(ctx)
		if err != nil {
			return nil, err
		}
		spans = client.AllOf(spans, r.maybeSaying(ofSpans, ids, dialect.Conversation, dialect.Session))
		events = client.AllOf(events, ofEvents.MaybeEqual(stream.FieldsOf(dialect.ConversationKey), ids))
	}
	scores, err := r.readScores(ctx, spans, events)
	return trace.LatestScores(slices.DeleteFunc(scores, func(score trace.Score) bool {
		return score.Conversation == "" || ids != nil && !slices.Contains(ids, score.Conversation)
	})), err
}

// ScoreNames implements store.Reader for one space.
func (r *Reader) ScoreNames(ctx context.Context) ([]string, error) {
	m, err := r.Mapping(ctx, r.Traces)
	names := stream.Counts{}
	if err == nil {
		err = r.ListValues(ctx, r.Logs, stream.ScoreName, client.Exists(stream.ScoreName), names)
	}
	for i := 0; err == nil && i < len(m.Fields); i++ {
		key := strings.TrimPrefix(m.Fields[i], stream.AttributePrefix)
		if prefix, _, _ := dialect.Annotation(key); key == prefix+"name" && prefix != "" {
			err = r.ListValues(ctx, r.Traces, m.Fields[i], client.Exists(m.Fields[i]), names)
		}
	}
	return names.IDs(), err
}
