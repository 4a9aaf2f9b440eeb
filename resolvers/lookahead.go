package resolvers

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"spangraph/graph"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/loaders"
)

// need is what a field needs of a trace beyond store.Figures.
type need struct {
	level store.Level
	// whole says that it reads the attributes or the events of its span, or of those in picks.
	whole       bool
	picks       []loaders.Pick
	withContent bool // it needs nothing for a caller who may not read content
	onlyPicked  bool // of the other spans it needs only the figures
}

var allSpans = []loaders.Pick{{}}

var needs = map[string]need{
	"Span.resourceAttributes": {level: store.LevelRecords},
	"Span.links":              {level: store.LevelRecords},
	"Trace.warnings":          {level: store.LevelRecords},
	"ToolCall.callId":         {level: store.LevelRecords},
	"Score.explanation":       {level: store.LevelRecords, withContent: true},
	"Span.statusMessage":      {level: store.LevelRecords, withContent: true},

	"ModelCall.temperature":        {level: store.LevelEvents},
	"ModelCall.finishReasons":      {level: store.LevelEvents},
	"ModelCall.timeToFirstTokenMs": {level: store.LevelEvents},

	"Span.attributes":      {level: store.LevelRecords, whole: true},
	"Span.events":          {level: store.LevelEvents, whole: true},
	"ToolCall.description": {level: store.LevelRecords, whole: true, withContent: true},
	"Span.content":         {level: store.LevelEvents, whole: true, withContent: true},
	"Span.contentState":    {level: store.LevelEvents, whole: true, withContent: true},
	"Trace.findings":       {level: store.LevelEvents, whole: true, withContent: true, onlyPicked: true, picks: []loaders.Pick{{Tools: true}}},
	"Trace.export":         {level: store.LevelEvents, whole: true, withContent: true, picks: allSpans},
}

// ownLoaders are the types whose fields load traces for themselves.
var ownLoaders = []string{"Space", "Conversation", "Agent", "Tool", "User"}

// selectedDetail gives the least detail that answers all that is selected below the current field, of
// the traces that it yields, or of those that hold the spans that it yields.
func selectedDetail(ctx context.Context, spanIDs ...string) loaders.Detail {
	l := lookahead{readsContent: reader(ctx).ReadsContent()}
	l.visit(graph.Resolving(ctx), []loaders.Pick{{IDs: append([]string{}, spanIDs...)}})
	return l.Detail
}

type lookahead struct {
	loaders.Detail
	readsContent bool
}

// visit goes through the fields below a selection. Any spans that it yields are among the picked ones.
func (l *lookahead) visit(selection graph.Selection, spans []loaders.Pick) {
	children := selection.Children()
	for _, field := range children.Fields {
		if slices.Contains(ownLoaders, field.ObjectDefinition.Name) {
			continue
		}
		one, below := children.Only(field), spans
		switch name := field.ObjectDefinition.Name + "." + field.Name; name {
		case "Span.attribute":
			key, _ := graphql.UnmarshalString(one.Argument("key"))
			l.Keys = query.With(l.Keys, key)
			l.add(need{level: store.LevelRecords, picks: spans}, nil)
		case "Trace.root":
			below = []loaders.Pick{{First: 1}}
		case "Trace.span":
			id, _ := graphql.UnmarshalID(one.Argument("spanId"))
			below = []loaders.Pick{{IDs: []string{strings.ToLower(id)}}}
		case "Trace.spans":
			below = []loaders.Pick{pickOfPage(one)}
			l.addFilter(one.Argument("filter"))
		default:
			l.add(needs[name], spans)
			if yields := field.Definition.Type.Name(); yields == "Span" && !strings.HasPrefix(name, "SpanConnection.") && name != "SpanEdge.node" {
				below = allSpans
			}
		}
		l.visit(one, below)
	}
}

func (l *lookahead) add(n need, own []loaders.Pick) {
	if n.withContent && !l.readsContent {
		return
	}
	l.AllRecords = l.AllRecords || n.level > store.LevelFigures && !n.onlyPicked
	if l.Level, l.Whole = max(l.Level, n.level), l.Whole || n.whole; n.whole && n.picks == nil {
		n.picks = own
	}
	for _, pick := range n.picks {
		if !slices.ContainsFunc(l.Picks, func(other loaders.Pick) bool { return reflect.DeepEqual(pick, other) }) {
			l.Picks = append(l.Picks, pick)
		}
	}
}

// pickOfPage gives at least the spans on a page of Trace.spans. The resolver refuses arguments that cannot be read.
func pickOfPage(field graph.Selection) (pick loaders.Pick) {
	if text, ok := field.Argument("after").(string); ok {
		after, _ := decodeCursor(text)
		pick.After = after.position.SpanID
	}
	if field.Argument("filter") == nil {
		pick.First, _ = graphql.UnmarshalInt(field.Argument("first"))
	}
	return pick
}

// addFilter adds what a SpanFilter, as it was sent, is evaluated on.
func (l *lookahead) addFilter(filter any) {
	fields, _ := filter.(map[string]any)
	for name, value := range fields {
		switch {
		case value == nil:
		case name == "finishReason" || name == "timeToFirstTokenMs":
			l.add(need{level: store.LevelEvents}, nil)
		case name == "text" || name == "hasContent" || name == "errorText":
			l.add(need{level: store.LevelEvents, whole: true}, allSpans)
		case name == "attributes":
			for _, test := range graphql.CoerceList(value) {
				parts, _ := test.(map[string]any)
				key, _ := graphql.UnmarshalString(parts["key"])
				l.Keys = query.With(l.Keys, key)
			}
			slices.Sort(l.Keys) // a map has no order
			l.add(need{level: store.LevelRecords, picks: allSpans}, nil)
		case slices.Contains([]string{"and", "or", "not", "under", "above", "after"}, name):
			for _, inner := range graphql.CoerceList(value) {
				l.addFilter(inner)
			}
		}
	}
}
