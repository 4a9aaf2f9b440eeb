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

// audit lists the irregular traces that have spans in some time. They may be too many, never too few.
func (c *Cluster) audit(ctx context.Context, time query.Ranges, all size, about concerns) ([]string, error) {
	during := client.During(time...)
	results, err := c.Search(ctx, c.recorders(during), c.operations(during))
	if err != nil {
		return nil, err
	}
	for _, reply := range results[1].Replies {
		if values := reply.Aggregations["values"].Value; values != nil && int64(*values) > reply.Hits.Total.Value {
			return nil, ErrDeclined
		}
	}
	severalRecorders := distinctKeys(results[0], stream.Scope) > 1 || distinctKeys(results[0], stream.Service) > 1
	shares, err := c.sharesOfTraces(ctx, during, all)
	if err != nil {
		return nil, err
	}

	var mutex sync.Mutex
	irregular := stream.Counts{}
	steps := []func(context.Context) (stream.Counts, error){
		func(ctx context.Context) (stream.Counts, error) { return c.reachingOut(ctx, time) },
		func(ctx context.Context) (stream.Counts, error) {
			return c.matchingAny(ctx, during, c.oddSpans(c.mapping, about))
		},
	}
	var checks []*client.Statement
	if about.Tokens {
		checks = append(checks, c.oddCounts(c.mapping, during, about))
	}
	for _, share := range shares {
		checks = append(checks, c.traceChecks(share, about, severalRecorders)...)
	}
	for _, check := range checks {
		steps = append(steps, func(ctx context.Context) (stream.Counts, error) { return c.runCheck(ctx, check) })
	}
	err = inParallel(ctx, steps, func(ctx context.Context, step func(context.Context) (stream.Counts, error)) error {
		found, err := step(ctx)
		mutex.Lock()
		defer mutex.Unlock()
		if maps.Copy(irregular, found); len(irregular) > client.MaxTerms {
			return ErrDeclined
		}
		return err
	})
	return irregular.IDs(), err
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

func (c *Cluster) runCheck(ctx context.Context, check *client.Statement) (stream.Counts, error) {
	t, err := c.Run(ctx, check)
	if client.IsOutOfMemory(err) { // loading asks for little at a time
		return nil, ErrDeclined
	} else if err != nil {
		return nil, err
	} else if t.Rows >= c.rowCap { // with so many, loading all traces is hardly slower
		return nil, ErrDeclined
	}
	found := stream.Counts{}
	for row := range t.Rows {
		found[t.Text(stream.TraceID, row)] = 1
	}
	delete(found, "")
	return found, nil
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
	fewer, more := client.During(time...), client.NoneOf(client.During(time...))
	if 2*c.Counts.Estimate(time...) > c.Counts.Estimate(query.AllTime) {
		fewer, more = more, fewer
	}
	listed := stream.Counts{}
	if err := c.ListTraces(ctx, c.Traces, fewer, listed); err != nil {
		return nil, err
	}
	return c.CountAmong(ctx, listed.IDs(), more)
}
