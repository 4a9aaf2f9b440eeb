package resolvers

import (
	"context"
	"slices"

	"github.com/99designs/gqlgen/graphql"

	"spangraph/graph"
	"spangraph/internal/query"
	"spangraph/internal/store"
)

// details has the fields that need more of a trace than store.Figures.
var details = map[string]store.Detail{
	"Span.attribute": store.Attributes, "Span.attributes": store.Attributes, "Span.resourceAttributes": store.Attributes,
	"Trace.warnings": store.Attributes, "Span.links": store.Attributes, "ToolCall.callId": store.Attributes, "Span.events": store.Events,
	"ModelCall.temperature": store.Events, "ModelCall.finishReasons": store.Events, "ModelCall.timeToFirstTokenMs": store.Events,
}

// contentDetails has those that need more only for a caller who may read content.
var contentDetails = map[string]store.Detail{
	"Span.statusMessage": store.Attributes, "ToolCall.description": store.Attributes,
	"Span.content": store.Events, "Span.contentState": store.Events,
	"Trace.input": store.Events, "Trace.output": store.Events, "Trace.findings": store.Events, "Trace.export": store.Events,
}

// ownLoaders are the types whose fields load traces for themselves.
var ownLoaders = []string{"Space", "Conversation", "Agent", "Tool", "User"}

// selectedDetail gives the least detail that answers all that is selected below the current field, of
// the traces that it yields or that hold its spans.
func selectedDetail(ctx context.Context) store.Detail {
	readsContent := reader(ctx).ReadsContent()
	detail := store.Figures
	for level := graph.Resolving(ctx).Children(); len(level.Fields) > 0; level = level.Children() {
		level = level.Where(func(field graphql.CollectedField) bool {
			return !slices.Contains(ownLoaders, field.ObjectDefinition.Name)
		})
		for _, field := range level.Fields {
			name := field.ObjectDefinition.Name + "." + field.Name
			detail = max(detail, details[name])
			if readsContent {
				detail = max(detail, contentDetails[name])
			}
			if name == "Trace.spans" {
				detail = max(detail, filterDetail(level.Only(field).Argument("filter")))
			}
		}
	}
	return detail
}

// selectedPart gives what a list reads of its traces' summaries. Their spans are loaded apart.
func selectedPart(list graph.Selection) query.Part {
	owners := []string{"service", "conversation", "agent", "user"}
	if list.Get("nodes").Has(owners...) || list.Get("edges").Get("node").Has(owners...) {
		return query.WholeSummary
	}
	return query.AllButOwners
}

// filterDetail gives the detail that a SpanFilter, as it was sent, is evaluated on.
func filterDetail(filter any) store.Detail {
	detail := store.Figures
	fields, _ := filter.(map[string]any)
	for name, value := range fields {
		switch {
		case value == nil:
		case name == "text" || name == "hasContent":
			return store.Events
		case name == "attributes":
			detail = max(detail, store.Attributes)
		case name == "and" || name == "or" || name == "not":
			for _, inner := range graphql.CoerceList(value) {
				detail = max(detail, filterDetail(inner))
			}
		}
	}
	return detail
}
