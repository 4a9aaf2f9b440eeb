package resolvers

import (
	"context"

	"spangraph/graph"
	"spangraph/internal/query"
)

func outlineOf(fields ...query.Field) query.Outline { return query.Outline{Fields: fields} }

// outlined has the fields of a span that need no more of its trace, with what each is read from.
var outlined = map[string]query.Outline{
	"Node.id":           {},
	"Span.id":           {},
	"Span.spanId":       {},
	"Span.traceId":      {},
	"Span.parentSpanId": {Parent: true},
	"Span.startTime":    {Times: true},
	"Span.endTime":      {Times: true},
	"Span.durationMs":   {Times: true},
	"Span.usage":        {Figures: true},
	"Span.cost":         {Figures: true},
	"Span.name":         outlineOf(query.Name),
	"Span.kind":         outlineOf(query.Kind),
	"Span.service":      outlineOf(query.Service),
	"Span.status":       outlineOf(query.Status),
	"Span.errorType":    outlineOf(query.ErrorType),
	"Span.agent":        outlineOf(query.Agent),
	"Span.user":         outlineOf(query.User),
	"Span.conversation": outlineOf(query.Conversation),

	"Span.toolCall": outlineOf(query.Tool),
	"ToolCall.tool": {},

	"Span.modelCall":         outlineOf(query.Kind),
	"ModelCall.model":        outlineOf(query.Model),
	"ModelCall.modelFamily":  outlineOf(query.Model),
	"ModelCall.requestModel": outlineOf(query.RequestModel),
	"ModelCall.provider":     outlineOf(query.Provider),
}

// selectedOutline gives the outline that answers all that is selected of a list's spans, if there is one.
func selectedOutline(ctx context.Context) (outline query.Outline, suffices bool) {
	list := graph.Resolving(ctx)
	for pending := []graph.Selection{list.Get("nodes"), list.Get("edges").Get("node")}; len(pending) > 0; pending = pending[1:] {
		children := pending[0].Children()
		for _, field := range children.Fields {
			part, known := outlined[field.ObjectDefinition.Name+"."+field.Name]
			if !known && field.Name != "__typename" {
				return query.Outline{}, false
			}
			if outline.Add(part); field.Name == "toolCall" || field.Name == "modelCall" {
				pending = append(pending, children.Only(field))
			}
		}
	}
	return outline, true
}
