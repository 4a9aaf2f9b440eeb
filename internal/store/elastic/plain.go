package elastic

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// The plain lane groups spans by their signature: the raw values that a job's fields are read from.
// Go then resolves one span of each signature, so that kinds, aliases and filters have one definition.

var (
	baseSignature = []string{operationField, labelField, statusField, attributePrefix + trace.ErrorTypeKey}
	callSignature = fieldsOf(slices.Concat(trace.RequestModelKeys, trace.ResponseModelKeys, trace.ProviderKeys, trace.Keys{trace.ServerAddressKey})...)

	// signatures has an entry for each field that a plain span tells by itself.
	signatures = map[query.Field][]string{
		query.Space: nil, query.Kind: nil, query.Status: nil, query.ErrorType: nil,
		query.Name: {nameField}, query.Service: {serviceField},
		query.Model: callSignature, query.RequestModel: callSignature, query.Provider: callSignature,
		query.Tool:  fieldsOf(trace.ToolNameKeys...),
		query.Agent: append(fieldsOf(trace.AgentNameKeys...), attributePrefix+trace.AgentIDKey, scopeField),
	}
)

func allSignatureFields() []string {
	fields := slices.Clone(baseSignature)
	for _, signature := range signatures {
		fields = append(fields, signature...)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// plain reports whether the job reads only what each span of a plain trace tells by itself.
func (j *job) plain() bool {
	measures, tests := j.Measures, query.NeedsOf(j.Filter)
	if j.Subject != query.Spans || j.needs.Content || len(j.needs.Attributes)+len(tests.Numbers)+len(measures.Distinct) > 0 || measures.Extent {
		return false
	}
	for _, field := range j.needs.Fields {
		if _, known := signatures[field]; !known {
			return false
		}
	}
	// Other spans mostly get their agent from an ancestor.
	kinds, limited := kindsOf(j.Filter)
	onlyRuns := limited && !slices.ContainsFunc(kinds, func(kind trace.Kind) bool { return kind != trace.KindAgent && kind != trace.KindRound })
	return (onlyRuns || !slices.Contains(j.needs.Fields, query.Agent)) &&
		!slices.ContainsFunc(measures.Series, func(s query.Series) bool { return s.Number != query.Duration || len(s.Bounds) > 0 })
}

func (j *job) needsCall() bool {
	return j.Measures.Cost || slices.ContainsFunc(j.needs.Fields, func(field query.Field) bool {
		return field == query.Model || field == query.RequestModel || field == query.Provider
	})
}

// kindsOf gives kinds beyond which the filter matches no span, if it names any.
func kindsOf(filter query.Filter) (kinds []trace.Kind, limited bool) {
	switch f := filter.(type) {
	case query.In:
		for _, value := range f.Values {
			kinds = append(kinds, trace.Kind(value))
		}
		return kinds, f.Field == query.Kind
	case query.All:
		for _, part := range f {
			if kinds, limited = kindsOf(part); limited {
				return kinds, true
			}
		}
	}
	return nil, false
}

// sums is one ES|QL query, which serves all jobs about the same operations.
type sums struct {
	jobs        []*job
	operations  []string // nil for all spans
	signature   []string
	step        time.Duration
	usage       bool
	durations   bool
	percentiles bool
}

func sumsFor(r *run, jobs []*job) []*sums {
	var all []*sums
	for _, j := range jobs {
		var operations []string
		// Any other plain span can be a workflow or of no kind.
		if kinds, limited := kindsOf(j.Filter); limited && len(kinds) > 0 && !slices.Contains(kinds, trace.KindOther) && !slices.Contains(kinds, trace.KindWorkflow) {
			operations = trace.Operations(kinds...)
		}
		// Percentiles multiply the rows, so they share only with each other.
		percentiles := slices.ContainsFunc(j.Measures.Series, func(s query.Series) bool { return s.Percentiles })
		i := slices.IndexFunc(all, func(s *sums) bool { return s.percentiles == percentiles && slices.Equal(s.operations, operations) })
		if i < 0 {
			shortest := slices.MinFunc(r.slices, func(a, b slice) int { return int(a.length() - b.length()) })
			i, all = len(all), append(all, &sums{operations: operations, percentiles: percentiles, signature: baseSignature, step: shortest.length()})
		}
		all[i].serve(j)
	}
	return all
}

func (s *sums) serve(j *job) {
	s.jobs = append(s.jobs, j)
	fields := slices.Clone(s.signature)
	for _, field := range j.needs.Fields {
		fields = append(fields, signatures[field]...)
	}
	if j.Measures.Cost {
		fields = append(fields, callSignature...)
	}
	slices.Sort(fields)
	s.signature = slices.Compact(fields)
	for other := j.GroupBy.Step; other > 0; { // their greatest common divisor
		s.step, other = other, s.step%other
	}
	s.usage = s.usage || j.Measures.Usage || j.Measures.Cost
	s.durations = s.durations || len(j.Measures.Series) > 0
}

// bucketsPerStep packs the step and the duration's bucket into one key.
const bucketsPerStep = 2 * query.BucketOffset

func (s *sums) filter(window query.Range, irregular []string) object {
	return allOf(during(window), terms(operationField, s.operations...), noneOf(terms(traceIDField, irregular...)))
}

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

// addUp adds the plain spans of a run to the sheet, and tells how many they were.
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
			sample = a.sampleOf(columns, values)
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
	if span.Agent.Key != "" || !slices.Contains(j.needs.Fields, query.Agent) {
		return false
	}
	kinds, _ := kindsOf(j.Filter)
	return slices.Contains(kinds, span.Kind)
}

// sampleOf resolves a span that has the signature.
func (a *aggregation) sampleOf(columns []column, values []string) query.Row {
	records := []trace.Record{{Attributes: trace.Attributes{}}}
	for i, value := range values {
		if value != "" {
			setField(&records[0], columns[i].field, value)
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
			if rates, ok := a.config.Rules.Rates(sample.Call, sample.Start, 0); ok && usage.UnknownCalls < p.Count {
				p.Cost = trace.Cost{Estimated: rates.Price(usage), HasEstimated: true, UnpricedCalls: usage.UnknownCalls}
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
