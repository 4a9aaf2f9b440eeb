package query

import (
	"maps"
	"slices"

	"spangraph/internal/trace"
)

// Outline names the parts of each span that a page gives without loading its trace. The ids are always there.
type Outline struct {
	Fields  []Field // among those of FullOutline
	Times   bool    // the start and the duration
	Figures bool    // the counted usage and cost
	Parent  bool    // the id of its parent
}

var outlineFields = map[Field]func(Row) *string{
	Name:         func(r Row) *string { return &r.Span.Record.Name },
	Kind:         func(r Row) *string { return (*string)(&r.Span.Kind) },
	Service:      func(r Row) *string { return &r.Span.Service },
	Status:       func(r Row) *string { return (*string)(&r.Span.Status) },
	ErrorType:    func(r Row) *string { return &r.Span.ErrorType },
	Agent:        func(r Row) *string { return &r.Span.Agent.Key },
	User:         func(r Row) *string { return &r.Span.User.Key },
	Conversation: func(r Row) *string { return &r.Trace.Conversation },
	Tool:         func(r Row) *string { return &r.Span.Tool.Name },
	Model:        func(r Row) *string { return &r.Span.Call.ResponseModel },
	RequestModel: func(r Row) *string { return &r.Span.Call.RequestModel },
	Provider:     func(r Row) *string { return &r.Span.Call.Provider },
}

// FullOutline has all that an outline can.
func FullOutline() Outline {
	return Outline{Fields: slices.Sorted(maps.Keys(outlineFields)), Times: true, Figures: true, Parent: true}
}

// Add widens the outline by another.
func (o *Outline) Add(other Outline) {
	o.Fields = With(o.Fields, other.Fields...)
	o.Times, o.Figures, o.Parent = o.Times || other.Times, o.Figures || other.Figures, o.Parent || other.Parent
}

// Row gives the span at a position, alone in its trace, with the outline's fields as read gives them.
func (o *Outline) Row(space string, at Position, read func(Field) string) Row {
	span := &trace.Span{Record: &trace.Record{TraceID: at.TraceID, SpanID: at.SpanID}}
	row := Row{Span: span, Trace: &trace.Trace{Summary: trace.Summary{Ref: trace.Ref{Space: space, TraceID: at.TraceID}}, Spans: []*trace.Span{span}}}
	for _, field := range o.Fields {
		*outlineFields[field](row) = read(field)
	}
	return row
}
