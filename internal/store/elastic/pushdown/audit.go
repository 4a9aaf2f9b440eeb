package pushdown

import (
	"context"
	"fmt"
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

// spansPerCheck bounds the memory that a check takes in the cluster.
const spansPerCheck = 400_000

// audit lists the irregular traces that have spans in some time. They may be too many, never too few.
func (c *Cluster) audit(ctx context.Context, time query.Ranges, about concerns) ([]string, error) {
	during := client.During(time...)
	results, err := c.Search(ctx, c.recorders(during, stream.Scope), c.recorders(during, stream.Service), c.operations(during))
	if err != nil {
		return nil, err
	}
	for _, reply := range results[2].Replies {
		if values := reply.Aggregations["values"].Value; values != nil && int64(*values) > reply.Hits.Total.Value {
			return nil, ErrDeclined
		}
	}
	severalRecorders := distinctKeys(results[0]) > 1 || distinctKeys(results[1]) > 1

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
	for _, share := range sharesOfTraces(int(c.Counts.Estimate(time...)/spansPerCheck) + 1) {
		checks = append(checks, c.traceChecks(client.AllOf(during, share), about, severalRecorders)...)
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

func distinctKeys(result client.Result) int {
	keys := map[any]bool{}
	for _, reply := range result.Replies {
		for _, bucket := range reply.Aggregations["keys"].Buckets {
			keys[bucket.Key] = true
		}
	}
	return len(keys)
}

// sharesOfTraces splits the spans by their traces' ids, so that a check sees each trace whole.
func sharesOfTraces(count int) []client.Object {
	const ids = 1 << 16
	shares := make([]client.Object, count)
	for i := range shares {
		bounds := client.Object{}
		if i > 0 {
			bounds["gte"] = fmt.Sprintf("%04x", ids*i/count)
		}
		if i < count-1 {
			bounds["lt"] = fmt.Sprintf("%04x", ids*(i+1)/count)
		}
		if len(bounds) > 0 {
			shares[i] = client.Object{"range": client.Object{stream.TraceID: bounds}}
		}
	}
	return shares
}

func (c *Cluster) runCheck(ctx context.Context, check *client.Statement) (stream.Counts, error) {
	t, err := c.Run(ctx, check)
	if err != nil {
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
