package pushdown

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// The audit's statements each give a row for each irregular trace. They are apart because each reads other documents and few
// columns. None uses COALESCE, or CASE on anything but columns, since those work row by row and took three quarters of the time.

// traceChecks compare the spans of each trace.
func (c *Cluster) traceChecks(among client.Object, about concerns, severalRecorders bool) []*client.Statement {
	m := c.mapping
	checks := []*client.Statement{c.copied(among)}
	if about.Doubles {
		checks = append(checks, nested(m, among))
	}
	if severalRecorders || about.Doubles && len(m.Mapped(stream.PlainFields(dialect.ResponseID)...)) > 0 {
		checks = append(checks, twinned(m, among))
	}
	return checks
}

var callOperations = dialect.Operations(trace.KindModel, trace.KindEmbedding)

func isCall() client.Object { return client.Terms(operationField, callOperations...) }

func isCallOrTool() client.Object {
	return client.Terms(operationField, dialect.Operations(trace.KindModel, trace.KindEmbedding, trace.KindTool)...)
}

// oddSpans gives a clause for each way in which a span can be odd by itself. The index alone answers them.
func (c *Cluster) oddSpans(m *stream.Mapping, about concerns) []client.Object {
	toolNames := stream.PlainFields(dialect.ToolName)
	namedLikeOperation := client.AnyOf(stream.NamedLikeOperation(), client.AllOf(client.Exists(labelField), client.NoneOf(client.Terms(labelField, "CHAIN"))))
	odd := []client.Object{
		c.Foreign(m),
		m.Holding(stream.FieldsOf("gen_ai.tool.status", dialect.ExceptionTypeKey)...),
		client.NoneOf(client.Terms(operationField, dialect.Operations()...), client.NoneOf(m.MaybeRoot(), namedLikeOperation)), // a root's agent may outlast it
		client.Terms(operationField, dialect.Operations(trace.KindEvaluator)...),
		client.AllOf(isCall(), client.Compare(stream.Duration, "lt", time.Millisecond.Nanoseconds())), // the end of a stream
		client.AllOf(stream.Failed(), client.AnyOf(client.NoneOf(m.Holding(errorTypeField)), m.MaybeEqual([]string{errorTypeField}, []string{""}), paused(m))),
		client.Terms(stream.Ignored, slices.Concat(allSignatureFields(), tokenFields, stream.PlainFields(dialect.ResponseID))...),
		client.NoneOf(client.Compare(stream.Duration, "gte", 0)),
		client.AllOf(client.Terms(operationField, dialect.Operations(trace.KindTool)...),
			client.AnyOf(client.NoneOf(m.Holding(toolNames...)), m.MaybeEqual(toolNames, []string{""}))),
		client.AllOf(m.Holding(errorTypeField), client.NoneOf(stream.Failed())), // the type alone can mark a span as failed
	}
	if about.Tokens {
		odd = append(odd, c.oddlyCounted(m, about)...)
	}
	if about.Cost {
		odd = append(odd, m.Holding(stream.FieldsOf(slices.Concat(c.Dialects.Sources(dialect.Cost, dialect.InputCost))...)...))
	}
	return odd
}

func paused(m *stream.Mapping) client.Object {
	if !m.Only(errorTypeField, stream.KeywordTypes) {
		return m.Holding(errorTypeField)
	}
	return client.Object{"regexp": client.Object{errorTypeField: ".*(" + strings.Join(dialect.PauseTypes, "|") + ").*"}}
}

// exactDistinct is the count up to which COUNT_DISTINCT is never too high.
const exactDistinct = 2000

func (c *Cluster) copied(among client.Object) *client.Statement {
	return client.From(c.mapping.Streams, among).
		Pipe("STATS spans = COUNT(*), ids = COUNT_DISTINCT(span_id) BY trace_id").
		Pipe("WHERE spans != ids OR spans > %d", min(exactDistinct/2, c.MaxSpans)) // nested counts two ids for each span
}

// nested finds the traces with a call whose child is no tool or agent. That call's id is among the
// parents' ids, so the two sets together are smaller than their sum.
func nested(m *stream.Mapping, among client.Object) *client.Statement {
	s := client.From(m.Streams, client.AllOf(among, client.NoneOf(client.Terms(operationField, dialect.Operations(trace.KindTool, trace.KindAgent)...))))
	return s.
		Pipe("EVAL call = %s IN (%s), parent = %s", m.Cast(operationField, "keyword"), s.Values(callOperations...), client.OrElse(m.Cast(stream.ParentID, "keyword"), `""`)).
		Pipe("EVAL both = MV_APPEND(CASE(call, span_id, parent), parent)").
		Pipe("STATS spans = COUNT(*) WHERE call, parents = COUNT_DISTINCT(parent), together = COUNT_DISTINCT(both) BY trace_id").
		Pipe("WHERE together < spans + parents")
}

// twinned finds the traces with calls from two instrumentors, or with one response id twice.
func twinned(m *stream.Mapping, among client.Object) *client.Statement {
	return client.From(m.Streams, client.AllOf(among, isCallOrTool())).
		Pipe("EVAL scope = CONCAT(%s, %s), response = %s", client.OrElse(m.Cast(stream.Scope, "keyword"), `""`), client.OrElse(m.Cast(stream.Service, "keyword"), `""`), firstOf(m, stream.PlainFields(dialect.ResponseID), "keyword")).
		Pipe("STATS spans = COUNT(*), scopes = COUNT_DISTINCT(scope), responses = COUNT(response), ids = COUNT_DISTINCT(response) BY trace_id").
		Pipe("WHERE scopes > 1 OR responses != ids")
}

// greatestCount bounds a count in a plain trace. Beyond some size, the rates of input can change.
func (c *Cluster) greatestCount(field string, about concerns) int64 {
	if pricer := c.Rules.Pricer; about.Cost && pricer != nil && slices.Contains(stream.PlainFields(dialect.InputTokens), field) {
		return min(trace.MaxCount, pricer.FlatUpTo())
	}
	return trace.MaxCount
}

// oddlyCounted matches the spans that have counts and are no calls, lack some of them, or have one that the index shows to be out of range.
func (c *Cluster) oddlyCounted(m *stream.Mapping, about concerns) []client.Object {
	unread := stream.PlainFields(dialect.TextInputTokens, dialect.TextOutputTokens, dialect.AudioInputTokens, dialect.AudioOutputTokens)
	for _, field := range m.TokenLike() {
		if !slices.Contains(tokenFields, field) {
			unread = append(unread, field)
		}
	}
	hasAny, hasInput := m.Holding(tokenFields...), m.Holding(stream.PlainFields(dialect.InputTokens)...)
	odd := []client.Object{
		m.Holding(unread...),
		client.AllOf(hasAny, client.NoneOf(client.AllOf(isCall(), hasInput))),
		client.AllOf(hasInput, client.NoneOf(m.Holding(stream.PlainFields(dialect.OutputTokens)...), client.Terms(operationField, dialect.Operations(trace.KindEmbedding)...))),
	}
	var outOfRange []client.Object
	for _, field := range m.Mapped(tokenFields...) {
		if m.Only(field, stream.LongType) { // a narrower type refuses the upper bound
			outOfRange = append(outOfRange, client.Compare(field, "lt", 0), client.Compare(field, "gt", c.greatestCount(field, about)))
		}
	}
	return append(odd, client.AnyOf(outOfRange...))
}

// oddCounts finds the calls whose counts are not single, whole, in range and inclusive.
func (c *Cluster) oddCounts(m *stream.Mapping, among client.Object, about concerns) *client.Statement {
	const zero = "0::long"
	odd := []string{
		fmt.Sprintf("%s + %s > input", client.OrElse("cache_read", zero), client.OrElse("cache_write", zero)),
		"reasoning > " + client.OrElse("output", zero),
		"total != input + " + client.OrElse("output", zero),
	}
	for _, field := range m.Mapped(tokenFields...) {
		count := m.Cast(field, "long")
		odd = append(odd, fmt.Sprintf("MV_COUNT(%s) > 1", count))
		if !m.Only(field, stream.LongType) {
			odd = append(odd, fmt.Sprintf("%[1]s < 0 OR %[1]s > %[2]d", count, c.greatestCount(field, about)))
		}
		if !m.Only(field, stream.IntegerTypes) { // the cast gives null, or rounds
			odd = append(odd, fmt.Sprintf("%[1]s IS NOT NULL AND %[2]s IS NULL OR %[1]s != TO_STRING(%[2]s)", m.Cast(field, "keyword"), count))
		}
	}
	return client.From(m.Streams, client.AllOf(among, isCall())).
		Pipe("EVAL %s", tokenColumns(m)).Pipe("WHERE %s", strings.Join(odd, "\n    OR ")).Pipe("STATS spans = COUNT(*) BY trace_id")
}
