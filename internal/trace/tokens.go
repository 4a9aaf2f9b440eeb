package trace

import "cmp"

// MaxCount is the greatest token count that is believed. It keeps sums far from overflow.
const MaxCount = 1_000_000_000_000

// Count is a token count that may be missing.
type Count struct {
	Value      int64
	Known      bool
	Unreadable bool // present, but no whole number from 0 to MaxCount
}

// Tokens are one span's counts. Input includes the cache, and Output includes Reasoning.
type Tokens struct {
	Input, Output, CacheRead, CacheWrite, Reasoning Count
	Extras                                          Extras
}

// Extras are the parts of a call that have prices of their own. Each count of tokens lies within one of Tokens.
type Extras struct {
	HourCacheWrite                          int64
	AudioInput, AudioCacheRead, AudioOutput int64 // AudioInput includes AudioCacheRead
	WebSearches                             int64
	AudioKnown                              bool // the span tells audio from text
	Surcharged                              bool // by something for which no price list has a rate
}

// Stated reports whether there is an input or an output count.
func (t *Tokens) Stated() bool { return t.Input.Known || t.Output.Known }

// any is false for the zeros that some instrumentors write when a stream brought no usage.
func (t *Tokens) any() bool { return t.Input.Value+t.Output.Value > 0 }

func (t *Tokens) usage() Usage {
	return Usage{
		Input: t.Input.Value, Output: t.Output.Value,
		CacheRead: t.CacheRead.Value, CacheWrite: t.CacheWrite.Value, Reasoning: t.Reasoning.Value,
	}
}

func (t *Tokens) complete() bool {
	return t.Input.Known && t.Output.Known && !t.CacheRead.Unreadable && !t.CacheWrite.Unreadable && !t.Reasoning.Unreadable
}

// Borrow fills in what another record of the same call knows. A part is taken only together with
// the whole that it belongs to, or when both records agree on that whole.
func (t *Tokens) Borrow(other Tokens) {
	if !t.any() && other.any() {
		*t = other
		return
	}
	fill := func(own *Count, lent Count) {
		if !own.Known && lent.Known {
			*own = lent
		}
	}
	fill(&t.Input, other.Input)
	fill(&t.Output, other.Output)
	own, lent := &t.Extras, &other.Extras
	if t.Input.Value == other.Input.Value {
		fill(&t.CacheRead, other.CacheRead)
		fill(&t.CacheWrite, other.CacheWrite)
		own.HourCacheWrite, own.AudioKnown = cmp.Or(own.HourCacheWrite, lent.HourCacheWrite), own.AudioKnown || lent.AudioKnown
		own.AudioInput, own.AudioCacheRead = cmp.Or(own.AudioInput, lent.AudioInput), cmp.Or(own.AudioCacheRead, lent.AudioCacheRead)
	}
	if t.Output.Value == other.Output.Value {
		fill(&t.Reasoning, other.Reasoning)
		own.AudioOutput = cmp.Or(own.AudioOutput, lent.AudioOutput)
	}
	own.WebSearches, own.Surcharged = cmp.Or(own.WebSearches, lent.WebSearches), own.Surcharged || lent.Surcharged
}

// share gives the i-th of n nearly equal shares. The shares add up to t, and each stays inclusive.
func (t *Tokens) share(i, n int) Tokens {
	part := func(value int64) int64 { return value*int64(i+1)/int64(n) - value*int64(i)/int64(n) }
	s := *t
	for _, value := range []*int64{
		&s.CacheRead.Value, &s.CacheWrite.Value, &s.Reasoning.Value,
		&s.Extras.HourCacheWrite, &s.Extras.AudioInput, &s.Extras.AudioCacheRead, &s.Extras.AudioOutput, &s.Extras.WebSearches,
	} {
		*value = part(*value)
	}
	s.Input.Value = part(t.Input.Value-t.CacheRead.Value-t.CacheWrite.Value) + s.CacheRead.Value + s.CacheWrite.Value
	s.Output.Value = part(t.Output.Value-t.Reasoning.Value) + s.Reasoning.Value
	return s
}

// subtract takes an earlier running total from this one, if it can be one.
func (t *Tokens) subtract(earlier *Tokens) {
	if t.Input.Value < earlier.Input.Value || t.Output.Value < earlier.Output.Value {
		return
	}
	t.Input.Value, t.Output.Value = t.Input.Value-earlier.Input.Value, t.Output.Value-earlier.Output.Value
}
