package elastic

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"time"

	"spangraph/internal/query"
)

// basis is the time that a result depends on, with a hash of its counts when the result was made.
type basis struct {
	From, To int64 // milliseconds since 1970
	Stamp    int64
	Until    int64 // when it stops holding; 0 for never
}

// basisOf gives the basis for a result that looked at these times, if the census covers it.
func (c *census) basisOf(seen query.Range) (basis, bool) {
	b := basis{From: seen.From.Add(-reachBack).UnixMilli(), To: seen.To.Add(reach).UnixMilli()}
	if b.To > c.taken.UnixMilli() {
		b.Until = c.taken.Add(trustWhileLive).UnixMilli()
	}
	var covered bool
	b.Stamp, covered = c.stamp(b)
	return b, covered
}

// lastingBasis is basisOf for a result of the run, and also fails if a copy of a shard had other counts.
func (a *aggregation) lastingBasis(r *run, seen query.Range) (basis, bool) {
	b, covered := a.census.basisOf(seen)
	return b, covered && !slices.ContainsFunc(r.recounts, func(again *census) bool { return !again.confirms(b) })
}

// recountFor gives the run its recounts, unless nothing of it can stay in the cache for long.
func (a *aggregation) recountFor(ctx context.Context, r *run) (err error) {
	if earliest, _ := a.census.basisOf(r.slices[0].window()); a.config.Cache != nil && !r.slices[0].edge && earliest.Until == 0 {
		r.recounts, err = a.recounts.get(func() ([]*census, error) { return a.recount(ctx, a.census) })
	}
	return err
}

func (c *census) confirms(b basis) bool {
	stamp, covered := c.stamp(b)
	return covered && stamp == b.Stamp && (b.Until == 0 || c.taken.UnixMilli() < b.Until)
}

func (c *census) stamp(b basis) (stamp int64, covered bool) {
	window := query.Range{From: time.UnixMilli(b.From), To: time.UnixMilli(b.To)}
	// A root or a wrapper that arrives late can have started at any earlier time.
	counts := binary.AppendVarint(nil, c.longUntil(window.From.Truncate(time.Hour)))
	for _, hour := range c.touching(window) {
		counts = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(counts, hour.start.Unix()), hour.spans), hour.events)
	}
	hash := fnv.New64a()
	_, _ = hash.Write(counts) // a hash never fails to write
	return int64(hash.Sum64()), !window.From.Before(c.window.From) && !window.To.After(c.window.To)
}
