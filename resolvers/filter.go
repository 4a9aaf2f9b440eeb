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
	count, values := 0, 0
	for leaf := range query.Leaves(filter) {
		count++
		switch leaf := leaf.(type) {
		case query.In:
			values += len(leaf.Values)
		case query.AttributeIn:
			values += len(leaf.Texts)
		}
	}
	if count > maxFilterTests {
		return nil, fault.New(fault.LimitExceeded, "the filter has more than the limit of %d tests; use lists of values in place of `or`", maxFilterTests)
	}
	if values > maxFilterValues {
		return nil, fault.New(fault.LimitExceeded,
			"the filter lists more than the limit of %d values, counting agent keys and conversation ids twice; split it up", maxFilterValues)
	}
	return filter, nil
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
	t.ids(f.UserKey, f.ConversationID, f.TraceID)
	if f.NamePrefix != nil {
		t.add(query.Prefix{Field: query.Name, Text: *f.NamePrefix})
	}
	t.within(query.Duration, f.DurationMs)
	t.within(query.TotalTokens, f.TotalTokens)
	t.endedAfter(f.EndedAfter, c.now)
	t.attributes(query.Spans, f.Attributes)
	t.whether(f.HasContent, query.HasContent{})
	if f.Text != nil {
		t.add(query.Text{Needle: *f.Text})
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
	t.endedAfter(f.EndedAfter, c.now)
	t.attributes(query.Traces, f.Attributes)
	t.whether(f.Agentic, query.HasSpan{Filter: query.Not{Filter: query.Is(query.Kind, trace.KindOther)}})
	if f.AgentKey != nil {
		t.add(query.HasSpan{Filter: query.Is(query.Agent, withHashed(f.AgentKey, trace.HashedAgentKey)...)})
	}
	if f.HasSpan != nil {
		t.add(query.HasSpan{Filter: c.spanTests(f.HasSpan).all()})
	}
	if f.Text != nil {
		t.add(query.HasSpan{Filter: query.Text{Needle: *f.Text}})
	}
	return append(t, logic(c.traceTests, f.And, f.Or, f.Not)...)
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

func (t *tests) endedAfter(moment *model.Moment, now time.Time) {
	if moment != nil {
		at := moment.At(now)
		fraction := query.Milliseconds(at.Sub(at.Truncate(time.Millisecond)))
		t.add(query.Compare{Number: query.End, Operator: query.Above, Value: float64(at.UnixMilli()) + fraction})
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
