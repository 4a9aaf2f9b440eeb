package trace

import (
	"fmt"
	"slices"
)

// completeCalls gives calls what their emitter recorded on other spans: the model, and their own part of a running total.
func (t *Trace) completeCalls() {
	var lender *Span
	for _, span := range t.Spans {
		if span.Traits&LendsModel != 0 {
			lender = span
		} else if lender != nil && span.Kind.IsCall() && span.Call.Model() == "" && lender.holds(span) {
			span.Call.borrow(lender.Call)
		}

		var total Tokens
		var carried bool
		for _, child := range span.Children {
			if child.Kind == KindModel && child.Tokens.any() {
				stated := child.Tokens
				if carried {
					child.Tokens.subtract(&total)
				}
				total, carried = stated, false
			}
			carried = carried || child.Traits&CarriesTotal != 0
		}
	}
}

// countUsage decides whose tokens count: those of calls, and those of other spans only when nothing
// below them has any, since parents repeat their children's totals.
func (t *Trace) countUsage() {
	type below struct{ tokens, unread, call bool }
	lower := make([]below, len(t.Spans))
	for i, span := range slices.Backward(t.Spans) {
		if span.Traits&NoRequest != 0 {
			span.Tokens, span.UnreadKey = Tokens{}, ""
		}
		if span.Parent != nil {
			up := &lower[span.Parent.own.index]
			up.tokens = up.tokens || lower[i].tokens || span.Tokens.any()
			up.unread = up.unread || lower[i].unread || span.UnreadKey != ""
			up.call = up.call || lower[i].call || span.Kind.IsCall()
		}
	}
	for i, span := range t.Spans {
		switch {
		case span.Kind.IsCall():
			t.countCall(span)
		case span.own.double:
		case span.Tokens.any() && lower[i].tokens:
			t.warn(WarnRepeatedUsage, span, "The span repeats the tokens of spans below it, and only theirs count.")
		case span.Tokens.any():
			span.count()
			t.warn(WarnUsageWithoutCall, span, "No model call below this span has tokens, so its own count.")
		case span.UnreadKey != "" && !lower[i].tokens && !lower[i].unread:
			if t.warnOfUnread(span); !lower[i].call { // which is then unknown already
				span.count()
				span.Usage.UnknownCalls = 1
			}
		}
		if span.Usage == nil {
			span.Call = ModelCall{}
		}
	}
}

func (t *Trace) countCall(call *Span) {
	call.count()
	switch {
	case !call.Tokens.complete():
		call.Usage.UnknownCalls = 1
		if t.warn(WarnUnknownUsage, call, "A token count of this call is missing or unreadable, and adds 0."); call.UnreadKey != "" {
			t.warnOfUnread(call)
		}
	case call.Traits&LastCallOnly != 0:
		call.Usage.UnknownCalls = 1
		t.warn(WarnOverwrittenUsage, call, "The sender writes every call on this one span, so only the last one's tokens are known. Have it give each call a span.")
	}
}

func (t *Trace) warnOfUnread(span *Span) {
	t.warn(WarnUnreadUsage, span, fmt.Sprintf(
		"The attribute %.200q looks like a count of tokens, but no dialect reads it, so it adds 0. Map it with --dialects.", span.UnreadKey))
}

func (s *Span) count() {
	s.Usage = new(s.Tokens.usage())
	s.Call.Provider = s.Call.Seller()
}
