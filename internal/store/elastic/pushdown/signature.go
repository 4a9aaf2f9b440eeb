package pushdown

import (
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// A signature is the raw values that a job's fields are read from, in a plain trace.
var (
	operationField = stream.AttributePrefix + dialect.OperationKey
	labelField     = stream.AttributePrefix + dialect.AgentBuilderKindKey
	errorTypeField = stream.AttributePrefix + dialect.ErrorTypeKey
	tokenFields    = stream.PlainFields(
		dialect.InputTokens, dialect.OutputTokens, dialect.CacheReadTokens, dialect.CacheWriteTokens, dialect.ReasoningTokens, dialect.TotalTokens)
	callSignature = stream.PlainFields(dialect.RequestModel, dialect.ResponseModel, dialect.Provider, dialect.ServerAddress, dialect.ServiceTier)

	// signatures has an entry for each field that a plain span tells by itself.
	signatures = map[query.Field][]string{
		query.Space: nil, query.Kind: nil, query.Status: nil, query.ErrorType: {errorTypeField},
		query.Name: {stream.Name}, query.Service: {stream.Service},
		query.Model: callSignature, query.ModelFamily: callSignature, query.RequestModel: callSignature, query.Provider: callSignature,
		query.Tool:  stream.PlainFields(dialect.ToolName),
		query.Agent: append(stream.PlainFields(dialect.AgentName, dialect.AgentID), labelField, stream.Scope),
	}
)

func allSignatureFields() []string {
	fields := []string{operationField, stream.Status}
	for _, signature := range signatures {
		fields = append(fields, signature...)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// signature has no more than the job needs, since each field costs about as much as the sums do.
func (j *job) signature() []string {
	fields := []string{operationField, stream.Status}
	if !j.reads.only(trace.KindModel, trace.KindEmbedding, trace.KindTool) {
		fields = append(fields, labelField)
	}
	for _, field := range j.needs.Fields {
		fields = append(fields, signatures[field]...)
	}
	if j.needsCost() {
		fields = append(fields, callSignature...)
	}
	return fields
}

// tokenColumns names the counts as the sums read them.
func tokenColumns(m *stream.Mapping) string {
	column := func(name string, count dialect.Field) string {
		return name + " = " + firstOf(m, stream.PlainFields(count), "long")
	}
	return client.List([]string{
		column("input", dialect.InputTokens), column("output", dialect.OutputTokens), column("cache_read", dialect.CacheReadTokens),
		column("cache_write", dialect.CacheWriteTokens), column("reasoning", dialect.ReasoningTokens), column("total", dialect.TotalTokens),
	})
}

// firstOf is the ES|QL for the value in the first of the fields that a span has.
func firstOf(m *stream.Mapping, fields []string, as string) string {
	switch fields = m.Mapped(fields...); len(fields) {
	case 0:
		return "null::" + as
	case 1:
		return m.Cast(fields[0], as)
	default:
		return client.OrElse(m.Cast(fields[0], as), firstOf(m, fields[1:], as))
	}
}
