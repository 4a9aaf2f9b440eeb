package elastic

import (
	"context"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// concerns are the rules that some jobs depend on. Copies and kinds concern every job.
type concerns struct {
	Doubles, Tokens, Cost, ErrorTypes bool
}

func concernsOf(jobs []*job) concerns {
	var c concerns
	for _, j := range jobs {
		kinds, limited := kindsOf(j.Filter)
		onlyCalls := limited && !slices.ContainsFunc(kinds, func(kind trace.Kind) bool { return !kind.IsCall() })
		c.Doubles = c.Doubles || !limited || slices.Contains(kinds, trace.KindOther) || slices.ContainsFunc(kinds, trace.Kind.IsCall)
		c.Cost = c.Cost || j.Measures.Cost
		// A span that is a call's only record has its model too.
		c.Tokens = c.Tokens || j.Measures.Usage || j.Measures.Cost || j.needsCall() && !onlyCalls
		c.ErrorTypes = c.ErrorTypes || slices.Contains(j.needs.Fields, query.ErrorType)
	}
	return c
}

// findings list the irregular traces around a window: those in which a plain sum might break a rule.
// They may be too many, never too few.
type findings struct {
	TraceIDs  []string
	Sizes     []int64 // of each trace, as far as seen
	Documents int64   // in the window, before the audit
}

var (
	operationField = attributePrefix + trace.OperationKey
	labelField     = attributePrefix + trace.AgentBuilderKindKey
	tokenFields    = fieldsOf(slices.Concat(
		trace.InputKeys, trace.OutputKeys, trace.CacheReadKeys, trace.CacheWriteKeys, trace.ReasoningKeys, trace.TotalKeys)...)
)

// allowsPlainLane is false when a field that the lane reads has a type that it cannot.
func (m *mapping) allowsPlainLane() bool {
	named := slices.Concat([]string{operationField, labelField}, fieldsOf(trace.ToolNameKeys...))
	return !m.empty() && !slices.ContainsFunc(named, func(field string) bool { return !m.only(field, keywordTypes) }) &&
		m.faithful(slices.Concat(tokenFields, fieldsOf(trace.ResponseIDKeys...), allSignatureFields())...)
}

// audit is shared, through the cache, by all queries with the same concerns.
func (a *aggregation) audit(ctx context.Context, m *mapping, window query.Range, c concerns, reuse bool) (findings, error) {
	key := a.cacheKey("audit", window.From.UnixMilli(), window.To.UnixMilli(), c)
	if reuse {
		if found, ok := decodeEntry(a.cacheGet(ctx, key)[0], a.census, (*codec).findings); ok {
			return found, nil
		}
	}

	var found findings
	var err error
	if found.Documents, err = a.countSpans(ctx, window); err != nil {
		return found, err
	}
	around := query.Range{From: window.From.Add(-reach), To: window.To.Add(reach)}
	sizes := map[string]int64{}
	for _, s := range a.checks(m, around, c) {
		t, err := a.run(ctx, s)
		if err != nil {
			return found, err
		} else if t.cut() { // with so many, loading all traces is hardly slower
			return found, errNotPlain
		}
		for row := range t.rows {
			id := t.text(traceIDField, row)
			if _, listed := sizes[id]; !listed {
				found.TraceIDs = append(found.TraceIDs, id)
			}
			sizes[id] = max(sizes[id], t.long("spans", row), typicalSpans)
		}
	}
	found.TraceIDs = slices.DeleteFunc(found.TraceIDs, func(id string) bool { return id == "" })
	for _, id := range found.TraceIDs {
		found.Sizes = append(found.Sizes, sizes[id])
	}
	if b, covered := a.census.basisOf(window); covered {
		a.cachePut(ctx, map[string][]byte{key: encodeEntry(b, found, (*codec).findings)})
	}
	return found, nil
}

// typicalSpans stands in for the size of a trace of which only the odd spans were counted.
const typicalSpans = 12
