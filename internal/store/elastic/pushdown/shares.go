package pushdown

import (
	"context"
	"fmt"
	"math"
	"slices"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
)

// size is how much there is to audit.
type size struct {
	spans  int
	traces int // within some percent
}

// mostIrregular is how many traces are worth loading by their ids. With more, loading all of them is hardly slower.
func (s size) mostIrregular() int { return min(max(s.traces/3, client.MaxRows), client.MaxTerms) }

// sampledOfMost is how many of mostIrregular a sample is sized to find. Twice as many are hardly chance.
const sampledOfMost = 12

// sampleOfTraces matches a fraction of the traces whose ids are random, and hardly any others.
func sampleOfTraces(fraction float64) client.Object {
	return idsBetween(fmt.Sprintf("%08x", uint32((1-fraction)*math.MaxUint32)), "g")
}

func idsBetween(from, to string) client.Object {
	return client.Object{"range": client.Object{stream.TraceID: client.Object{"gte": from, "lt": to}}}
}

func (c *Cluster) sizeOf(ctx context.Context, among client.Object) (size, error) {
	// Without the hint, Elasticsearch may build a table of all trace ids in an index, and keep it.
	distinct := client.Object{"cardinality": client.Object{"field": stream.TraceID, "execution_hint": "segment_ordinals"}}
	results, err := c.Search(ctx, c.Traces.Search(client.Counting(among, client.Object{"traces": distinct})))
	if err != nil {
		return size{}, err
	}
	all := size{spans: int(results[0].Total())}
	for _, reply := range results[0].Replies {
		if traces := reply.Aggregations["traces"].Value; traces != nil {
			all.traces += int(*traces)
		}
	}
	return all, nil
}

// spansPerTraceOfMemory is how many spans take as much of a check's memory as one trace does.
const spansPerTraceOfMemory = 64

// sharesOfTraces splits the spans by their traces' ids, so that a check sees each trace whole and its memory is bounded.
// The shares are as few as that allows, since ids are read more slowly from scattered documents.
func (c *Cluster) sharesOfTraces(ctx context.Context, among client.Object, all size) ([]client.Object, error) {
	cuts, err := c.cutsFor(ctx, among, all.spans, (all.traces+all.spans/spansPerTraceOfMemory)/c.TracesPerCheck+1)
	if err != nil {
		return nil, err
	}
	shares, rest := make([]client.Object, 0, len(cuts)+1), among
	var from string
	for _, to := range cuts {
		shares = append(shares, client.AllOf(among, idsBetween(from, to)))
		from, rest = to, client.AllOf(among, client.Compare(stream.TraceID, "gte", to))
	}
	return append(shares, rest), nil
}

// cutsFor gives, in order, the ids that divide a sample of the traces evenly. Ids themselves are not spread
// evenly: X-Ray's begin with the time, and those of 64 bits with zeros.
func (c *Cluster) cutsFor(ctx context.Context, among client.Object, spans, shares int) (cuts []string, err error) {
	const samplesPerShare, mostSamples = 100, 20_000
	if shares == 1 {
		return nil, nil
	}
	samples := min(shares*samplesPerShare, mostSamples)
	probability := float64(samples) / float64(spans)
	if probability > 0.5 { // which Elasticsearch refuses, except for 1
		probability = 1
	}
	sampler := client.Object{"random_sampler": client.Object{"probability": probability}, "aggs": client.Object{"within": stream.ByTrace(2 * samples)[stream.TraceID]}}
	results, err := c.Search(ctx, c.Traces.Search(client.Counting(among, client.Object{"sample": sampler})))
	if err != nil {
		return nil, err
	}
	var sample []string
	for _, reply := range results[0].Replies {
		if sampled := reply.Aggregations["sample"].Within; sampled != nil {
			for _, bucket := range sampled.Buckets {
				sample = append(sample, trace.AsText(bucket.Key))
			}
		}
	}
	slices.Sort(sample)
	for i := 1; i < shares && len(sample) > 0; i++ {
		cuts = append(cuts, sample[len(sample)*i/shares])
	}
	return slices.Compact(cuts), nil
}
