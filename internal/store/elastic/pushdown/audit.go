package pushdown

import (
	"context"
	"maps"
	"slices"
	"sync"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// concerns are the rules that some jobs depend on. Copies and kinds concern every job.
type concerns struct {
	Doubles, Tokens, Cost bool
}

func concernsOf(jobs []*job) concerns {
	var c concerns
	for _, j := range jobs {
		c.Doubles = c.Doubles || j.reads.any(trace.KindOther, trace.KindModel, trace.KindEmbedding)
		c.Cost = c.Cost || j.needsCost()
		// A span that is a call's only record has its model too.
		c.Tokens = c.Tokens || j.needsTokens() ||
			j.needsField(query.Model, query.ModelFamily, query.RequestModel, query.Provider) && !j.reads.only(trace.KindModel, trace.KindEmbedding)
	}
	return c
}

// readable is false when a field that the sums read has a type that they cannot.
func readable(m *stream.Mapping) bool {
	named := slices.Concat([]string{operationField, labelField}, stream.PlainFields(dialect.ToolName))
	return !m.Empty() && !slices.ContainsFunc(named, func(field string) bool { return !m.Only(field, stream.KeywordTypes) }) &&
		m.Faithful(slices.Concat(tokenFields, stream.PlainFields(dialect.ResponseID), allSignatureFields())...)
}

// step finds some of the irregular traces.
type step func(context.Context) (stream.Counts, error)

// audit lists the irregular traces that have spans in some time. They may be too many, never too few.
func (c *Cluster) audit(ctx context.Context, time query.Ranges, all size, about concerns) ([]string, error) {
	during := client.During(time...)
	severalRecorders, err := c.survey(ctx, during)
	if err != nil {
		return nil, err
	}
	shares, err := c.sharesOfTraces(ctx, during, all)
	if err != nil {
		return nil, err
	}

	var steps []step
	most := all.mostIrregular()
	if all.traces > most { // a sample soon shows if the rest is in vain
		steps = c.checking(2*sampledOfMost, c.traceChecks(client.AllOf(during, sampleOfTraces(float64(sampledOfMost)/float64(most))), about, severalRecorders)...)
	}
	steps = append(steps,
		func(ctx context.Context) (stream.Counts, error) { return c.reachingOut(ctx, time) },
		func(ctx context.Context) (stream.Counts, error) {
			return c.matchingAny(ctx, during, c.oddSpans(c.mapping, about))
		})
	if about.Tokens {
		steps = append(steps, c.checking(most, c.oddCounts(c.mapping, during, about))...)
	}
	for _, share := range shares {
		steps = append(steps, c.checking(most, c.traceChecks(share, about, severalRecorders)...)...)
	}

	var mutex sync.Mutex
	irregular := stream.Counts{}
	err = inParallel(ctx, steps, func(ctx context.Context, find step) error {
		found, err := find(ctx)
		mutex.Lock()
		defer mutex.Unlock()
		if maps.Copy(irregular, found); len(irregular) > most {
			return ErrDeclined
		}
		return err
	})
	return irregular.IDs(), err
}

// survey reports whether more than one scope or service recorded operations. It declines a list of
// operations, which names none though a filter matches it.
func (c *Cluster) survey(ctx context.Context, among client.Object) (severalRecorders bool, err error) {
	aggregations := client.Object{"values": client.Object{"value_count": client.Object{"field": operationField}}}
	for _, field := range []string{stream.Scope, stream.Service} {
		aggregations[field] = client.Object{"terms": client.Object{"field": field, "missing": "", "size": 2}}
	}
	results, err := c.Search(ctx, c.Traces.Search(client.Counting(client.AllOf(among, client.Exists(operationField)), aggregations)))
	if err != nil {
		return false, err
	}
	for _, reply := range results[0].Replies {
		if values := reply.Aggregations["values"].Value; values != nil && int64(*values) > reply.Hits.Total.Value {
			return false, ErrDeclined
		}
	}
	return distinctKeys(results[0], stream.Scope) > 1 || distinctKeys(results[0], stream.Service) > 1, nil
}

func distinctKeys(result client.Result, aggregation string) int {
	keys := map[any]bool{}
	for _, reply := range result.Replies {
		for _, bucket := range reply.Aggregations[aggregation].Buckets {
			keys[bucket.Key] = true
		}
	}
	return len(keys)
}

// checking gives steps that each decline if their check finds more than some traces.
func (c *Cluster) checking(most int, checks ...*client.Statement) (steps []step) {
	for _, check := range checks {
		check.Pipe("STATS traces = VALUES(trace_id)") // one row, which no cap on rows cuts
		steps = append(steps, func(ctx context.Context) (stream.Counts, error) {
			t, err := c.Run(ctx, check)
			if client.IsOutOfMemory(err) { // loading asks for little at a time
				return nil, ErrDeclined
			} else if err != nil {
				return nil, err
			}
			found := stream.Counts{}
			for row := range t.Rows {
				for _, id := range stream.ListOf(t.Cell("traces", row)) {
					found[trace.AsText(id)] = 1
				}
			}
			if delete(found, ""); len(found) > most {
				return nil, ErrDeclined
			}
			return found, nil
		})
	}
	return steps
}

// matchingAny has a search for each clause, which together take half as long as one for all.
func (c *Cluster) matchingAny(ctx context.Context, among client.Object, clauses []client.Object) (stream.Counts, error) {
	var searches []client.Search
	for _, clause := range clauses {
		if clause != nil {
			searches = append(searches, c.Traces.Search(client.Counting(client.AllOf(among, clause), stream.ByTrace(c.rowCap))))
		}
	}
	results, err := c.Search(ctx, searches...)
	found := stream.Counts{}
	if err == nil && (!found.Add(results...) || len(found) >= c.rowCap) {
		err = ErrDeclined
	}
	return found, err
}

// reachingOut finds the traces that also have spans at other times, which the checks do not see. It lists the
// traces of whichever side has fewer spans, and looks for them on the other.
func (c *Cluster) reachingOut(ctx context.Context, time query.Ranges) (stream.Counts, error) {
	fewer, more := client.During(time...), client.Outside(time)
	if 2*c.Counts.Estimate(time...) > c.Counts.Estimate(query.AllTime) {
		fewer, more = more, fewer
	}
	listed := stream.Counts{}
	if err := c.ListTraces(ctx, c.Traces, fewer, listed); err != nil {
		return nil, err
	}
	return c.CountAmong(ctx, listed.IDs(), more)
}
