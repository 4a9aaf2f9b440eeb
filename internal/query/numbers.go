package query

import (
	"maps"
	"math"
	"slices"
	"strings"

	"spangraph/internal/trace"
	"spangraph/internal/trace/timing"
)

// Number is a numeric property of a span or a trace. Times are in milliseconds, since 1970 for Start and End.
// The values are the API's fields of Stats, where it has one.
type Number string

// The numbers that code names.
const (
	Start        Number = "start"
	End          Number = "end"
	Duration     Number = "durationMs"
	TotalTokens  Number = "totalTokens"
	InputTokens  Number = "inputTokens"
	CallTokens   Number = "callTokens"   // TotalTokens, of the rows that have any
	UnknownCalls Number = "unknownCalls" // of the rows that have any
	Cost         Number = "costUsd"
	ErrorCount   Number = "errors"
	ModelCalls   Number = "modelCalls"
	ToolCalls    Number = "toolCalls"
	SelfTime     Number = "selfTimeMs"
	CriticalTime Number = "criticalMs"
	FirstToken   Number = "timeToFirstTokenMs"
	OutputSpeed  Number = "outputTokensPerSecond"

	// In each trace, only an agent's first span has OpensAgent, and only its first that counts usage or cost has OpensCharges.
	OpensAgent   Number = "opensAgent"
	OpensCharges Number = "opensCharges"

	// Only the spans that a finding or an insight is about have these.
	RelayTime         Number = "relayMs"
	RepeatTime        Number = "repeatMs"
	LargeResultTokens Number = "largeResultTokens"
	LargeResultCost   Number = "largeResultUsd"
)

// MeanScore is the mean value of a row's scores with a name.
func MeanScore(name string) Number { return meanScore + Number(name) }

const meanScore = "score:"

// ScoreName is the reverse of MeanScore.
func (n Number) ScoreName() (string, bool) { return strings.CutPrefix(string(n), meanScore) }

// figureNumbers follow from a row's cost, and its input, output and unknown calls. Usage and cost can be nil. Stores need no column for them.
var figureNumbers = map[Number]func(*trace.Usage, *trace.Cost) (float64, bool){
	TotalTokens:  ofUsage(func(u *trace.Usage) (int64, bool) { return u.Total(), true }),
	CallTokens:   ofUsage(func(u *trace.Usage) (int64, bool) { return u.Total(), u.Total() > 0 }),
	InputTokens:  ofUsage(func(u *trace.Usage) (int64, bool) { return u.Input, u.Input > 0 }),
	UnknownCalls: ofUsage(func(u *trace.Usage) (int64, bool) { return u.UnknownCalls, u.UnknownCalls > 0 }),
	Cost: func(_ *trace.Usage, cost *trace.Cost) (float64, bool) {
		if cost == nil {
			return 0, false
		}
		usd, known := cost.USD()
		return Round(usd), known
	},
}

func ofUsage(read func(*trace.Usage) (int64, bool)) func(*trace.Usage, *trace.Cost) (float64, bool) {
	return func(usage *trace.Usage, _ *trace.Cost) (float64, bool) {
		if usage == nil {
			return 0, false
		}
		count, known := read(usage)
		return float64(count), known
	}
}

type numberReader = func(Row) (float64, bool)

// numbers is to Number as fields is to Field. A subject without a reader has no value.
var numbers = map[Number]struct{ ofSpan, ofTrace numberReader }{
	Start:    {startOf, startOf},
	Duration: {durationOf, durationOf},
	ErrorCount: {
		func(r Row) (float64, bool) { return oneIf(r.Span.Status == trace.StatusError), true },
		func(r Row) (float64, bool) { return float64(r.Trace.ErrorCount), true },
	},
	ModelCalls: {
		func(r Row) (float64, bool) { return float64(r.Span.TotalModelCalls), true },
		func(r Row) (float64, bool) { return float64(r.Trace.ModelCallCount), true },
	},
	ToolCalls: {ofTrace: func(r Row) (float64, bool) { return float64(r.Trace.ToolCallCount), true }},
	SelfTime: {
		func(r Row) (float64, bool) { return Milliseconds(timing.SelfTime(r.Span)), true },
		func(r Row) (float64, bool) { return Milliseconds(timing.SelfTime(r.Trace.Root)), true },
	},
	CriticalTime: {ofSpan: func(r Row) (float64, bool) { return Milliseconds(r.analysis.criticalTimes()[r.Span.Index()]), true }},
	FirstToken: {
		func(r Row) (float64, bool) { return firstTokenOf(r.Span) },
		func(r Row) (float64, bool) { return firstTokenOf(firstModelCall(r.Trace)) },
	},
	OutputSpeed: {
		func(r Row) (float64, bool) { return outputSpeed(r.Span) },
		func(r Row) (float64, bool) { return outputSpeed(r.Trace.Spans...) },
	},
	OpensAgent:   {ofSpan: func(r Row) (float64, bool) { return 1, r.analysis.firstsOf(r.Span.Agent.Key).span == r.Span }},
	OpensCharges: {ofSpan: func(r Row) (float64, bool) { return 1, r.analysis.firstsOf(r.Span.Agent.Key).charge == r.Span }},
	RelayTime: {ofSpan: func(r Row) (float64, bool) {
		if r.Span != r.analysis.relay() {
			return 0, false
		}
		return Milliseconds(timing.CallTime(r.Span)), true
	}},
	RepeatTime: {ofSpan: func(r Row) (float64, bool) { return Milliseconds(r.Span.Duration), r.analysis.repeats()[r.Span] }},
	LargeResultTokens: {ofSpan: func(r Row) (float64, bool) {
		result, found := r.analysis.largeResults()[r.Span]
		return float64(result.Tokens), found
	}},
	LargeResultCost: {ofSpan: func(r Row) (float64, bool) {
		usd := r.analysis.largeResults()[r.Span].Carried
		return usd, usd > 0
	}},
}

func startOf(r Row) (float64, bool)    { return float64(r.Start().UnixMilli()), true }
func durationOf(r Row) (float64, bool) { return Milliseconds(r.duration()), true }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func firstTokenOf(span *trace.Span) (float64, bool) {
	if span == nil || !span.Kind.IsCall() || span.Call.TimeToFirstToken == nil {
		return 0, false
	}
	return Milliseconds(*span.Call.TimeToFirstToken), true
}

func firstModelCall(t *trace.Trace) (first *trace.Span) {
	for i := 0; i < len(t.Spans); i++ {
		if span := t.Spans[i]; span.Traits&trace.Aside != 0 || span.Kind.IsCheck() {
			i += span.Descendants()
		} else if span.Kind == trace.KindModel && (first == nil || span.Start.Before(first.Start)) {
			first = span
		}
	}
	return first
}

// outputSpeed is over the whole time of the calls, since most emitters do not say when a reply began.
func outputSpeed(spans ...*trace.Span) (float64, bool) {
	var tokens, seconds float64
	for _, span := range spans {
		if span.Kind == trace.KindModel && span.Usage != nil && span.Usage.Output > 0 {
			if took := timing.CallTime(span); took > 0 {
				tokens, seconds = tokens+float64(span.Usage.Output), seconds+took.Seconds()
			}
		}
	}
	const steps = 1e6 // whole millionths pack well
	return math.Round(tokens/seconds*steps) / steps, seconds > 0
}

// Numbers lists those that stores keep a column for.
func (s Subject) Numbers() []Number {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(numbers)), func(n Number) bool {
		return s == Spans && numbers[n].ofSpan == nil || s == Traces && numbers[n].ofTrace == nil
	})
}

// FigureNumbers lists those that have OfFigures.
func FigureNumbers() []Number { return slices.Sorted(maps.Keys(figureNumbers)) }

// OfFigures gives the function that works the number out from usage and cost, or nil if it is not of that sort.
func (n Number) OfFigures() func(*trace.Usage, *trace.Cost) (float64, bool) { return figureNumbers[n] }

// Reader gives the function that reads the number and tells whether a row has one. It is nil for an unknown number.
func (n Number) Reader() func(Row) (float64, bool) {
	if entry, known := numbers[n]; known {
		return func(r Row) (float64, bool) {
			if r.Span != nil && entry.ofSpan != nil {
				return entry.ofSpan(r)
			} else if r.Span == nil && entry.ofTrace != nil {
				return entry.ofTrace(r)
			}
			return 0, false
		}
	} else if of := n.OfFigures(); of != nil {
		return func(r Row) (float64, bool) { return of(r.Figures()) }
	} else if name, isScore := n.ScoreName(); isScore {
		return func(r Row) (float64, bool) { return r.meanScore(name) }
	} else if n == End {
		return func(r Row) (float64, bool) { return float64(r.Start().UnixMilli()) + Milliseconds(r.duration()), true }
	}
	return nil
}

// Detail names what some fields and numbers are read from, and a store may not have read for its rows.
type Detail string

// The details.
const (
	FinishReasons Detail = "finish reasons"
	FirstTokens   Detail = "first tokens"
	ToolArguments Detail = "tool arguments" // which are content
)

// Detail is empty for most fields.
func (f Field) Detail() Detail {
	if f == FinishReason {
		return FinishReasons
	}
	return ""
}

// Detail is empty for most numbers.
func (n Number) Detail() Detail { return numberDetails[n] }

var numberDetails = map[Number]Detail{FirstToken: FirstTokens, RepeatTime: ToolArguments}
