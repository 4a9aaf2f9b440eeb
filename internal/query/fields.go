package query

import (
	"maps"
	"slices"

	"spangraph/internal/trace"
)

// Field is a text property of a span or a trace. A row without a value has the empty text. The values
// are the API's dimensions, where it has one.
type Field string

// The fields that code names.
const (
	Space        Field = "SPACE"
	TraceID      Field = "TRACE_ID"
	Service      Field = "SERVICE"
	Name         Field = "NAME"
	Status       Field = "STATUS"
	Agent        Field = "AGENT"
	AgentName    Field = "AGENT_NAME"
	User         Field = "USER"
	SoleUser     Field = "SOLE_USER"
	Identity     Field = "IDENTITY"
	Conversation Field = "CONVERSATION"
	Kind         Field = "KIND"
	ErrorType    Field = "ERROR_TYPE"
	Model        Field = "MODEL"
	ModelFamily  Field = "MODEL_FAMILY"
	Dialect      Field = "DIALECT"
	RequestModel Field = "REQUEST_MODEL"
	Provider     Field = "PROVIDER"
	Tool         Field = "TOOL"
)

// The values of Identity, which says what a span knows of its user without giving it away.
const (
	HasUserID        = "id"
	HasUserName      = "name"
	HasUserIDAndName = "id and name"
)

// Number is a numeric property of a span or a trace. Times are in milliseconds, since 1970 for Start and End.
// The values are the API's fields of Stats, where it has one.
type Number string

// The numbers that code names.
const (
	Start       Number = "start"
	End         Number = "end"
	Duration    Number = "durationMs"
	TotalTokens Number = "totalTokens"
	Cost        Number = "costUsd"
	ErrorCount  Number = "errors"
)

// fields and numbers define all that can be filtered, grouped, sorted and measured. Stores keep a column for each
// entry. A span has its trace's value of a field that is not defined on spans.
var fields = map[Field]struct {
	ofSpan  func(*trace.Span) string
	ofTrace func(*trace.Trace) string
}{
	Space:        {nil, func(t *trace.Trace) string { return t.Space }},
	TraceID:      {nil, func(t *trace.Trace) string { return t.TraceID }},
	SoleUser:     {nil, func(t *trace.Trace) string { return t.SoleUserKey }},
	Conversation: {nil, func(t *trace.Trace) string { return t.Conversation }},

	Service: {func(s *trace.Span) string { return s.Service }, func(t *trace.Trace) string { return t.Service }},
	Name:    {func(s *trace.Span) string { return s.Record.Name }, func(t *trace.Trace) string { return t.Name }},
	Status:  {func(s *trace.Span) string { return string(s.Status) }, func(t *trace.Trace) string { return string(t.Status) }},
	Agent:   {func(s *trace.Span) string { return s.Agent.Key }, func(t *trace.Trace) string { return t.AgentKey }},
	User:    {func(s *trace.Span) string { return s.User.Key }, func(t *trace.Trace) string { return t.UserKey }},

	AgentName:    {ofSpan: func(s *trace.Span) string { return s.Agent.Name }},
	Identity:     {ofSpan: identityOf},
	Kind:         {ofSpan: func(s *trace.Span) string { return string(s.Kind) }},
	ErrorType:    {ofSpan: func(s *trace.Span) string { return s.ErrorType }},
	Model:        {ofSpan: func(s *trace.Span) string { return s.Call.Model() }},
	ModelFamily:  {ofSpan: func(s *trace.Span) string { return s.Call.Family() }},
	Dialect:      {ofSpan: func(s *trace.Span) string { return s.Dialect.Name() }},
	RequestModel: {ofSpan: func(s *trace.Span) string { return s.Call.RequestModel }},
	Provider:     {ofSpan: func(s *trace.Span) string { return s.Call.Provider }},
	Tool:         {ofSpan: func(s *trace.Span) string { return s.Tool.Name }},
}

var numbers = map[Number]func(Row) (float64, bool){
	Start:    func(r Row) (float64, bool) { return float64(r.Start().UnixMilli()), true },
	End:      func(r Row) (float64, bool) { return float64(r.Start().UnixMilli()) + Milliseconds(r.duration()), true },
	Duration: func(r Row) (float64, bool) { return Milliseconds(r.duration()), true },
	TotalTokens: func(r Row) (float64, bool) {
		if usage, _ := r.Figures(); usage != nil {
			return float64(usage.Total()), true
		}
		return 0, false
	},
	Cost: func(r Row) (float64, bool) {
		if _, cost := r.Figures(); cost != nil {
			usd, known := cost.USD()
			return Round(usd), known
		}
		return 0, false
	},
	ErrorCount: func(r Row) (float64, bool) {
		if r.Span == nil {
			return float64(r.Trace.ErrorCount), true
		} else if r.Span.Status == trace.StatusError {
			return 1, true
		}
		return 0, true
	},
}

func identityOf(s *trace.Span) string {
	switch hasID, hasName := s.User.ID != "", s.User.Name != ""; {
	case hasID && hasName:
		return HasUserIDAndName
	case hasID:
		return HasUserID
	case hasName:
		return HasUserName
	}
	return ""
}

// Fields lists the fields of which each row of the subject has its own value.
func (s Subject) Fields() []Field {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(field Field) bool { return !s.Owns(field) })
}

// Owns reports whether the field is among the subject's Fields.
func (s Subject) Owns(field Field) bool {
	return s == Spans && fields[field].ofSpan != nil || s == Traces && fields[field].ofTrace != nil
}

// Numbers lists all numbers.
func Numbers() []Number { return slices.Sorted(maps.Keys(numbers)) }

// Reader gives the function that reads the field.
func (f Field) Reader() func(Row) string {
	entry := fields[f]
	return func(r Row) string {
		if r.Span != nil && entry.ofSpan != nil {
			return entry.ofSpan(r.Span)
		} else if entry.ofTrace != nil {
			return entry.ofTrace(r.Trace)
		}
		return ""
	}
}

// Reader gives the function that reads the number and tells whether a row has one. It is nil for an unknown number.
func (n Number) Reader() func(Row) (float64, bool) { return numbers[n] }
