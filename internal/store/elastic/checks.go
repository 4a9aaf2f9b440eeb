package elastic

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// checks gives the audit's statements. Each lists trace ids with a count of their spans.
//
// They are apart because each reads other documents and few columns. None uses COALESCE, or CASE on
// anything but columns, since those work row by row and took three quarters of the time.
func (a *aggregation) checks(m *mapping, around query.Range, c concerns, severalInstrumentors bool) []*statement {
	checks := []*statement{a.oddSpans(m, around, c), copied(m, around)}
	if a.census.longUntil(around.To) > 0 {
		checks = append(checks, outreaching(m, around))
	}
	if c.Doubles {
		checks = append(checks, nested(m, around))
	}
	if severalInstrumentors || c.Doubles && len(m.mapped(fieldsOf(plainKeys(dialect.ResponseID)...)...)) > 0 {
		checks = append(checks, twinned(m, around))
	}
	if c.Tokens {
		checks = append(checks, a.oddCounts(m, around, c))
	}
	return checks
}

var callOperations = dialect.Operations(trace.KindModel, trace.KindEmbedding)

func isCall() object { return terms(operationField, callOperations...) }

func isCallOrTool() object {
	return terms(operationField, dialect.Operations(trace.KindModel, trace.KindEmbedding, trace.KindTool)...)
}

// oddSpans finds the traces with a span that is odd by itself. The index alone answers it.
func (a *aggregation) oddSpans(m *mapping, around query.Range, c concerns) *statement {
	toolNames := fieldsOf(plainKeys(dialect.ToolName)...)
	namedLikeOperation := []object{terms(nameField, dialect.Operations()...), allOf(exists(labelField), noneOf(terms(labelField, "CHAIN")))}
	for _, operation := range dialect.Operations() {
		namedLikeOperation = append(namedLikeOperation, prefix(nameField, operation+" "))
	}
	odd := []object{
		a.foreign(m),
		m.holding(fieldsOf("gen_ai.tool.status", dialect.ExceptionTypeKey)...),
		allOf(isRoot(), noneOf(terms(operationField, dialect.Operations()...))), // a request, whose agent may outlast it
		terms(operationField, dialect.Operations(trace.KindEvaluator)...),
		allOf(isCall(), compare(durationField, "lt", time.Millisecond.Nanoseconds())), // the end of a stream
		allOf(failedStatus(), anyOf(noneOf(m.holding(errorTypeField)), m.maybeEqual([]string{errorTypeField}, []string{""}), paused(m))),
		terms(ignoredField, slices.Concat(allSignatureFields(), tokenFields, fieldsOf(plainKeys(dialect.ResponseID)...), ownerFields[query.Conversation])...),
		noneOf(compare(durationField, "gte", 0)),
		allOf(noneOf(terms(operationField, dialect.Operations()...)), anyOf(namedLikeOperation...)),
		allOf(terms(operationField, dialect.Operations(trace.KindTool)...),
			anyOf(noneOf(m.holding(toolNames...)), m.maybeEqual(toolNames, []string{""}))),
		allOf(m.holding(errorTypeField), noneOf(failedStatus())), // the type alone can mark a span as failed
	}
	if c.Tokens {
		odd = append(odd, a.oddlyCounted(m, c)...)
	}
	if c.Cost {
		odd = append(odd, m.holding(fieldsOf(a.dialects.Keys(dialect.Cost)...)...))
	}
	around.From = around.From.Add(reach - reachBack)
	return from(m, allOf(during(around), anyOf(odd...))).pipe("STATS spans = COUNT(*) BY trace_id")
}

func paused(m *mapping) object {
	if !m.only(errorTypeField, keywordTypes) {
		return m.holding(errorTypeField)
	}
	return object{"regexp": object{errorTypeField: ".*(" + strings.Join(dialect.PauseTypes, "|") + ").*"}}
}

// outreaching finds the traces with a long span over the window, parts of which the other checks cannot see.
func outreaching(m *mapping, around query.Range) *statement {
	return from(m, allOf(until(around.To), isLong())).
		pipe("WHERE %s + %s / 1000000 >= %d", startMillis, m.long(durationField), around.From.UnixMilli()).
		pipe("STATS spans = COUNT(*) BY trace_id")
}

// exactDistinct is the count up to which COUNT_DISTINCT is never too high.
const exactDistinct = 2000

func copied(m *mapping, around query.Range) *statement {
	return from(m, during(around)).
		pipe("STATS spans = COUNT(*), ids = COUNT_DISTINCT(span_id) BY trace_id").
		pipe("WHERE spans != ids OR spans > %d", exactDistinct/2) // nested counts two ids for each span
}

// nested finds the traces with a call whose child is no tool or agent. That call's id is among the
// parents' ids, so the two sets together are smaller than their sum.
func nested(m *mapping, around query.Range) *statement {
	s := from(m, allOf(during(around), noneOf(terms(operationField, dialect.Operations(trace.KindTool, trace.KindAgent)...))))
	return s.
		pipe("EVAL call = %s IN (%s), parent = %s", m.text(operationField), s.values(callOperations...), orElse(m.text(parentField), `""`)).
		pipe("EVAL both = MV_APPEND(CASE(call, span_id, parent), parent)").
		pipe("STATS spans = COUNT(*) WHERE call, parents = COUNT_DISTINCT(parent), together = COUNT_DISTINCT(both) BY trace_id").
		pipe("WHERE together < spans + parents").
		pipe("KEEP trace_id, spans")
}

// instrumentors gives two of the scopes that recorded calls, if there are two.
func (v *view) instrumentors(around query.Range, field string) search {
	return search{v.traces, object{
		"size": 0, "track_total_hits": false, "query": allOf(during(around), isCallOrTool()),
		"aggs": object{"groups": object{"terms": object{"field": field, "missing": "", "size": 2}}},
	}}
}

// operations counts the spans with an operation, and its values. A list of them names none, though a filter matches it.
func (v *view) operations(window query.Range) search {
	s := counting(v.traces, allOf(during(window), exists(operationField)))
	s.body["aggs"] = object{"values": object{"value_count": object{"field": operationField}}}
	return s
}

// twinned finds the traces with calls from two instrumentors, or with one response id twice.
func twinned(m *mapping, around query.Range) *statement {
	return from(m, allOf(during(around), isCallOrTool())).
		pipe("EVAL scope = CONCAT(%s, %s), response = %s", orElse(m.text(scopeField), `""`), orElse(m.text(serviceField), `""`), m.firstOf(plainKeys(dialect.ResponseID), "keyword")).
		pipe("STATS spans = COUNT(*), scopes = COUNT_DISTINCT(scope), responses = COUNT(response), ids = COUNT_DISTINCT(response) BY trace_id").
		pipe("WHERE scopes > 1 OR responses != ids").
		pipe("KEEP trace_id, spans")
}

// greatestCount bounds a count in a plain trace. Beyond some size, the rates of input can change.
func (v *view) greatestCount(field string, c concerns) int64 {
	if pricer := v.config.Rules.Pricer; c.Cost && pricer != nil && slices.Contains(fieldsOf(plainKeys(dialect.InputTokens)...), field) {
		return min(trace.MaxCount, pricer.FlatUpTo())
	}
	return trace.MaxCount
}

// oddlyCounted matches the spans that have counts and are no calls, lack some of them, or have one that the index shows to be out of range.
func (v *view) oddlyCounted(m *mapping, c concerns) []object {
	unread := fieldsOf(plainKeys(dialect.TextInputTokens, dialect.TextOutputTokens, dialect.AudioInputTokens, dialect.AudioOutputTokens)...)
	for _, field := range slices.Sorted(maps.Keys(m.types)) {
		if dialect.SpelledLikeInputTokens(field) && !slices.Contains(tokenFields, field) {
			unread = append(unread, field)
		}
	}
	hasAny, hasInput := m.holding(tokenFields...), m.holding(fieldsOf(plainKeys(dialect.InputTokens)...)...)
	odd := []object{
		m.holding(unread...),
		allOf(hasAny, noneOf(allOf(isCall(), hasInput))),
		allOf(hasInput, noneOf(m.holding(fieldsOf(plainKeys(dialect.OutputTokens)...)...), terms(operationField, dialect.Operations(trace.KindEmbedding)...))),
	}
	for _, field := range m.mapped(tokenFields...) {
		if m.only(field, longType) { // a narrower type refuses the upper bound
			odd = append(odd, compare(field, "lt", 0), compare(field, "gt", v.greatestCount(field, c)))
		}
	}
	return odd
}

// oddCounts finds the calls whose counts are not single, whole, in range and inclusive.
func (v *view) oddCounts(m *mapping, around query.Range, c concerns) *statement {
	const zero = "0::long"
	odd := []string{
		fmt.Sprintf("%s + %s > input", orElse("cache_read", zero), orElse("cache_write", zero)),
		"reasoning > " + orElse("output", zero),
		"total != input + " + orElse("output", zero),
	}
	for _, field := range m.mapped(tokenFields...) {
		count := m.long(field)
		odd = append(odd, fmt.Sprintf("MV_COUNT(%s) > 1", count))
		if !m.only(field, longType) {
			odd = append(odd, fmt.Sprintf("%[1]s < 0 OR %[1]s > %[2]d", count, v.greatestCount(field, c)))
		}
		if !m.only(field, integerTypes) { // the cast gives null, or rounds
			odd = append(odd, fmt.Sprintf("%[1]s IS NOT NULL AND %[2]s IS NULL OR %[1]s != TO_STRING(%[2]s)", m.text(field), count))
		}
	}
	return from(m, allOf(during(around), isCall())).
		pipe("EVAL %s", m.tokenColumns()).pipe("WHERE %s", strings.Join(odd, "\n    OR ")).pipe("STATS spans = COUNT(*) BY trace_id")
}
