// Package corpus simulates Agent Builder conversations for tests and benchmarks. Beside the spans it
// gives a ledger of what happened. The simulation writes the ledger itself and never reads it back
// from spans, so it is an answer key that owes nothing to the counting rules.
package corpus

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"spangraph/internal/store"
)

const (
	batchSpans = 2000
	users      = 2000
)

// Options describe a corpus. Messy and Doubled change the spans that are sent, not what happened.
type Options struct {
	Space   string
	Spans   int       // about this many, before any copies and doubles
	Days    int       // conversations begin evenly over this many days
	End     time.Time // of those days
	Content float64   // the share of rounds whose messages are recorded
	Seed    uint64

	// Messy adds what real pipelines add: 1% of rounds are sent twice, 2% of model calls are wrapped in a
	// second span, 2% have their counts as text, and 5% of agent spans repeat their calls' tokens.
	Messy bool
	// Doubled wraps every model call in a second span, as when two instrumentors are installed.
	Doubled bool
}

// Round is the ledger's entry for one trace.
type Round struct {
	Timing
	TraceID      string
	Conversation string
	User         string // the key; empty for an anonymous caller
	Agent        string
	Spans        int // with doubles, without copies

	Calls []Call
	Tools []ToolCall
	Runs  []Run
}

// Timing says when something happened.
type Timing struct {
	Start    time.Time
	Duration time.Duration
}

// Call is a request to a model. Input includes CacheRead.
type Call struct {
	Timing
	Agent, Model, Provider   string
	Input, Output, CacheRead int64
}

// ToolCall is one use of a tool.
type ToolCall struct {
	Timing
	Agent, Tool string
	Failed      bool
}

// Run is one run of an agent or a sub-agent.
type Run struct {
	Timing
	Agent string
}

// Batches yields the corpus a few thousand spans at a time, each batch with its part of the ledger.
// Equal options give an equal corpus.
func Batches(options Options) iter.Seq2[store.Batch, []Round] {
	return func(yield func(store.Batch, []Round) bool) {
		s := &simulation{
			options: options,
			fate:    rand.New(rand.NewPCG(options.Seed, 1)),
			mishap:  rand.New(rand.NewPCG(options.Seed, 2)),
		}
		for s.happened < options.Spans {
			s.records, s.ledger = nil, nil
			for len(s.records) < batchSpans && s.happened < options.Spans {
				s.converse()
			}
			if !yield(store.Batch{Space: options.Space, Records: s.records}, s.ledger) {
				return
			}
		}
	}
}

// Write sends the corpus to a store and gives the whole ledger.
func Write(ctx context.Context, writer store.Writer, options Options) ([]Round, error) {
	var ledger []Round
	for batch, rounds := range Batches(options) {
		receipt, err := writer.Write(ctx, []store.Batch{batch})
		if err != nil {
			return nil, err
		}
		if receipt.RejectedSpans > 0 {
			return nil, fmt.Errorf("%d spans were rejected: %s", receipt.RejectedSpans, receipt.Reason)
		}
		ledger = append(ledger, rounds...)
	}
	return ledger, nil
}

// A conversation is what its rounds share.
type conversation struct{ id, agent, user, title string }

func (s *simulation) converse() {
	length := time.Duration(s.options.Days) * 24 * time.Hour
	remaining := 1 - float64(s.happened)/float64(s.options.Spans)
	clock := s.options.End.UTC().Add(-time.Duration(remaining * float64(length)))

	talk := conversation{id: hash(fmt.Sprint(s.options.Seed, "/", s.happened)), agent: agents[s.skewed(len(agents), 2)], title: s.words(3)}
	if s.fate.Float64() < 0.97 {
		talk.user = hash(fmt.Sprint("user-", s.skewed(users, 3)))
	}
	for turn := range oneOf(s.fate, 1, 1, 2, 3, 4, 7) {
		pause := time.Duration(5+s.fate.IntN(295)) * time.Second
		if clock = s.playRound(talk, turn == 0, clock).Add(pause); !clock.Before(s.options.End) {
			return
		}
	}
}

// skewed picks an index below n; the greater the power, the more it favours the first.
func (s *simulation) skewed(n int, power float64) int {
	return int(float64(n) * math.Pow(s.fate.Float64(), power))
}

func (s *simulation) logNormal(mean, deviation float64) float64 {
	return math.Exp(mean + deviation*s.fate.NormFloat64())
}

func oneOf[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

// hash is how Agent Builder hides an id.
func hash(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:8])
}
