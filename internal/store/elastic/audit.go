package elastic

import (
	"context"
	"maps"
	"slices"

	"spangraph/internal/query"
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

// findings list the irregular traces around a window: those in which a plain sum might break a rule.
// They may be too many, never too few.
type findings struct {
	irregular []candidate
	documents int64 // in the window, before the audit
}

// allowsPlainLane is false when a field that the lane reads has a type that it cannot.
func (m *mapping) allowsPlainLane() bool {
	named := slices.Concat([]string{operationField, labelField}, fieldsOf(plainKeys(dialect.ToolName)...))
	return !m.empty() && !slices.ContainsFunc(named, func(field string) bool { return !m.only(field, keywordTypes) }) &&
		m.faithful(slices.Concat(tokenFields, fieldsOf(plainKeys(dialect.ResponseID)...), allSignatureFields())...)
}

// audit is shared, through the cache, by all queries with the same concerns.
func (a *aggregation) audit(ctx context.Context, m *mapping, r *run, c concerns, reuse bool) (findings, error) {
	window := r.window()
	key := a.cacheKey("audit", window.From.UnixMilli(), window.To.UnixMilli(), c)
	if reuse {
		if found, ok := decodeEntry(a.cacheGet(ctx, key)[0], a.census, (*codec).findings); ok {
			return found, nil
		}
	}

	around := query.Range{From: window.From.Add(-reach), To: window.To.Add(reach)}
	replies, err := a.multiSearch(ctx, counting(a.traces, during(window)), a.instrumentors(around, scopeField), a.operations(window), a.instrumentors(around, serviceField))
	if err != nil {
		return findings{}, err
	} else if slices.ContainsFunc(replies[2], func(reply searchReply) bool { return reply.Aggregations.Values.Value > reply.Hits.Total.Value }) {
		return findings{}, errNotPlain
	}
	found, sizes := findings{documents: total(replies[0])}, map[string]int{}
	for _, s := range a.checks(m, around, c, len(groupsOf(replies[1])) > 1 || len(groupsOf(replies[3])) > 1) {
		t, err := a.run(ctx, s)
		if err != nil {
			return found, err
		} else if t.cut() { // with so many, loading all traces is hardly slower
			return found, errNotPlain
		}
		for row := range t.rows {
			id := t.text(traceIDField, row)
			sizes[id] = max(sizes[id], int(t.long("spans", row)), typicalSpans)
		}
	}
	delete(sizes, "")
	for _, id := range slices.Sorted(maps.Keys(sizes)) {
		found.irregular = append(found.irregular, candidate{id: id, spans: sizes[id]})
	}
	if b, ok := a.lastingBasis(r, window); ok {
		a.cachePut(ctx, map[string][]byte{key: encodeEntry(b, found, (*codec).findings)})
	}
	return found, nil
}

// confirm gives errChanged unless the window still has the spans that the audit saw.
func (v *view) confirm(ctx context.Context, window query.Range, found findings) error {
	replies, err := v.multiSearch(ctx, counting(v.traces, during(window)))
	if err == nil && total(replies[0]) != found.documents {
		return errChanged
	}
	return err
}

// typicalSpans stands in for the size of a trace of which only the odd spans were counted.
const typicalSpans = 12
