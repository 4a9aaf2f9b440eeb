package loaders

import (
	"slices"

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// Detail is a store.Detail as plain data, so that equal ones share a load.
type Detail struct {
	Level store.Level
	Picks []Pick
	// Keys are the attributes that are read of the picked spans, unless they are read Whole.
	Keys  []string
	Whole bool
	// AllRecords says that the level holds for the spans that are not picked too.
	AllRecords bool
}

// Pick chooses spans of each trace. The zero value chooses all.
type Pick struct {
	IDs   []string // unless nil, just these
	Tools bool     // just the tool calls

	After string // a span id, unless empty
	First int    // 0 for no limit
}

// Everything is the detail of whole traces.
var Everything = Detail{Level: store.LevelEvents, Picks: []Pick{{}}, Whole: true, AllRecords: true}

func (p Pick) fromStart() bool { return p.IDs == nil && !p.Tools && p.After == "" }

func (p Pick) all() bool { return p.fromStart() && p.First == 0 }

func (p Pick) in(t *trace.Trace) (spans []*trace.Span) {
	for _, id := range p.IDs {
		spans = append(spans, t.Span(id))
	}
	if p.IDs != nil {
		return spans
	}
	if spans = t.Spans[slices.Index(t.Spans, t.Span(p.After))+1:]; p.Tools {
		spans = slices.DeleteFunc(slices.Clone(spans), func(span *trace.Span) bool { return span.Kind != trace.KindTool })
	}
	if p.First > 0 {
		spans = spans[:min(p.First, len(spans))]
	}
	return spans
}

func (d Detail) forStore() store.Detail {
	detail := store.Detail{Level: d.Level, AllSpans: slices.ContainsFunc(d.Picks, Pick.all)}
	detail.OnlyPicked = !d.AllRecords && !detail.AllSpans && len(d.Picks) > 0
	for _, pick := range d.Picks {
		if pick.fromStart() {
			detail.FirstPicked = max(detail.FirstPicked, pick.First)
		}
	}
	if !d.Whole {
		detail.Keys = append([]string{}, d.Keys...)
	}
	if len(d.Picks) > 0 {
		detail.Pick = func(t *trace.Trace) (spans []*trace.Span) {
			for _, pick := range d.Picks {
				spans = append(spans, pick.in(t)...)
			}
			return spans
		}
	}
	return detail
}
