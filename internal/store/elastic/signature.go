package elastic

import (
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// A signature is the raw values that a job's fields are read from, in a plain trace.
var (
	operationField = attributePrefix + dialect.OperationKey
	labelField     = attributePrefix + dialect.AgentBuilderKindKey
	errorTypeField = attributePrefix + dialect.ErrorTypeKey
	tokenFields    = fieldsOf(slices.Concat(
		plainKeys(dialect.InputTokens), plainKeys(dialect.OutputTokens), plainKeys(dialect.CacheReadTokens), plainKeys(dialect.CacheWriteTokens), plainKeys(dialect.ReasoningTokens), plainKeys(dialect.TotalTokens))...)

	callSignature  = fieldsOf(slices.Concat(plainKeys(dialect.RequestModel), plainKeys(dialect.ResponseModel), plainKeys(dialect.Provider), plainKeys(dialect.ServerAddress, dialect.ServiceTier))...)
	agentKeyFields = append(fieldsOf(plainKeys(dialect.AgentName)...), attributePrefix+dialect.AgentIDKey)
	userKeyFields  = append(fieldsOf(dialect.Builtin.Keys(dialect.UserID)...), attributePrefix+dialect.UserHashKey)

	// signatures has an entry for each field that a plain span tells by itself.
	signatures = map[query.Field][]string{
		query.Space: nil, query.Kind: nil, query.Status: nil, query.ErrorType: {errorTypeField},
		query.Name: {nameField}, query.Service: {serviceField},
		query.Model: callSignature, query.ModelFamily: callSignature, query.RequestModel: callSignature, query.Provider: callSignature,
		query.Tool:  fieldsOf(plainKeys(dialect.ToolName)...),
		query.Agent: slices.Concat(agentKeyFields, []string{labelField, scopeField}),
	}
)

func allSignatureFields() []string {
	fields := []string{operationField, statusField}
	for _, signature := range signatures {
		fields = append(fields, signature...)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// signature has no more than the job needs, since each field costs about as much as the sums do.
func (j *job) signature() []string {
	fields := []string{operationField, statusField}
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
func (m *mapping) tokenColumns() string {
	return list([]string{
		"input = " + m.firstOf(plainKeys(dialect.InputTokens), "long"), "output = " + m.firstOf(plainKeys(dialect.OutputTokens), "long"),
		"cache_read = " + m.firstOf(plainKeys(dialect.CacheReadTokens), "long"), "cache_write = " + m.firstOf(plainKeys(dialect.CacheWriteTokens), "long"),
		"reasoning = " + m.firstOf(plainKeys(dialect.ReasoningTokens), "long"), "total = " + m.firstOf(plainKeys(dialect.TotalTokens), "long"),
	})
}

// firstOf is the ES|QL for the value under the first of the keys that a span has.
func (m *mapping) firstOf(keys []string, as string) string {
	fields := m.mapped(fieldsOf(keys...)...)
	switch len(fields) {
	case 0:
		return "null::" + as
	case 1:
		return m.cast(fields[0], as)
	default:
		return orElse(m.cast(fields[0], as), m.firstOf(keys[slices.Index(fieldsOf(keys...), fields[1]):], as))
	}
}
