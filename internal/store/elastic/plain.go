package elastic

import (
	"context"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// The plain lane groups spans by their signature. Go then resolves one span of each signature, so that
// kinds, aliases and filters have one definition.

// sums is one ES|QL query, which serves all jobs about the same operations.
type sums struct {
	jobs        []*job
	spans       object // nil for all
	signature   []string
	given       map[string]string // values that stand for those of all the spans, and so are not read
	step        time.Duration
	usage       bool
	durations   bool
	percentiles bool
}

func sumsFor(r *run, jobs []*job) (all []*sums) {
	var shared []*sums
	for _, j := range jobs {
		// Percentiles multiply the rows, so they share only with each other.
		spans, percentiles := j.reads.spans(), slices.ContainsFunc(j.Measures.Series, func(s query.Series) bool { return s.Percentiles })
		i := slices.IndexFunc(shared, func(s *sums) bool { return s.percentiles == percentiles && reflect.DeepEqual(s.spans, spans) })
		if i < 0 {
			shortest := slices.MinFunc(r.slices, func(a, b slice) int { return int(a.length() - b.length()) })
			i, shared = len(shared), append(shared, &sums{spans: spans, percentiles: percentiles, step: shortest.length()})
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
		all = append(all, s.narrowed(noneOf(failedStatus()), statusField, string(trace.StatusOK)), s.narrowed(failedStatus(), statusField, string(trace.StatusError)))
	}
	return all
}

func (s *sums) serve(j *job) {
	s.jobs = append(s.jobs, j)
	s.signature = slices.Compact(slices.Sorted(slices.Values(append(j.signature(), s.signature...))))
	for other := j.GroupBy.Step; other > 0; { // their greatest common divisor
		s.step, other = other, s.step%other
	}
	s.usage = s.usage || j.needsTokens()
	s.durations = s.durations || len(j.Measures.Series) > 0
}

// narrowed gives the sums of the spans that match a clause, for all of which one value of a field will do.
func (s *sums) narrowed(clause object, field, value string) *sums {
	part := *s
	part.spans, part.given = allOf(s.spans, clause), map[string]string{field: value}
	part.signature = slices.DeleteFunc(slices.Clone(s.signature), func(other string) bool { return other == field })
	maps.Copy(part.given, s.given)
	return &part
}

// bucketsPerStep packs the step and the duration's bucket into one key.
const bucketsPerStep = 2 * query.BucketOffset

func (s *sums) statement(m *mapping, filter object, columns []column) *statement {
	st := from(m, filter)
	stats, slot := []string{"spans = COUNT(*)"}, fmt.Sprintf("%s / %d * %d", startMillis, s.step.Milliseconds(), bucketsPerStep)
	if s.usage {
		st.pipe("EVAL %s", m.tokenColumns())
		stats = append(stats, "stated = COUNT(input)", "input = SUM(input)", "output = SUM(output)",
			"cache_read = SUM(cache_read)", "cache_write = SUM(cache_write)", "reasoning = SUM(reasoning)")
	}
	if s.durations {
		st.pipe("EVAL ms = %s / 1000000.0", m.long(durationField))
		stats = append(stats, "sum = SUM(ms)", "least = MIN(ms)", "most = MAX(ms)", "deviation = STD_DEV(ms)")
	}
	if s.percentiles {
		// A duration of 0 has no logarithm, and its bucket is 0.
		st.pipe("EVAL bucket = TO_LONG(CEIL(LOG(ms) / %v)) + %d", query.BucketWidth, query.BucketOffset)
		slot += " + " + orElse("bucket", "0::long")
	}
	var keys []string
	for _, c := range columns {
		keys = append(keys, c.name+" = "+m.text(c.field))
	}
	return st.pipe("STATS %s\n    BY %s", list(stats), list(append(keys, "slot = "+slot)))
}

// addUpAll adds the plain spans of a run to the sheet.
func (a *aggregation) addUpAll(ctx context.Context, m *mapping, all []*sums, irregular []string, into *sheet) error {
	if len(all) == 0 {
		return nil
	}
	filters, counts := make([]object, len(all)), make([]search, len(all))
	for i, s := range all {
		filters[i] = allOf(during(into.run.window()), s.spans, noneOf(terms(traceIDField, irregular...)))
		counts[i] = counting(a.traces, filters[i])
	}
	replies, err := a.multiSearch(ctx, counts...)
	if err != nil {
		return err
	}
	for i, s := range all {
		if total(replies[i]) == 0 {
			continue
		}
		if spans, err := a.addUp(ctx, m, s, filters[i], into); err != nil {
			return err
		} else if spans != total(replies[i]) { // also when a signature holds a list, which puts a span in two groups
			return errChanged
		}
	}
	return nil
}

// addUp tells how many spans it added.
func (a *aggregation) addUp(ctx context.Context, m *mapping, s *sums, filter object, into *sheet) (spans int64, err error) {
	columns := columnsOf(m, s.signature)
	t, err := a.run(ctx, s.statement(m, filter, columns))
	if err != nil {
		return 0, err
	} else if t.cut() { // with so many groups, loading all traces is hardly slower
		return 0, errNotPlain
	}
	samples, values := map[query.Group]query.Row{}, make([]string, len(columns))
	for row := range t.rows {
		for i, c := range columns {
			values[i] = t.text(c.name, row)
		}
		signature := query.GroupOf(values...)
		sample, known := samples[signature]
		if !known {
			sample = a.sampleOf(s, columns, values)
			samples[signature] = sample
		}
		sample.Span.Start = time.UnixMilli(t.long("slot", row) / bucketsPerStep * s.step.Milliseconds()).UTC()
		i, inRun := into.run.sliceOf(sample.Span.Start.UnixMilli())
		if !inRun {
			return 0, errChanged // the census saw nothing there
		}
		for _, j := range s.jobs {
			if j.lacksAgent(sample.Span) {
				return 0, errNotPlain
			} else if query.Matches(j.Filter, sample) {
				into.cells[j][i].Take(j.GroupBy.Key(sample), a.partialOf(j.Measures, sample.Span, t, row))
			}
		}
		spans += t.long("spans", row)
	}
	return spans, nil
}

// lacksAgent reports whether the job needs an agent that the span could only have from its trace.
func (j *job) lacksAgent(span *trace.Span) bool {
	return span.Agent.Key == "" && j.needsField(query.Agent) && j.reads.any(span.Kind)
}

// sampleOf resolves a span that has the signature.
func (a *aggregation) sampleOf(s *sums, columns []column, values []string) query.Row {
	records := make([]trace.Record, 1)
	for field, value := range s.given {
		setterOf(field)(&records[0], value)
	}
	for i, value := range values {
		if value != "" {
			setterOf(columns[i].field)(&records[0], value)
		}
	}
	t := a.config.Rules.Resolve(a.space, records, nil)
	return query.Row{Trace: t, Span: t.Root}
}

func (a *aggregation) partialOf(measures query.Measures, sample *trace.Span, t *table, row int) *query.Partial {
	p := query.NewPartial(measures)
	if p.Count = t.long("spans", row); sample.Status == trace.StatusError {
		p.Errors = p.Count
	}
	if sample.Kind.IsCall() {
		usage := trace.Usage{
			Input: t.long("input", row), Output: t.long("output", row), CacheRead: t.long("cache_read", row),
			CacheWrite: t.long("cache_write", row), Reasoning: t.long("reasoning", row), UnknownCalls: p.Count - t.long("stated", row),
		}
		if measures.Usage {
			p.Usage = usage
		}
		if measures.Cost {
			p.Cost = trace.Cost{UnpricedCalls: p.Count}
			if usd, ok := a.config.Rules.Estimate(sample.Call, sample.Start, 0, usage, trace.Extras{}); ok && usage.UnknownCalls < p.Count {
				p.Cost = trace.Cost{Estimated: usd, HasEstimated: true, UnpricedCalls: usage.UnknownCalls}
			}
		}
	}
	for i, series := range measures.Series {
		p.Series[i] = query.Distribution{
			Count: p.Count, Sum: t.double("sum", row), Min: t.double("least", row), Max: t.double("most", row),
			Squares: math.Pow(t.double("deviation", row), 2) * float64(p.Count), // STD_DEV is of the population
		}
		if series.Percentiles {
			p.Series[i].Buckets = map[int32]int64{int32(t.long("slot", row) % bucketsPerStep): p.Count}
		}
	}
	return p
}
