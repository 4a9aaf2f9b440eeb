package pushdown

import (
	"context"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/store/slicecache"
	"spangraph/internal/trace"
)

// The sums group spans by their signature. Go then resolves one span of each signature, so that
// kinds, aliases and filters have one definition.

// sums is one ES|QL query, which serves all jobs about the same operations.
type sums struct {
	jobs        []*job
	slices      []query.Range // the same for all its jobs
	spans       client.Object // nil for all
	signature   []string
	given       map[string]string // values that stand for those of all the spans, and so are not read
	step        time.Duration
	usage       bool
	durations   bool
	percentiles bool
}

func sumsFor(jobs []*job) (all []*sums) {
	var shared []*sums
	for _, j := range jobs {
		// Percentiles multiply the rows, so they share only with each other.
		spans, percentiles := j.reads.spans(), slices.ContainsFunc(j.Aggregate.Measures.Series, func(s query.Series) bool { return s.Percentiles })
		i := slices.IndexFunc(shared, func(s *sums) bool {
			return s.percentiles == percentiles && reflect.DeepEqual(s.spans, spans) && slices.Equal(s.slices, j.Slices)
		})
		if i < 0 {
			i, shared = len(shared), append(shared, &sums{spans: spans, percentiles: percentiles, slices: j.Slices, step: stepApart(j.Slices)})
		}
		shared[i].serve(j)
	}
	for _, s := range shared {
		if operation, ok := s.jobs[0].reads.typicalOperation(); ok {
			s = s.narrowed(nil, operationField, operation)
		}
		if slices.ContainsFunc(s.jobs, func(j *job) bool { return j.needsField(query.Status) }) {
			all = append(all, s)
			continue
		}
		// The index finds the few that failed faster than every status is read.
		all = append(all, s.narrowed(client.NoneOf(stream.Failed()), stream.Status, string(trace.StatusOK)), s.narrowed(stream.Failed(), stream.Status, string(trace.StatusError)))
	}
	return all
}

// stepApart gives a step in which no two of the slices have a part.
func stepApart(cuts []query.Range) time.Duration {
	const day = 24 * time.Hour
	for i := 1; i < len(cuts); i++ {
		if cuts[i-1].To.After(cuts[i].From.Truncate(day)) {
			return time.Hour
		}
	}
	return day
}

func keyName(i int) string { return "c" + strconv.Itoa(i) }

func (s *sums) serve(j *job) {
	s.jobs = append(s.jobs, j)
	s.signature = slices.Compact(slices.Sorted(slices.Values(append(j.signature(), s.signature...))))
	for other := j.Aggregate.GroupBy.Step; other > 0; { // their greatest common divisor
		s.step, other = other, s.step%other
	}
	s.usage = s.usage || j.needsTokens()
	s.durations = s.durations || len(j.Aggregate.Measures.Series) > 0
}

// narrowed gives the sums of the spans that match a clause, for all of which one value of a field will do.
func (s *sums) narrowed(clause client.Object, field, value string) *sums {
	part := *s
	part.spans, part.given = client.AllOf(s.spans, clause), map[string]string{field: value}
	part.signature = slices.DeleteFunc(slices.Clone(s.signature), func(other string) bool { return other == field })
	maps.Copy(part.given, s.given)
	return &part
}

// bucketsPerStep packs the step and the duration's bucket into one key.
const bucketsPerStep = 2 * query.BucketOffset

func (s *sums) statement(m *stream.Mapping, filter client.Object, fields []string) *client.Statement {
	st := client.From(m.Streams, filter)
	stats, slot := []string{"spans = COUNT(*)"}, fmt.Sprintf("%s / %d * %d", client.StartMillis, s.step.Milliseconds(), bucketsPerStep)
	if s.usage {
		st.Pipe("EVAL %s", tokenColumns(m))
		stats = append(stats, "stated = COUNT(input)", "input = SUM(input)", "output = SUM(output)",
			"cache_read = SUM(cache_read)", "cache_write = SUM(cache_write)", "reasoning = SUM(reasoning)")
	}
	if s.durations {
		st.Pipe("EVAL ms = %s / 1000000.0", m.Cast(stream.Duration, "long"))
		stats = append(stats, "sum = SUM(ms)", "least = MIN(ms)", "most = MAX(ms)", "deviation = STD_DEV(ms)")
	}
	if s.percentiles {
		// A duration of 0 has no logarithm, and its bucket is 0.
		st.Pipe("EVAL bucket = TO_LONG(CEIL(LOG(ms) / %v)) + %d", query.BucketWidth, query.BucketOffset)
		slot += " + " + client.OrElse("bucket", "0::long")
	}
	var keys []string
	for i, field := range fields {
		keys = append(keys, keyName(i)+" = "+m.Cast(field, "keyword"))
	}
	return st.Pipe("STATS %s\n    BY %s", client.List(stats), client.List(append(keys, "slot = "+slot)))
}

// addUp adds the plain spans of some of the slices to the jobs' cells.
func (c *Cluster) addUp(ctx context.Context, s *sums, cuts []query.Range, irregular []string) error {
	halves := func() error {
		if len(cuts) == 1 { // with so many groups, loading all traces is hardly slower
			return ErrDeclined
		} else if err := c.addUp(ctx, s, cuts[:len(cuts)/2], irregular); err != nil {
			return err
		}
		return c.addUp(ctx, s, cuts[len(cuts)/2:], irregular)
	}
	time := query.Union(cuts...)
	if len(time) > client.MaxRanges {
		return halves()
	}
	filter := client.AllOf(client.During(time...), s.spans, client.NoneOf(client.Terms(stream.TraceID, irregular...)))
	counts, err := c.CountEach(ctx, filter)
	spans := int64(counts[0])
	if err != nil || spans == 0 {
		return err
	}
	fields := c.mapping.Mapped(s.signature...)
	t, err := c.Run(ctx, s.statement(c.mapping, filter, fields))
	if err != nil {
		return err
	} else if t.Rows >= c.rowCap {
		return halves()
	}

	samples, values := map[query.Group]query.Row{}, make([]string, len(fields))
	for row := range t.Rows {
		for i := range fields {
			values[i] = t.Text(keyName(i), row)
		}
		signature := query.GroupOf(values...)
		if _, known := samples[signature]; !known {
			samples[signature] = c.sampleOf(s, fields, values)
		}
		if err := c.addRow(s, samples[signature], t, row); err != nil {
			return err
		}
		spans -= t.Long("spans", row)
	}
	if spans != 0 { // also when a signature holds a list, which puts a span in two groups
		return errChanged
	}
	return nil
}

func (c *Cluster) addRow(s *sums, sample query.Row, t *client.Table, row int) error {
	start := time.UnixMilli(t.Long("slot", row) / bucketsPerStep * s.step.Milliseconds()).UTC()
	i := slicecache.SliceAt(s.slices, start)
	sample.Span.Start = start
	for _, j := range s.jobs {
		if j.lacksAgent(sample.Span) {
			return ErrDeclined
		} else if a := j.Aggregate; query.Matches(a.Filter, sample) {
			j.mutex.Lock()
			j.Cells[i] = j.Cells[i].Take(query.Cell{Key: a.GroupBy.Key(sample, start), Partial: c.partialOf(a.Measures, sample.Span, t, row)})
			j.mutex.Unlock()
		}
	}
	return nil
}

// lacksAgent reports whether the job needs an agent that the span could only have from its trace.
func (j *job) lacksAgent(span *trace.Span) bool {
	return span.Agent.Key == "" && j.needsField(query.Agent) && j.reads.any(span.Kind)
}

// sampleOf resolves a span that has the signature.
func (c *Cluster) sampleOf(s *sums, fields []string, values []string) query.Row {
	records := make([]trace.Record, 1)
	for field, value := range s.given {
		stream.SetterOf(field)(&records[0], value)
	}
	for i, value := range values {
		if value != "" {
			stream.SetterOf(fields[i])(&records[0], value)
		}
	}
	t := c.Rules.Resolve(c.ID, records, nil)
	return query.Row{Trace: t, Span: t.Root}
}

func (c *Cluster) partialOf(measures query.Measures, sample *trace.Span, t *client.Table, row int) *query.Partial {
	p := query.NewPartial(measures)
	if p.Count = t.Long("spans", row); sample.Status == trace.StatusError {
		p.Errors = p.Count
	}
	if sample.Kind.IsCall() {
		usage := trace.Usage{
			Input: t.Long("input", row), Output: t.Long("output", row), CacheRead: t.Long("cache_read", row),
			CacheWrite: t.Long("cache_write", row), Reasoning: t.Long("reasoning", row), UnknownCalls: p.Count - t.Long("stated", row),
		}
		if measures.Usage {
			p.Usage = usage
		}
		if measures.Cost {
			p.Cost = trace.Cost{UnpricedCalls: p.Count}
			if usd, ok := c.Rules.Estimate(sample.Call, sample.Start, 0, usage, trace.Extras{}); ok && usage.UnknownCalls < p.Count {
				p.Cost = trace.Cost{Estimated: usd, HasEstimated: true, UnpricedCalls: usage.UnknownCalls}
			}
		}
	}
	for i, series := range measures.Series {
		p.Series[i] = query.Distribution{
			Count: p.Count, Sum: t.Double("sum", row), Min: t.Double("least", row), Max: t.Double("most", row),
			Squares: math.Pow(t.Double("deviation", row), 2) * float64(p.Count), // STD_DEV is of the population
		}
		if series.Percentiles {
			p.Series[i].Buckets = []query.Bucket{{Index: int32(t.Long("slot", row) % bucketsPerStep), Count: p.Count}}
		}
	}
	return p
}
