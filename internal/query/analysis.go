package query

import (
	"cmp"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/timing"
)

// analysis keeps what is worked out for a whole trace at once, so that reading all its rows takes linear time.
type analysis struct {
	trace *trace.Trace
	done  <-chan struct{}

	critical  lazy[[]time.Duration]
	relayCall lazy[*trace.Span]
	repeated  lazy[map[*trace.Span]bool]
	large     lazy[map[*trace.Span]timing.LargeResult]
	byAgent   lazy[map[string]firsts]
	byKey     map[string][]any
}

func (a *analysis) abandoned() bool {
	if a == nil {
		return false
	}
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

type lazy[T any] struct {
	value T
	known bool
}

func (l *lazy[T]) get(t *trace.Trace, compute func(*trace.Trace) T) T {
	if !l.known {
		l.value, l.known = compute(t), true
	}
	return l.value
}

func (a *analysis) criticalTimes() []time.Duration {
	return a.critical.get(a.trace, timing.CriticalTimes)
}

func (a *analysis) largeResults() map[*trace.Span]timing.LargeResult {
	return a.large.get(a.trace, timing.LargeResults)
}

func (a *analysis) relay() *trace.Span {
	return a.relayCall.get(a.trace, func(t *trace.Trace) *trace.Span {
		call, _ := timing.Relay(t)
		return call
	})
}

func (a *analysis) repeats() map[*trace.Span]bool {
	return a.repeated.get(a.trace, func(t *trace.Trace) map[*trace.Span]bool {
		again := map[*trace.Span]bool{}
		for _, calls := range timing.Repeats(t) {
			for _, call := range calls[1:] {
				again[call] = true
			}
		}
		return again
	})
}

// firsts are the first of an agent's spans, and the first that counts usage or cost.
type firsts struct{ span, charge *trace.Span }

func (a *analysis) firstsOf(agent string) firsts {
	return a.byAgent.get(a.trace, func(t *trace.Trace) map[string]firsts {
		byAgent := map[string]firsts{}
		for _, span := range t.Spans {
			own := byAgent[span.Agent.Key]
			if isCharge := span.Usage != nil || span.Cost != nil; isCharge && own.charge == nil {
				byAgent[span.Agent.Key] = firsts{cmp.Or(own.span, span), span}
			} else if own.span == nil {
				byAgent[span.Agent.Key] = firsts{span: span}
			}
		}
		return byAgent
	})[agent]
}

// inherited gives each span's value of an attribute on Inherited.
func (a *analysis) inherited(key string) []any {
	if a.byKey[key] != nil {
		return a.byKey[key]
	}
	spans := a.trace.Spans
	fromAbove, values := make([]any, len(spans)), make([]any, len(spans))
	for i, span := range spans {
		if fromAbove[i] = span.Record.Attributes[key]; span.Parent != nil {
			fromAbove[i] = firstPresent(fromAbove[i], fromAbove[span.Parent.Index()])
		}
		values[i] = firstPresent(fromAbove[i], span.Record.Resource[key])
	}
	if a.byKey == nil {
		a.byKey = map[string][]any{}
	}
	a.byKey[key] = values
	return values
}

func firstPresent(value, otherwise any) any {
	if len(Elements(value)) > 0 {
		return value
	}
	return otherwise
}
