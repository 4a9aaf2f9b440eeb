package trace

import "time"

// Usage counts tokens. Input includes both cache figures, and Output includes Reasoning.
type Usage struct {
	Input        int64
	Output       int64
	CacheRead    int64
	CacheWrite   int64
	Reasoning    int64
	UnknownCalls int64 // calls with a missing or unreadable count
}

// Total is input plus output.
func (u *Usage) Total() int64 { return u.Input + u.Output }

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Output += other.Output
	u.CacheRead += other.CacheRead
	u.CacheWrite += other.CacheWrite
	u.Reasoning += other.Reasoning
	u.UnknownCalls += other.UnknownCalls
}

// Cost is money in US dollars. An amount is unknown, not zero, unless its flag is set.
type Cost struct {
	Reported      float64
	Estimated     float64
	HasReported   bool
	HasEstimated  bool
	UnpricedCalls int64
}

// USD is the reported plus the estimated amount, and whether either is known.
func (c *Cost) USD() (float64, bool) {
	return c.Reported + c.Estimated, c.HasReported || c.HasEstimated
}

// Add adds other to c.
func (c *Cost) Add(other Cost) {
	c.Reported += other.Reported
	c.Estimated += other.Estimated
	c.HasReported = c.HasReported || other.HasReported
	c.HasEstimated = c.HasEstimated || other.HasEstimated
	c.UnpricedCalls += other.UnpricedCalls
}

// Rates are US dollars per million tokens. All four are filled in, even where a provider has no cache rates.
type Rates struct {
	Input      float64
	Output     float64
	CacheRead  float64
	CacheWrite float64
}

// Price charges each token once: cached input at its own rate, the rest of the input in full.
func (r Rates) Price(u Usage) float64 {
	uncached := max(u.Input-u.CacheRead-u.CacheWrite, 0)
	return (float64(uncached)*r.Input + float64(u.CacheRead)*r.CacheRead +
		float64(u.CacheWrite)*r.CacheWrite + float64(u.Output)*r.Output) / 1e6
}

// Pricer looks up list prices. It is safe for concurrent use.
type Pricer interface {
	// Rates gives the rates for a call that starts at this time with this many input tokens. The
	// provider is an OpenTelemetry provider name, or empty. Rates change only at midnight UTC.
	Rates(provider, model string, at time.Time, inputTokens int64) (Rates, bool)
	// FlatUpTo is the input size up to which no model's rates depend on the size.
	FlatUpTo() int64
	// Version changes whenever a price does.
	Version() string
}
