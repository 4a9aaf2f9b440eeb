package elastic

import (
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// A signature is the raw values that a job's fields are read from, in a plain trace.
var (
	operationField = attributePrefix + trace.OperationKey
	labelField     = attributePrefix + trace.AgentBuilderKindKey
	errorTypeField = attributePrefix + trace.ErrorTypeKey
	tokenFields    = fieldsOf(slices.Concat(
		trace.InputKeys, trace.OutputKeys, trace.CacheReadKeys, trace.CacheWriteKeys, trace.ReasoningKeys, trace.TotalKeys)...)

	callSignature  = fieldsOf(slices.Concat(trace.RequestModelKeys, trace.ResponseModelKeys, trace.ProviderKeys, trace.Keys{trace.ServerAddressKey})...)
	agentKeyFields = append(fieldsOf(trace.AgentNameKeys...), attributePrefix+trace.AgentIDKey)
	userKeyFields  = append(fieldsOf(trace.UserIDKeys...), attributePrefix+trace.UserHashKey)

	// signatures has an entry for each field that a plain span tells by itself.
	signatures = map[query.Field][]string{
		query.Space: nil, query.Kind: nil, query.Status: nil, query.ErrorType: {errorTypeField},
		query.Name: {nameField}, query.Service: {serviceField},
		query.Model: callSignature, query.RequestModel: callSignature, query.Provider: callSignature,
		query.Tool:  fieldsOf(trace.ToolNameKeys...),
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
		"input = " + m.firstOf(trace.InputKeys, "long"), "output = " + m.firstOf(trace.OutputKeys, "long"),
		"cache_read = " + m.firstOf(trace.CacheReadKeys, "long"), "cache_write = " + m.firstOf(trace.CacheWriteKeys, "long"),
		"reasoning = " + m.firstOf(trace.ReasoningKeys, "long"), "total = " + m.firstOf(trace.TotalKeys, "long"),
	})
}

// firstOf is the ES|QL for the value under the first of the keys that a span has.
func (m *mapping) firstOf(keys trace.Keys, as string) string {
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
