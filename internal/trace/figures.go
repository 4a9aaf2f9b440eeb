package trace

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
	Allocated     float64 // the part of Reported that is a share of a report further up
	HasReported   bool
	HasEstimated  bool
	HasAllocated  bool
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
	c.Allocated += other.Allocated
	c.HasAllocated = c.HasAllocated || other.HasAllocated
	c.HasReported = c.HasReported || other.HasReported
	c.HasEstimated = c.HasEstimated || other.HasEstimated
	c.UnpricedCalls += other.UnpricedCalls
}
