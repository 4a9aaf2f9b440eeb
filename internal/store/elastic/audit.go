package elastic

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
	Sizes     []int // of each trace, as far as seen
	Documents int64 // in the window, before the audit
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
		if found, ok := decodeEntry[findings](a.cacheGet(ctx, key)[0], a.census); ok {
			return found, nil
		}
	}

	var found findings
	var err error
	if found.Documents, err = a.countSpans(ctx, window); err != nil {
		return found, err
	}
	around := query.Range{From: window.From.Add(-reach), To: window.To.Add(reach)}
	sizes := map[string]int{}
	for _, s := range []*statement{a.oddSpans(m, around, c), a.oddTraces(m, around, c)} {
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
			sizes[id] = max(sizes[id], int(t.long("spans", row)), typicalSpans)
		}
	}
	found.TraceIDs = slices.DeleteFunc(found.TraceIDs, func(id string) bool { return id == "" })
	for _, id := range found.TraceIDs {
		found.Sizes = append(found.Sizes, sizes[id])
	}
	if b, covered := a.census.basisOf(window); covered {
		a.cachePut(ctx, map[string][]byte{key: encodeEntry(b, found)})
	}
	return found, nil
}

// typicalSpans stands in for the size of a trace of which only the odd spans were counted.
const typicalSpans = 12

var callOperations = trace.Operations(trace.KindModel, trace.KindEmbedding)

// oddSpans finds the traces with a span that is odd by itself. The index alone answers it.
func (a *aggregation) oddSpans(m *mapping, around query.Range, c concerns) *statement {
	toolNames := fieldsOf(trace.ToolNameKeys...)
	namedLikeOperation := []object{terms(nameField, trace.Operations()...), allOf(exists(labelField), noneOf(terms(labelField, "CHAIN")))}
	for _, operation := range trace.Operations() {
		namedLikeOperation = append(namedLikeOperation, prefix(nameField, operation+" "))
	}
	odd := []object{
		m.holding(fieldsOf(trace.QuirkKeys...)...),
		terms(ignoredField, slices.Concat(allSignatureFields(), tokenFields, fieldsOf(trace.ResponseIDKeys...))...),
		noneOf(compare(durationField, "gte", 0)),
		allOf(noneOf(terms(operationField, trace.Operations()...)), anyOf(namedLikeOperation...)),
		allOf(terms(operationField, trace.Operations(trace.KindTool)...),
			anyOf(noneOf(m.holding(toolNames...)), m.maybeEqual(toolNames, []string{"", trace.MergedTools}))),
	}
	for _, scope := range trace.QuirkScopes {
		odd = append(odd, prefix(scopeField, scope))
	}
	if c.Tokens {
		odd = append(odd, allOf(noneOf(terms(operationField, callOperations...)), m.holding(tokenFields...)))
	}
	if c.ErrorTypes {
		errorType := fieldsOf(trace.ErrorTypeKey)
		odd = append(odd, allOf(failedStatus(), anyOf(noneOf(m.holding(errorType...)), m.maybeEqual(errorType, []string{""}))))
	}
	var outreaching []object // spans that matter to others however much later those start
	if c.Doubles {
		outreaching = append(outreaching, terms(operationField, callOperations...), m.holding(fieldsOf(trace.QuirkKeys...)...))
	}
	if c.Cost {
		reports := m.holding(fieldsOf(a.config.Rules.CostKeys()...)...)
		odd, outreaching = append(odd, reports), append(outreaching, reports)
	}
	long := allOf(until(around.To), isLong(), anyOf(outreaching...))
	return from(m, anyOf(allOf(during(around), anyOf(odd...)), long)).pipe("STATS spans = COUNT(*) BY trace_id")
}

// exactDistinct is the count up to which COUNT_DISTINCT is never too high.
const exactDistinct = 2000

// oddTraces finds the traces whose spans are odd together, and those with odd token counts.
func (a *aggregation) oddTraces(m *mapping, around query.Range, c concerns) *statement {
	s := from(m, during(around))
	stats := []string{"spans = COUNT(*)", "ids = COUNT_DISTINCT(span_id)"}
	odd := []string{"spans != ids", fmt.Sprintf("spans > %d", exactDistinct)}
	if c.Doubles || c.Tokens {
		s.pipe("EVAL operation = COALESCE(MV_MIN(%s), \"\"), call = operation IN (%s)", m.text(operationField), s.values(callOperations...))
	}
	if c.Doubles {
		s.pipe("EVAL call_id = CASE(call, span_id, null), scope = CASE(call, COALESCE(%s, \"\"), null), parent = CASE(operation IN (%s), null, %s)",
			m.text(scopeField), s.values(trace.Operations(trace.KindTool, trace.KindAgent)...), m.text(parentField))
		stats = append(stats, "calls = VALUES(call_id)", "parents = VALUES(parent)", "scopes = VALUES(scope)")
		odd = append(odd,
			"MV_COUNT(MV_DEDUPE(MV_APPEND(calls, parents))) < MV_COUNT(calls) + MV_COUNT(parents)", // a call may wrap another
			"MV_COUNT(scopes) > 1") // two instrumentors may have recorded one call
		if fields := m.mapped(fieldsOf(trace.ResponseIDKeys...)...); len(fields) > 0 {
			s.pipe("EVAL response = CASE(call, %s, null)", firstOf(fields, m.text))
			stats = append(stats, "responses = COUNT(response)", "response_ids = COUNT_DISTINCT(response)")
			odd = append(odd, "responses != response_ids")
		}
	}
	if c.Tokens {
		s.pipe("EVAL %s", m.tokenColumns()).pipe("EVAL odd_tokens = CASE(call AND (%s), 1, 0)", a.oddTokens(m, s, c))
		stats, odd = append(stats, "odd_tokens = MAX(odd_tokens)"), append(odd, "odd_tokens == 1")
	}
	return s.pipe("STATS %s BY trace_id", list(stats)).pipe("WHERE %s", strings.Join(odd, " OR ")).pipe("KEEP trace_id, spans")
}

// tokenColumns names the counts as the sums read them.
func (m *mapping) tokenColumns() string {
	var columns []string
	for _, count := range []struct {
		name string
		keys trace.Keys
	}{
		{"input", trace.InputKeys}, {"output", trace.OutputKeys}, {"cache_read", trace.CacheReadKeys},
		{"cache_write", trace.CacheWriteKeys}, {"reasoning", trace.ReasoningKeys}, {"total", trace.TotalKeys},
	} {
		expression := "null::long"
		if fields := m.mapped(fieldsOf(count.keys...)...); len(fields) > 0 {
			expression = firstOf(fields, m.long)
		}
		columns = append(columns, count.name+" = "+expression)
	}
	return list(columns)
}

func firstOf(fields []string, read func(string) string) string {
	if len(fields) == 1 {
		return read(fields[0])
	}
	values := make([]string, len(fields))
	for i, field := range fields {
		values[i] = read(field)
	}
	return "COALESCE(" + list(values) + ")"
}

// oddTokens is true of a call unless its counts are all there or all missing, whole, in range and inclusive.
func (a *aggregation) oddTokens(m *mapping, s *statement, c concerns) string {
	most := int64(trace.MaxCount)
	if pricer := a.config.Rules.Pricer; c.Cost && pricer != nil {
		most = min(most, pricer.FlatUpTo())
	}
	odd := []string{
		"input IS NULL AND COALESCE(output, cache_read, cache_write, reasoning) IS NOT NULL",
		fmt.Sprintf("input IS NOT NULL AND output IS NULL AND NOT operation IN (%s)", s.values(trace.Operations(trace.KindEmbedding)...)),
		fmt.Sprintf("input > %d", most),
		"COALESCE(cache_read, 0) + COALESCE(cache_write, 0) > input",
		"reasoning > COALESCE(output, 0)",
		"total != input + COALESCE(output, 0)",
	}
	for _, field := range m.mapped(tokenFields...) {
		count := m.long(field)
		odd = append(odd, fmt.Sprintf("%[1]s < 0 OR %[1]s > %[2]d OR MV_COUNT(%[1]s) > 1", count, trace.MaxCount))
		if !m.only(field, integerTypes) { // the cast rounds, or gives null
			odd = append(odd, fmt.Sprintf("MV_MIN(%s) != COALESCE(TO_STRING(MV_MIN(%s)), \"?\")", m.text(field), count))
		}
	}
	return strings.Join(odd, " OR ")
}
