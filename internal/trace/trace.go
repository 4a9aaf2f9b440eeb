package trace

import "time"

// MaxSpans is the default limit on the spans of one trace.
const MaxSpans = 100_000

// Kind says what a span did. The values are the API's.
type Kind string

// The kinds of span.
const (
	KindRound     Kind = "ROUND"
	KindAgent     Kind = "AGENT"
	KindModel     Kind = "MODEL"
	KindEmbedding Kind = "EMBEDDING"
	KindTool      Kind = "TOOL"
	KindRetrieval Kind = "RETRIEVAL"
	KindWorkflow  Kind = "WORKFLOW"
	KindEvaluator Kind = "EVALUATOR"
	KindGuardrail Kind = "GUARDRAIL"
	KindOther     Kind = "OTHER"
)

// Kinds lists all kinds.
var Kinds = [...]Kind{KindRound, KindAgent, KindModel, KindEmbedding, KindTool, KindRetrieval, KindWorkflow, KindEvaluator, KindGuardrail, KindOther}

// IsCall reports whether spans of this kind are requests to a model.
func (k Kind) IsCall() bool { return k == KindModel || k == KindEmbedding }

// IsAgent reports whether spans of this kind are runs of an agent.
func (k Kind) IsAgent() bool { return k == KindAgent || k == KindRound }

// IsCheck reports whether spans of this kind judge what others said.
func (k Kind) IsCheck() bool { return k == KindEvaluator || k == KindGuardrail }

// Summary is what a list shows of a trace. Empty text means that there is no value.
type Summary struct {
	Ref
	Name     string
	Service  string
	Start    time.Time
	Duration time.Duration
	Status   Status
	HasRoot  bool

	SpanCount      int
	ModelCallCount int
	ToolCallCount  int
	ErrorCount     int
	Usage          Usage
	Cost           Cost

	Conversation string
	Titled       bool   // the trace has a Title
	AgentKey     string // the outermost agent
	UserKey      string
	SoleUserKey  string // set when exactly one user appears in the trace, and no part of it may be another's
}

// End is when the trace ended.
func (s *Summary) End() time.Time { return s.Start.Add(s.Duration) }

// Trace is one trace with the counting rules applied.
type Trace struct {
	Summary
	Root     *Span   // without a true root, the earliest top-most span
	Spans    []*Span // depth first from Root, then from the other top-most spans; siblings by start
	Lead     *Span   // the run of the outermost agent, else Root
	Scores   []Score // with those of its spans, by time
	Title    string  // content: the conversation's title as of this trace
	Warnings []Warning
	// Outlasting is the agent that a request started and that ends the trace, if it ends after the root.
	Outlasting *Span

	// ContentWithheld tells readers that content was removed, so that its absence says nothing.
	ContentWithheld bool
	// KnownRepeats, unless nil, is what timing.Repeats found in its content earlier.
	KnownRepeats [][]*Span

	byID map[string]*Span
}

// Span returns the span with this id, or nil.
func (t *Trace) Span(id string) *Span { return t.byID[id] }

// Span is a span in its trace. Empty text means that there is no value.
type Span struct {
	Record *Record // the copy that counts
	Events []Event // the record's events and the span's log records, by time
	Facts          // what it says of itself, as the rules amend it

	Parent   *Span // nil on a top-most span
	Children []*Span
	Depth    int

	// Start is cut to the millisecond, which is all that Elasticsearch keeps, so that both stores
	// order and bucket alike. Duration is exact and never negative.
	Start    time.Time
	Duration time.Duration

	Service    string
	Caller     string // the key of the agent above it
	WithinTool string // the tool that it calls, or else the nearest above it within its agent's run
	Judging    bool   // it is an evaluator, or lies below one
	Scores     []*Score

	ReportedUsage   *Usage // what the span says, counted or not
	Usage           *Usage // its counted share; nil when nothing is counted here
	TotalUsage      Usage  // counted here and below
	Cost            *Cost  // its counted share; nil when nothing is counted here
	TotalCost       Cost
	TotalModelCalls int

	// Doubles are the other records of this call or use of a tool, nearest first. The call borrows what it lacks from them.
	Doubles []*Span

	own working
}

// End is when the span ended.
func (s *Span) End() time.Time { return s.Start.Add(s.Duration) }

// Index is its place in Trace.Spans.
func (s *Span) Index() int { return s.own.index }

// Descendants is the number of spans below it, which follow it in Trace.Spans.
func (s *Span) Descendants() int { return s.own.subtreeEnd - s.own.index - 1 }

// working is the state of the rules.
type working struct {
	// The span's subtree is Trace.Spans[index:subtreeEnd].
	index, subtreeEnd int

	double bool
	shared bool    // its reported cost is a share of its wrapper's
	twins  []*Span // the doubles beside this call, nearest first
}

// IsDouble reports whether another span records the same call or use of a tool, and counts in its place.
func (s *Span) IsDouble() bool { return s.own.double }

// Warning says what was repaired or left out of the totals. It never quotes content or identity.
type Warning struct {
	Code    string
	SpanID  string
	Message string
}
