package trace

import (
	"cmp"
	"slices"
)

// countUsage decides whose tokens count: those of calls, and those of other spans only when nothing
// below them has any, since parents repeat their children's totals.
func (t *Trace) countUsage() {
	tokensBelow := make([]bool, len(t.Spans))
	for i, span := range slices.Backward(t.Spans) {
		if span.Parent != nil && (tokensBelow[i] || span.own.tokens.any()) {
			tokensBelow[span.Parent.own.index] = true
		}
	}
	for i, span := range t.Spans {
		tokens := &span.own.tokens
		switch {
		case span.Kind.IsCall():
			span.count()
			if !tokens.complete() {
				span.Usage.UnknownCalls = 1
				t.warn(WarnUnknownUsage, span, "A token count of this call is missing or unreadable, and adds 0.")
			}
		case span.own.double || !tokens.any():
		case tokensBelow[i]:
			t.warn(WarnRepeatedUsage, span, "The span repeats the tokens of spans below it, and only theirs count.")
		default:
			span.count()
			t.warn(WarnUsageWithoutCall, span, "No model call below this span has tokens, so its own count.")
		}
	}
}

func (s *Span) count() {
	s.Usage = new(s.own.tokens.usage())
	s.Call = s.own.call
	s.Call.Provider = cmp.Or(s.Call.Provider, providerOfModel(s.Call))
}
