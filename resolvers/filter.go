package resolvers

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/models"
	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Elasticsearch refuses 300 nested conditions, and more than 10,000 values in one list.
const (
	maxFilterTests  = 200
	maxFilterValues = 10_000
)

// chooser reads the arguments that choose rows, as of one moment.
type chooser struct{ now time.Time }

func (c chooser) spanFilter(f *model.SpanFilter) (query.Filter, error) {
	return checked(c.spanTests(f))
}

func (c chooser) traceFilter(f *model.TraceFilter) (query.Filter, error) {
	return checked(c.traceTests(f))
}

func checked(t tests) (query.Filter, error) {
	filter := query.And(t...)
	values := 0
	for pending := []query.Filter{filter}; len(pending) > 0; pending = pending[1:] {
		pending = append(pending, query.Parts(pending[0])...)
		switch leaf := pending[0].(type) {
		case query.HasScore:
			if values += len(leaf.Labels); leaf.Name == "" {
				return nil, errNoScoreName
			}
		case query.In:
			values += len(leaf.Values)
		case query.AttributeIn:
			values += len(leaf.Texts)
		}
	}
	if testsIn(filter) > maxFilterTests {
		return nil, fault.New(fault.LimitExceeded, "the filter has more than the limit of %d tests; use lists of values in place of `or`", maxFilterTests)
	}
	if values > maxFilterValues {
		return nil, fault.New(fault.LimitExceeded,
			"the filter lists more than the limit of %d values, counting agent keys, user ids and conversation ids twice; split it up", maxFilterValues)
	}
	return filter, nil
}

func testsIn(filter query.Filter) (count int) {
	switch filter.(type) {
	case nil, query.All, query.Any, query.Not, query.HasSpan:
	default:
		count = 1
	}
	for _, part := range query.Parts(filter) {
		count += testsIn(part)
	}
	return count
}

func (c chooser) spanTests(f *model.SpanFilter) (t tests) {
	if f == nil {
		return nil
	}
	t.in(query.Kind, texts(f.Kind))
	t.in(query.Name, f.Name)
	t.in(query.Status, texts(f.Status))
	t.in(query.Service, f.Service)
	t.in(query.Model, f.Model)
	if f.ModelFamily != nil {
		t.in(query.ModelFamily, model.Each(f.ModelFamily, models.Family))
	}
	t.in(query.RequestModel, f.RequestModel)
	t.in(query.Provider, f.Provider)
	t.in(query.Tool, f.Tool)
	t.in(query.ErrorType, f.ErrorType)
	t.in(query.Agent, withHashed(f.AgentKey, trace.HashedAgentKey))
	t.in(query.Caller, withHashed(f.CallerKey, trace.HashedAgentKey))
	t.ids(f.UserKey, f.ConversationID, f.TraceID)
	if f.NamePrefix != nil {
		t.add(query.Prefix{Field: query.Name, Text: *f.NamePrefix})
	}
	t.within(query.Duration, f.DurationMs)
	t.within(query.TotalTokens, f.TotalTokens)
	t.moment(query.Start, query.AtLeast, f.StartedFrom, c.now)
	t.moment(query.Start, query.Below, f.StartedBefore, c.now)
	t.moment(query.End, query.Above, f.EndedAfter, c.now)
	t.attributes(query.Spans, f.Attributes)
	t.whether(f.HasContent, query.HasContent{})
	if f.Text != nil {
		t.add(query.Text{Needle: *f.Text})
	}
	if f.FinishReason != nil {
		t.in(query.FinishReason, model.Each(f.FinishReason, dialect.FinishReasonOf))
	}
	t.within(query.FirstToken, f.TimeToFirstTokenMs)
	t.within(query.Cost, f.CostUsd)
	if f.ErrorText != nil {
		t.add(query.ErrorText{Needle: *f.ErrorText})
	}
	t.userIDs(f.UserID)
	t.score(f.Score)
	for i, other := range []*model.SpanFilter{f.Under, f.Above, f.After} {
		if other != nil {
			t.add(query.Related{Relation: []query.Relation{query.Under, query.Over, query.After}[i], Filter: c.spanTests(other).all()})
		}
	}
	return append(t, logic(c.spanTests, f.And, f.Or, f.Not)...)
}

func (c chooser) traceTests(f *model.TraceFilter) (t tests) {
	if f == nil {
		return nil
	}
	t.in(query.Name, f.Name)
	t.in(query.Status, texts(f.Status))
	t.in(query.Service, f.Service)
	t.ids(f.UserKey, f.ConversationID, f.TraceID)
	if f.TraceIDPrefix != nil {
		t.add(query.Prefix{Field: query.TraceID, Text: strings.ToLower(*f.TraceIDPrefix)})
	}
	t.whether(f.HasError, query.Compare{Number: query.ErrorCount, Operator: query.Above})
	t.within(query.Duration, f.DurationMs)
	t.within(query.TotalTokens, f.TotalTokens)
	t.within(query.Cost, f.CostUsd)
	t.moment(query.End, query.Above, f.EndedAfter, c.now)
	t.attributes(query.Traces, f.Attributes)
	t.whether(f.Agentic, query.Agentic)
	if f.AgentKey != nil {
		t.add(query.HasSpan{Filter: query.Is(query.Agent, withHashed(f.AgentKey, trace.HashedAgentKey)...)})
	}
	if f.HasSpan != nil {
		t.add(query.HasSpan{Filter: c.spanTests(f.HasSpan).all()})
	}
	if f.Text != nil {
		t.add(query.HasSpan{Filter: query.Text{Needle: *f.Text}})
	}
	t.within(query.ModelCalls, f.ModelCallCount)
	t.within(query.ToolCalls, f.ToolCallCount)
	if f.Finding != nil {
		t.add(query.HasSpan{Filter: query.Any(model.Each(f.Finding, func(kind model.FindingKind) query.Filter { return spansOfFinding[kind] }))})
	}
	t.userIDs(f.UserID)
	t.score(f.Score)
	return append(t, logic(c.traceTests, f.And, f.Or, f.Not)...)
}

// spansOfFinding match some span of each trace that has the finding.
var spansOfFinding = map[model.FindingKind]query.Filter{
	model.FindingKindSlowestStep:      query.Compare{Number: query.SelfTime, Operator: query.Above},
	model.FindingKindCostliestCall:    query.All{query.Is(query.Kind, trace.KindModel, trace.KindEmbedding), query.Compare{Number: query.Cost, Operator: query.Above}},
	model.FindingKindRelayCall:        query.Has(query.RelayTime),
	model.FindingKindRepeatedToolCall: query.Has(query.RepeatTime),
	model.FindingKindFailedToolCall:   query.All{toolCalls, query.Is(query.Status, trace.StatusError)},
}

func logic[F any](testsOf func(*F) tests, and, or []*F, not *F) (t tests) {
	for _, f := range and {
		t = append(t, testsOf(f)...)
	}
	if or != nil {
		t.add(query.Any(model.Each(or, func(f *F) query.Filter { return testsOf(f).all() })))
	}
	if not != nil {
		t.add(query.Not{Filter: testsOf(not).all()})
	}
	return t
}

// tests are filters that must all match. Its methods add nothing for an argument that was left out.
type tests []query.Filter

// all joins the tests into a filter that is never nil.
func (t tests) all() query.Filter {
	if len(t) == 1 {
		return t[0]
	}
	return query.All(t)
}

func (t *tests) add(filter query.Filter) { *t = append(*t, filter) }

func (t *tests) in(field query.Field, values []string) {
	if values != nil {
		t.add(query.In{Field: field, Values: values})
	}
}

func (t *tests) ids(users, conversations, traces []string) {
	t.in(query.User, users)
	t.in(query.Conversation, withHashed(conversations, trace.Hash))
	if traces != nil {
		t.in(query.TraceID, model.Each(traces, strings.ToLower))
	}
}

func (t *tests) userIDs(ids []string) {
	if ids != nil {
		keys := model.Each(ids, trace.Hash)
		t.add(query.Any{query.Is(query.User, keys...), query.Is(query.UserAlias, keys...)})
	}
}

func (t *tests) score(f *model.ScoreFilter) {
	if f != nil {
		t.add(hasScore(f))
	}
}

func hasScore(f *model.ScoreFilter) query.HasScore {
	test := query.HasScore{Name: f.Name, Labels: f.Label}
	eachBound(f.Value, func(operator query.Operator, value float64) {
		test.Bounds = append(test.Bounds, query.Bound{Operator: operator, Value: value})
	})
	return test
}

func (t *tests) whether(holds *bool, filter query.Filter) {
	switch {
	case holds == nil:
	case *holds:
		t.add(filter)
	default:
		t.add(query.Not{Filter: filter})
	}
}

func (t *tests) within(number query.Number, r *model.NumberRange) {
	eachBound(r, func(operator query.Operator, value float64) {
		t.add(query.Compare{Number: number, Operator: operator, Value: value})
	})
}

func (t *tests) moment(number query.Number, operator query.Operator, moment *model.Moment, now time.Time) {
	if moment != nil {
		at := moment.At(now)
		fraction := query.Milliseconds(at.Sub(at.Truncate(time.Millisecond)))
		t.add(query.Compare{Number: number, Operator: operator, Value: float64(at.UnixMilli()) + fraction})
	}
}

func (t *tests) attributes(subject query.Subject, filters []*model.AttributeFilter) {
	for _, f := range filters {
		attribute, before := model.AttributeOf(subject, f.Key, f.On), len(*t)
		if f.Equals != nil {
			t.add(query.AttributeIn{Attribute: attribute, Texts: []string{textOf(*f.Equals)}})
		}
		if f.In != nil {
			t.add(query.AttributeIn{Attribute: attribute, Texts: model.Each(f.In, textOf)})
		}
		if f.Prefix != nil {
			t.add(query.AttributePrefix{Attribute: attribute, Text: *f.Prefix})
		}
		eachBound(f.Range, func(operator query.Operator, value float64) {
			t.add(query.AttributeCompare{Attribute: attribute, Operator: operator, Value: value})
		})
		t.whether(f.Exists, query.HasAttribute{Attribute: attribute})
		if len(*t) == before {
			t.add(query.HasAttribute{Attribute: attribute})
		}
	}
}

func eachBound(r *model.NumberRange, do func(query.Operator, float64)) {
	if r == nil {
		return
	}
	operators := []query.Operator{query.Above, query.AtLeast, query.Below, query.AtMost}
	for i, value := range []*float64{r.Gt, r.Gte, r.Lt, r.Lte} {
		if value != nil {
			do(operators[i], *value)
		}
	}
}

// textOf gives the text that an attribute with this value has. A float would round a long integer.
func textOf(value model.JSON) string {
	if integer, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return query.TextOf(integer)
	}
	var decoded any
	if json.Unmarshal([]byte(value), &decoded) != nil { // a number that no attribute can hold
		return string(value)
	}
	return query.TextOf(decoded)
}

func texts[T ~string](values []T) []string {
	if values == nil {
		return nil
	}
	return model.Each(values, func(value T) string { return string(value) })
}

// withHashed adds the form in which Agent Builder stores each id by default.
func withHashed(ids []string, hash func(string) string) []string {
	if len(ids) == 0 {
		return ids
	}
	return slices.Concat(ids, model.Each(ids, hash))
}
