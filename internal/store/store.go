// Package store is the contract between the API and the places that keep spans. The answers are
// those of package query over the traces that package trace resolves; package storetest checks that.
package store

import (
	"context"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// ErrTooMuchToLoad refuses a read that would hold more than trace.MaxBytes even without the content of its spans.
var ErrTooMuchToLoad = fault.New(fault.LimitExceeded,
	"these traces are more than the limit of %d MiB to load at once; ask for a smaller page", trace.MaxBytes>>20)

// Reader answers questions about traces. A space without data is empty, not an error; a failed or
// partial read is an error, never an empty result. Callers own what they get and may change it.
type Reader interface {
	// Spaces lists the spaces that hold data, sorted.
	Spaces(ctx context.Context) ([]string, error)

	// Traces loads whole traces, from any time, with at least this detail. Unknown ones are left out.
	// The number of back-end requests does not depend on the number of traces in a page.
	Traces(ctx context.Context, refs []trace.Ref, detail Detail) (map[trace.Ref]*trace.Trace, error)

	// Turns gives the input and the output of those of the traces that have either.
	Turns(ctx context.Context, refs []trace.Ref) (map[trace.Ref]Turn, error)

	// FindTraces gives a page of traces.
	FindTraces(ctx context.Context, page query.Page) ([]query.Hit[trace.Summary], error)

	// FindSpans gives a page of spans with the parts that its outline names. Traces loads the rest.
	FindSpans(ctx context.Context, page query.Page) ([]query.Hit[query.Row], error)

	// RankConversations gives a page of conversations.
	RankConversations(ctx context.Context, ranking query.Ranking) (query.Ranked, error)

	// List passes each row of a listing to visit once, in no set order. A block is good until visit returns.
	List(ctx context.Context, listing query.Listing, visit func(*query.Block) error) error

	// Aggregate gives every cell of each aggregate. Aggregates that are asked together share work.
	Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error)

	// Users gives, by key, the id and the name from the latest span that has each, among those that a filter
	// chooses. Keys with neither may be left out.
	Users(ctx context.Context, space string, keys []string, among query.Filter) (map[string]trace.User, error)

	// Agents gives, by key, the agent as the latest such ROUND or AGENT span with that key names it. Keys
	// that are the agent's name may be left out.
	Agents(ctx context.Context, space string, keys []string, among query.Filter) (map[string]trace.Agent, error)

	// ConversationScores gives, in order of time, the scores that are about some conversations as a whole, or about any if ids is nil.
	ConversationScores(ctx context.Context, space string, ids []string) ([]trace.Score, error)

	// ScoreNames lists the names of all scores in a space, sorted.
	ScoreNames(ctx context.Context, space string) ([]string, error)

	// AttributeKeys lists, sorted, the keys of the spans' own attributes in a space, or of their resources'.
	AttributeKeys(ctx context.Context, space string, on query.Source) ([]string, error)

	// Watch sends the ids of traces that gain spans from now on, and closes the channel when ctx ends.
	// Ids that a slow listener has not taken are merged, so it holds no one up.
	Watch(ctx context.Context, space string) (<-chan []string, error)
}

// Store is a Reader with a life cycle.
type Store interface {
	Reader
	// Ready fails while the store cannot answer.
	Ready(ctx context.Context) error
	Close() error
}

// Batch is what one space gains from one request.
type Batch struct {
	Space   string
	Records []trace.Record
	Logs    []trace.Log // without a trace id, only scores
}

// Receipt tells what a write left out for good. Sending it again would not help.
type Receipt struct {
	RejectedSpans int
	RejectedLogs  int
	Reason        string
}

// Writer is a store that takes spans.
type Writer interface {
	// Write returns once the batches are committed and readable. Writing them again changes nothing.
	// After an error with code UNAVAILABLE nothing was kept, and the sender should retry.
	Write(ctx context.Context, batches []Batch) (Receipt, error)
}

// Scorer is a store that takes single scores.
type Scorer interface {
	// PutScore gives the score a time later than that of the one that it replaces, and reports whether there was one.
	PutScore(ctx context.Context, space string, score *trace.Score) (replaced bool, err error)
}

// Deleter is a store that can delete.
type Deleter interface {
	// Clear deletes all of a space and returns the number of spans that it held.
	Clear(ctx context.Context, space string) (int64, error)
	// DeleteTraces deletes the matching traces that start in a range, with all that belongs to them, and counts them.
	DeleteTraces(ctx context.Context, space string, within query.Range, filter query.Filter) (int64, error)
}

// Deriver is a store that works out its rows in the background.
type Deriver interface {
	// Progress tells how many of the spans have their rows.
	Progress() (held, all int64)
}

// Completer is a store that reads details, such as finish reasons in content, after its rows.
type Completer interface {
	// Incomplete tells for how many spans that is still to come.
	Incomplete() int64
}

// Directory is a store that knows people beyond their spans.
type Directory interface {
	// DisplayNames gives full names or emails by user id. It leaves out whom it may not or cannot find.
	DisplayNames(ctx context.Context, userIDs []string) (map[string]string, error)
}

// UnreadStream is a data stream of traces that is not read, with what to do about it.
type UnreadStream struct{ Name, Space, Advice string }

// StreamFinder is a store that may not read all that lies beside it.
type StreamFinder interface {
	UnreadStreams(ctx context.Context) ([]UnreadStream, error)
}
