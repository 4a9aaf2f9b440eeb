package trace

import (
	"cmp"
	"time"

	"spangraph/internal/models"
)

// Dialects reads spans, each in the dialect of its emitter. It is safe for concurrent use.
type Dialects interface {
	// Read fills in empty facts from a span and its events, without looking at any other span.
	Read(record *Record, events []Event, into *Facts)
	// ScoresOn gives the scores that a span and its own events state, about anything.
	ScoresOn(record *Record) []Score
	// ScoreIn gives the score that a log record states, if it does.
	ScoreIn(log *Log) (Score, bool)
	// Version differs between two that read a span differently.
	Version() string
}

// Dialect is how one span was read.
type Dialect interface{ Name() string }

// Facts are all that the rules need of one span. Empty text means that there is no value.
type Facts struct {
	Dialect   Dialect
	Kind      Kind
	Traits    Traits
	Status    Status
	ErrorType string

	Call            ModelCall // once resolved, set where Usage is: on calls, and on a span that is their only record
	ResponseID      string
	Tokens          Tokens
	UnreadKey       string  // a key spelled like a count of input tokens, on a span whose tokens were not read
	ReportedCost    float64 // in US dollars
	HasReportedCost bool

	Tool         ToolCall // set on tool calls
	Agent        Agent
	SubAgent     string // the agent that ran below the span and has no span of its own
	User         User
	Conversation string
	Title        string
}

// Traits tell the rules how a span relates to others.
type Traits uint16

// The traits.
const (
	Remote             Traits = 1 << iota // a request or a message, such as HTTP or a database's
	Aside                                 // it and all below it do not serve the user, as when naming a conversation
	NoRequest                             // its tokens and cost are those of some call, and never count
	LastCallOnly                          // each call below it overwrote the facts of the one before
	LendsModel                            // the calls below it do not name their model
	CarriesTotal                          // a tool after which the next call's tokens include the previous call's
	RelaysTool                            // it passes on a use of a tool, which others may record too
	PartOfTool                            // it records a phase of the tool above it
	UnsureConversation                    // it may be a browser's session, or made up
	UnsureUser                            // it may be made up from the user above
	NeedsEvents                           // its events and log records can change these facts
	Annotated                             // its attributes state scores
)

// ModelCall describes a request to a model.
type ModelCall struct {
	RequestModel  string
	ResponseModel string
	Provider      string
	ServiceTier   string // the one that served it, in lower case

	// The rest can lie in content and events, so a store may leave it out unless it is asked for those.
	Temperature      *float64
	FinishReasons    []string
	TimeToFirstToken *time.Duration
}

// Model is the model that answered, else the one asked for.
func (c *ModelCall) Model() string { return cmp.Or(c.ResponseModel, c.RequestModel) }

// Family is the model without its date, region or route.
func (c *ModelCall) Family() string { return models.Family(c.Model()) }

// FinishReason is one for all of its replies: the first that is not an ordinary stop.
func (c *ModelCall) FinishReason() (reason string) {
	for _, reason = range c.FinishReasons {
		if reason != "stop" {
			break
		}
	}
	return reason
}

// Seller is the provider, or else the one that the model's name suggests.
func (c *ModelCall) Seller() string {
	if c.Provider != "" {
		return c.Provider
	}
	return models.ProviderOfModel(c.RequestModel, c.Model())
}

// borrow fills in what another record of the same call knows.
func (c *ModelCall) borrow(other ModelCall) {
	c.RequestModel = cmp.Or(c.RequestModel, other.RequestModel)
	c.ResponseModel = cmp.Or(c.ResponseModel, other.ResponseModel)
	c.Provider = cmp.Or(c.Provider, other.Provider)
	c.ServiceTier = cmp.Or(c.ServiceTier, other.ServiceTier)
	c.Temperature = cmp.Or(c.Temperature, other.Temperature)
	c.TimeToFirstToken = cmp.Or(c.TimeToFirstToken, other.TimeToFirstToken)
	if c.FinishReasons == nil {
		c.FinishReasons = other.FinishReasons
	}
}

// ToolCall describes one use of a tool.
type ToolCall struct {
	Name   string
	CallID string
}

// Agent identifies an agent.
type Agent struct {
	Key  string
	Name string
}

// User identifies a person. Key is a pseudonym; ID and Name are identity.
type User struct {
	Key   string
	ID    string
	Name  string
	Alias string // the hash of ID, where the sender gave another key
}
