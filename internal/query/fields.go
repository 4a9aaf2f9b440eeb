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
	FinishReason Field = "FINISH_REASON"
	Caller       Field = "CALLER"
	WithinTool   Field = "WITHIN_TOOL"
	UserAlias    Field = "USER_ALIAS" // asking for it shows that one knows an id, so it counts as identity
)

// The values of Identity, which says what a span knows of its user without giving it away.
const (
	HasUserID        = "id"
	HasUserName      = "name"
	HasUserIDAndName = "id and name"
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

	Service:   {func(s *trace.Span) string { return s.Service }, func(t *trace.Trace) string { return t.Service }},
	Name:      {func(s *trace.Span) string { return s.Record.Name }, func(t *trace.Trace) string { return t.Name }},
	Status:    {func(s *trace.Span) string { return string(s.Status) }, func(t *trace.Trace) string { return string(t.Status) }},
	Agent:     {func(s *trace.Span) string { return s.Agent.Key }, func(t *trace.Trace) string { return t.AgentKey }},
	User:      {func(s *trace.Span) string { return s.User.Key }, func(t *trace.Trace) string { return t.UserKey }},
	UserAlias: {func(s *trace.Span) string { return s.User.Alias }, aliasOf},

	FinishReason: {ofSpan: func(s *trace.Span) string { return s.Call.FinishReason() }},
	WithinTool:   {ofSpan: func(s *trace.Span) string { return s.WithinTool }},
	Caller:       {ofSpan: func(s *trace.Span) string { return s.Caller }},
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

func aliasOf(t *trace.Trace) string {
	for _, span := range t.Spans {
		if span.User.Key == t.UserKey && span.User.Alias != "" {
			return span.User.Alias
		}
	}
	return ""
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
