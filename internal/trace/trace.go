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
	KindOther     Kind = "OTHER"
)

// IsCall reports whether spans of this kind are requests to a model.
func (k Kind) IsCall() bool { return k == KindModel || k == KindEmbedding }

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
	Title        string // content: the conversation's title as of this trace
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
	Warnings []Warning

	// ContentWithheld tells readers that content was removed, so that its absence says nothing.
	ContentWithheld bool

	byID map[string]*Span
}

// Span returns the span with this id, or nil.
func (t *Trace) Span(id string) *Span { return t.byID[id] }

// Span is a span in its trace. Empty text means that there is no value.
type Span struct {
	Record  *Record // the copy that counts
	Events  []Event // the record's events and the span's log records, by time
	Dialect Dialect

	Parent   *Span // nil on a top-most span
	Children []*Span
	Depth    int

	// Start is cut to the millisecond, which is all that Elasticsearch keeps, so that both stores
	// order and bucket alike. Duration is exact and never negative.
	Start    time.Time
	Duration time.Duration

	Kind      Kind
	Service   string
	Status    Status
	ErrorType string
	Call      ModelCall // set where Usage is: on calls, and on a span that is their only record
	Tool      ToolCall  // set on tool calls
	Agent     Agent
	User      User

	ReportedUsage *Usage // what the span says, counted or not
	Usage         *Usage // its counted share; nil when nothing is counted here
	TotalUsage    Usage  // counted here and below
	Cost          *Cost  // its counted share; nil when nothing is counted here
	TotalCost     Cost

	// Doubles are the other records of this call, nearest first. The call borrows what it lacks from them.
	Doubles []*Span

	own ownFacts
}

// End is when the span ended.
func (s *Span) End() time.Time { return s.Start.Add(s.Duration) }

// ModelCall describes a request to a model.
type ModelCall struct {
	RequestModel  string
	ResponseModel string
	Provider      string

	// The rest is read from keys and events that no total depends on, so a store may leave it out
	// unless it is asked for attributes and events.
	Temperature      *float64
	FinishReasons    []string
	TimeToFirstToken *time.Duration
}

// Model is the model that answered, else the one asked for.
func (c ModelCall) Model() string {
	if c.ResponseModel != "" {
		return c.ResponseModel
	}
	return c.RequestModel
}

// ToolCall describes one use of a tool.
type ToolCall struct {
	Name   string
	CallID string // a store may leave it out unless it is asked for attributes
}

// Agent identifies an agent.
type Agent struct {
	Key  string
	Name string
}

// User identifies a person. Key is a pseudonym; ID and Name are identity.
type User struct {
	Key  string
	ID   string
	Name string
}

// Warning says what was repaired or left out of the totals. It never quotes content or identity.
type Warning struct {
	Code    string
	SpanID  string
	Message string
}
