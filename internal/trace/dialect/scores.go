package dialect

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"spangraph/internal/trace"
)

// OpenTelemetry's event for a score, and its keys.
const (
	EvaluationEvent     = "gen_ai.evaluation.result"
	EvaluationNameKey   = "gen_ai.evaluation.name"
	evaluationValueKey  = "gen_ai.evaluation.score.value"
	evaluationLabelKey  = "gen_ai.evaluation.score.label"
	EvaluationReasonKey = "gen_ai.evaluation.explanation"
	ResponseIDKey       = "gen_ai.response.id"
	ConversationKey     = "gen_ai.conversation.id"
	// The conventions have no keys for these two.
	evaluationSourceKey = "spangraph.evaluation.source"
	evaluationAuthorKey = "spangraph.evaluation.author"
)

// ScoreEventKeys are those that a score is read from in an event.
var ScoreEventKeys = []string{
	EvaluationNameKey, evaluationValueKey, evaluationLabelKey, EvaluationReasonKey, evaluationSourceKey, evaluationAuthorKey, ResponseIDKey, ConversationKey,
}

// ScoreIn implements trace.Dialects. Any event that names an evaluation is one, since SDKs lose events' names.
func (*Set) ScoreIn(log *trace.Log) (trace.Score, bool) { return ScoreIn(log) }

// ScoreIn reads the score that an event or a log record states.
func ScoreIn(log *trace.Log) (trace.Score, bool) {
	if log.Attributes[EvaluationNameKey] == nil {
		return trace.Score{}, false
	}
	field := func(key string) any { return at(log.Attributes[key], "") }
	score, ok := newScore(log.Time, field(EvaluationNameKey), field(evaluationValueKey), field(evaluationLabelKey),
		field(EvaluationReasonKey), field(evaluationSourceKey), field(evaluationAuthorKey))
	// A judge that runs by itself logs under its own span, so the response id says more.
	switch responseID := trace.AsText(field(ResponseIDKey)); {
	case responseID != "":
		score.ResponseID = responseID
	case log.TraceID != "":
		score.TraceID, score.SpanID = log.TraceID, log.SpanID
	default:
		score.Conversation = trace.AsText(field(ConversationKey))
	}
	return score, ok && score.Target != trace.Target{}
}

// LogOf gives the log record that ScoreIn reads a score back from.
func LogOf(score *trace.Score) trace.Log {
	attributes := trace.Attributes{
		EvaluationNameKey: score.Name, evaluationLabelKey: score.Label, EvaluationReasonKey: score.Explanation, evaluationSourceKey: string(score.Source),
		evaluationAuthorKey: cmp.Or(score.Author, score.AuthorKey), ResponseIDKey: score.ResponseID, ConversationKey: score.Conversation,
	}
	maps.DeleteFunc(attributes, func(_ string, value any) bool { return value == "" })
	if score.Value != nil {
		attributes[evaluationValueKey] = *score.Value
	}
	return trace.Log{TraceID: score.TraceID, SpanID: score.SpanID, Event: trace.Event{Name: EvaluationEvent, Time: score.Time, Attributes: attributes}}
}

var sourceBySpelling = map[string]trace.ScoreSource{"HUMAN": trace.ScoreByHuman, "LLM": trace.ScoreByModel, "MODEL": trace.ScoreByModel, "CODE": trace.ScoreByCode}

// MaxScore is the greatest size of a value, which keeps sums of squares finite.
const MaxScore = 1e15

// newScore is false for a judge that failed, and so says nothing.
func newScore(at time.Time, name, value, label, explanation, source, author any) (trace.Score, bool) {
	score := trace.Score{
		Name: trace.AsText(name), Label: trace.AsText(label), Explanation: trace.AsText(explanation), Author: trace.AsText(author),
		Source: sourceBySpelling[strings.ToUpper(trace.AsText(source))], Time: at.Truncate(time.Millisecond),
	}
	if number, ok := trace.AsNumber(value); ok && math.Abs(number) <= MaxScore {
		score.Value = &number
	} else if text := trace.AsText(value); text == "true" || text == "false" {
		score.Value = new(map[string]float64{"true": 1}[text])
	}
	return score, score.Name != "" && (score.Value != nil || score.Label != "" || score.Explanation != "")
}

// AnnotationNames gives patterns, in which * stands for any text, of the keys that name OpenInference's scores of a scope.
func AnnotationNames(scope string) []string {
	return []string{scope + "annotations.*.annotation.name", scope + "evaluations.*.evaluation.name"}
}

// annotationKey matches OpenInference's, such as trace.annotations.0.annotation.score.
var annotationKey = regexp.MustCompile(`^((?:(trace|session)\.)?(?:annotations\.\d+\.annotation|evaluations\.\d+\.evaluation)\.)(\w+)`)

// Annotation takes one of OpenInference's keys for a score apart. The scope is "trace", "session" or empty.
func Annotation(key string) (prefix, scope, field string) {
	if strings.Contains(key, "tions.") { // which spares most keys the pattern
		if parts := annotationKey.FindStringSubmatch(key); parts != nil {
			return parts[1], parts[2], parts[3]
		}
	}
	return "", "", ""
}

var annotationClasses = map[string]Class{
	"name": ClassStructure, "score": ClassStructure, "label": ClassStructure, "annotator_kind": ClassStructure,
	"explanation": ClassContent, "identifier": ClassIdentity, "metadata": ClassMixed,
}

// annotationClass is ClassUnknown for any other key.
func annotationClass(key string) Class {
	prefix, _, field := Annotation(key)
	if class := annotationClasses[field]; class == ClassUnknown || key == prefix+field {
		return class
	}
	return ClassMixed
}

// affectsScores reports whether a key can change a score in more than its explanation.
func affectsScores(key string) bool {
	class := annotationClass(key)
	return class == ClassStructure || class == ClassIdentity
}

// ScoresOn implements trace.Dialects.
func (s *Set) ScoresOn(record *trace.Record) (scores []trace.Score) {
	for _, event := range record.Events {
		if score, ok := ScoreIn(&trace.Log{TraceID: record.TraceID, SpanID: record.SpanID, Event: event}); ok {
			scores = append(scores, score)
		}
	}
	var names []string
	for key := range record.Attributes {
		if prefix, _, field := Annotation(key); key == prefix+field && field == "name" {
			names = append(names, key)
		}
	}
	slices.Sort(names)
	for _, key := range names {
		prefix, scope, _ := Annotation(key)
		field := func(name string) any { return at(record.Attributes[prefix+name], "") }
		// An explanation alone would make a score that only some readers of a store see.
		score, ok := newScore(record.Start, field("name"), field("score"), field("label"), nil, field("annotator_kind"), field("identifier"))
		if ok {
			score.Target, score.Explanation = s.annotationTarget(record, scope), trace.AsText(field("explanation"))
			scores = append(scores, score)
		}
	}
	return scores
}

// annotationTarget follows the one link of a later verdict.
func (s *Set) annotationTarget(record *trace.Record, scope string) trace.Target {
	if scope == "session" {
		r := s.begin(record)
		defer r.release()
		if id := cmp.Or(r.text(Conversation), r.text(Session)); id != "" {
			return trace.Target{Conversation: id}
		}
	}
	target := trace.Target{TraceID: record.TraceID, SpanID: record.SpanID}
	if len(record.Links) == 1 && record.Links[0].TraceID != "" {
		target = trace.Target{TraceID: record.Links[0].TraceID, SpanID: record.Links[0].SpanID}
	}
	if scope != "" {
		target.SpanID = ""
	}
	return target
}
