package pushdown

import (
	"context"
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
	cuts, err := c.cutsFor(ctx, among, (all.traces+all.spans/spansPerTraceOfMemory)/c.TracesPerCheck+1)
	if err != nil {
		return nil, err
	}
	shares, rest := make([]client.Object, 0, len(cuts)+1), among
	var from string
	for _, to := range cuts {
		shares = append(shares, client.AllOf(among, client.Object{"range": client.Object{stream.TraceID: client.Object{"gte": from, "lt": to}}}))
		from, rest = to, client.AllOf(among, client.Compare(stream.TraceID, "gte", to))
	}
	return append(shares, rest), nil
}

// cutsFor gives, in order, the trace ids that divide a sample of the spans evenly. Ids themselves are not spread
// evenly: X-Ray's begin with the time, and those of 64 bits with zeros.
func (c *Cluster) cutsFor(ctx context.Context, among client.Object, shares int) (cuts []string, err error) {
	const samplesPerShare, mostSamples = 100, 2500
	if shares == 1 {
		return nil, nil
	}
	results, err := c.Search(ctx, c.Traces.Search(client.Object{
		"size": min(shares*samplesPerShare, mostSamples), "_source": false, "stored_fields": "_none_", "track_total_hits": false,
		"query": client.Object{"function_score": client.Object{
			"query": client.AllOf(among, client.Exists(stream.TraceID)), "random_score": client.Object{}, "boost_mode": "replace",
		}},
		"sort": []any{"_score", client.Object{stream.TraceID: client.Object{"unmapped_type": "keyword"}}},
	}))
	if err != nil {
		return nil, err
	}
	var sample []string
	for _, reply := range results[0].Replies {
		for _, hit := range reply.Hits.Hits {
			sample = append(sample, trace.AsText(hit.Sort[1]))
		}
	}
	slices.Sort(sample)
	for i := 1; i < shares && len(sample) > 0; i++ {
		cuts = append(cuts, sample[len(sample)*i/shares])
	}
	return slices.Compact(cuts), nil
}
