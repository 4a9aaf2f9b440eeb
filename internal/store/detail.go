package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// Level says how much of every span to load. Each includes those before it.
type Level int

const (
	// LevelFigures gives the tree, kinds, models, tools, owners, usage and cost. Records hold their ids, name, kind and times.
	LevelFigures Level = iota
	// LevelRecords adds all warnings, all that scores say, and the rest of each record but for its attributes and events.
	LevelRecords
	// LevelEvents adds all of trace.ModelCall.
	LevelEvents
)

// Detail says how much of a trace to load. Attributes and events can be far larger than the rest, so they
// are only sure to be there on the spans that are picked, and on those that their content is read from.
type Detail struct {
	Level Level
	// AllSpans picks all spans, and Pick some. Picked spans have their attributes, and at LevelEvents their events.
	AllSpans bool
	Pick     func(*trace.Trace) []*trace.Span
	// FirstPicked is how many of a trace's first spans Pick is known to choose. A shorter trace can be read in one go.
	FirstPicked int

	Keys           []string // unless nil, the only attributes that picked spans need
	WithoutContent bool     // they do not need what is known to be content

	OnlyPicked bool // the spans that are not picked need only their figures
	// MaxBytes bounds what is loaded of picked spans; 0 is trace.MaxBytes. Those past it get a trace.ContentGap.
	MaxBytes int64
}

// The plainest details.
var (
	Figures    = Detail{}
	Attributes = Detail{Level: LevelRecords, AllSpans: true}
	Events     = Detail{Level: LevelEvents, AllSpans: true}
)

// DetailOf gives the least that holds a detail.
func DetailOf(detail query.Detail) Detail {
	if detail != query.ToolArguments {
		return Detail{Level: LevelEvents}
	}
	return Detail{Level: LevelEvents, Pick: toolsUsedAgain, OnlyPicked: true}
}

func toolsUsedAgain(t *trace.Trace) []*trace.Span {
	tools, uses := content.OfKind(t.Spans, trace.KindTool), map[string]int{}
	for _, span := range tools {
		uses[span.Tool.Name]++
	}
	return slices.DeleteFunc(tools, func(span *trace.Span) bool { return uses[span.Tool.Name] == 1 })
}

// Limit is MaxBytes or its default.
func (d Detail) Limit() int64 { return cmp.Or(d.MaxBytes, trace.MaxBytes) }

// Picked lists the picked spans of a trace, each followed by the others that its content is read from, without repeats.
func (d Detail) Picked(t *trace.Trace) (spans []*trace.Span) {
	if d.AllSpans {
		return t.Spans
	} else if d.Pick == nil {
		return nil
	}
	seen := map[*trace.Span]bool{nil: true}
	for _, span := range d.Pick(t) {
		if span == nil {
			continue
		}
		for _, record := range content.Sources(span) {
			if !seen[record] {
				seen[record], spans = true, append(spans, record)
			}
		}
	}
	return spans
}

// Turn is what the user said in a trace and the final reply, as content.Turn gives them.
type Turn struct{ Input, Output string }

// Loader is Reader.Traces.
type Loader func(ctx context.Context, refs []trace.Ref, detail Detail) (map[trace.Ref]*trace.Trace, error)

// Turns implements Reader.Turns. It loads the content of few spans, and of more only where those have no input.
func (load Loader) Turns(ctx context.Context, refs []trace.Ref) (map[trace.Ref]Turn, error) {
	turns := make(map[trace.Ref]Turn, len(refs))
	for _, steps := range []int{1, content.MaxTurnSteps} {
		const tracesAtOnce = 200
		var again []trace.Ref
		pick := func(t *trace.Trace) []*trace.Span { return content.TurnSpans(t, steps) }
		for chunk := range slices.Chunk(refs, tracesAtOnce) {
			traces, err := load(ctx, chunk, Detail{Level: LevelEvents, Pick: pick, OnlyPicked: true})
			if err != nil {
				return nil, err
			}
			for ref, t := range traces {
				if len(traces) > 1 && slices.ContainsFunc(pick(t), func(span *trace.Span) bool { return content.Gap(span) == trace.ContentTooLarge }) {
					alone, err := load.Turns(ctx, []trace.Ref{ref})
					if turns[ref] = alone[ref]; err != nil {
						return nil, err
					}
					continue
				}
				input, output := content.TurnWithin(t, steps)
				if turns[ref] = (Turn{strings.Clone(input), strings.Clone(output)}); input == "" && len(content.TurnSpans(t, content.MaxTurnSteps)) > 1 {
					again = append(again, ref)
				}
			}
		}
		refs = again
	}
	return turns, nil
}
