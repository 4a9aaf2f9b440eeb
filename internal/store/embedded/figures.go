package embedded

import (
	"database/sql"

	"spangraph/internal/trace"
)

// The columns of figureColumns, in the order of their targets.
var (
	usageColumns = []string{"input", "output", "cache_read", "cache_write", "reasoning", "unknown_calls"}
	costColumns  = []string{"reported", "estimated", "allocated", "unpriced_calls"}
)

func usageTargets(usage *trace.Usage) []any {
	return []any{&usage.Input, &usage.Output, &usage.CacheRead, &usage.CacheWrite, &usage.Reasoning, &usage.UnknownCalls}
}

// costTargets receives a cost, whose unknown amounts are NULL.
type costTargets struct {
	reported, estimated, allocated sql.NullFloat64
	unpriced                       int64
}

func (c *costTargets) targets() []any {
	return []any{&c.reported, &c.estimated, &c.allocated, &c.unpriced}
}

func (c *costTargets) cost() trace.Cost {
	return trace.Cost{
		Reported: c.reported.Float64, HasReported: c.reported.Valid,
		Estimated: c.estimated.Float64, HasEstimated: c.estimated.Valid,
		Allocated: c.allocated.Float64, HasAllocated: c.allocated.Valid,
		UnpricedCalls: c.unpriced,
	}
}
