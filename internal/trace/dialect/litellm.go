package dialect

import (
	"cmp"
	"strings"

	"spangraph/internal/trace"
)

const (
	liteLLMScope    = "litellm"
	liteLLMCostKey  = "gen_ai.cost.total_cost"
	liteLLMUsageKey = "metadata.usage_object"
	liteLLMCacheKey = "litellm.cache_hit"
)

// liteLLM gives a call a span of its own or writes it on the application's span. Either way it adds a
// raw span, with the provider's request and response under llm.PROVIDER.
var liteLLM = &Dialect{
	Name: "litellm", Title: "LiteLLM and its proxy",
	Marks: append(scopes(liteLLMScope), keys("litellm.call_id", liteLLMCacheKey, liteLLMCostKey, liteLLMUsageKey)...),
	Kinds: []Kinds{{Key: OperationKey, Values: kindByLiteLLMCall}, {Key: requestTypeKey, Values: kindByLiteLLMCall}},
	Fallbacks: map[Field][]string{
		UsageObject: {liteLLMUsageKey},
		Cost:        {liteLLMCostKey},
		UserID:      {"metadata.user_api_key_end_user_id"},
	},
	Content: []Content{
		{Key: "llm.*.messages", Use: Input, Form: Literal, Spread: Whole},
		{Key: "llm.*.contents", Use: Input, Form: Literal, Spread: Whole},
		{Key: "llm.*.choices", Use: Output, Form: Literal, Spread: Whole},
		{Key: "llm.*.candidates", Use: Output, Form: Literal, Spread: Whole},
		{Key: "llm.*.content", Use: Output, Form: Literal, Spread: Whole},
		{Key: "llm.anthropic.system", Use: Instructions, Form: Literal, Spread: Whole},
		{Key: "llm.*.tools", Use: Definitions, Form: Literal, Spread: Whole},
	},
	Structure: []string{"gen_ai.cost.*", liteLLMCacheKey, "litellm.call_id", "litellm.provider.model"},
	Identity:  prefixed("metadata.", "user_api_key_user_id", "user_api_key_user_email", "requester_ip_address"),
	Habits:    ZeroIsUnpriced,
	Lacks:     []Fact{factConversation, factAgent, factTools},

	Kind: func(r *Reading, labelled trace.Kind) trace.Kind {
		if prefix := rawPrefix(r); prefix != "" && labelled == "" {
			if r.Record.Attributes[prefix+"data"] != nil {
				return trace.KindEmbedding
			}
			return trace.KindModel
		}
		return labelled
	},
	Finish: func(r *Reading) {
		if prefix := rawPrefix(r); prefix != "" && !r.Tokens.Stated() {
			readRawCall(r, prefix)
		}
		if strings.EqualFold(r.keyText(liteLLMCacheKey), "true") { // the tokens are the first call's, which paid for them
			r.ReportedCost, r.HasReportedCost = 0, true
		}
		if r.Record.Scope.Name != liteLLMScope && r.Record.Name != "litellm_request" && r.key("litellm.call_id") != nil {
			r.Traits |= trace.LastCallOnly
		}
	},
	Reads: prefixed("llm.*.", "model", "modelVersion", "id", "usage", "usageMetadata", "service_tier", "data", "choices"),
}

var kindByLiteLLMCall = map[string]trace.Kind{
	"chat": trace.KindModel, "completion": trace.KindModel, "acompletion": trace.KindModel,
	"text_completion": trace.KindModel, "atext_completion": trace.KindModel, "responses": trace.KindModel, "aresponses": trace.KindModel,
	"anthropic_messages": trace.KindModel, "agenerate_content": trace.KindModel, "agenerate_content_stream": trace.KindModel,
	"embedding": trace.KindEmbedding, "aembedding": trace.KindEmbedding, "arerank": trace.KindRetrieval, "call_mcp_tool": trace.KindTool,
}

// rawPrefix gives "llm.PROVIDER." on a raw span.
func rawPrefix(r *Reading) (prefix string) {
	if r.Record.Scope.Name != liteLLMScope || r.key(OperationKey) != nil || r.key(requestTypeKey) != nil {
		return ""
	}
	for key := range r.Record.Attributes {
		if star := starred(key); star == "llm.*.model" || star == "llm.*.usage" || star == "llm.*.usageMetadata" {
			prefix = max(prefix, key[:strings.LastIndexByte(key, '.')+1])
		}
	}
	return prefix
}

func readRawCall(r *Reading, prefix string) {
	text := func(names ...string) string { return r.Record.Attributes.Text(prefixed(prefix, names...)...) }
	r.Call.ResponseModel, r.ResponseID = text("model", "modelVersion"), text("id")
	r.Call.ServiceTier = cmp.Or(r.Call.ServiceTier, text("service_tier"))
	if provider := strings.Split(prefix, ".")[1]; provider != "None" {
		r.setProvider(provider)
	}
	if reason := FinishReasonOf(cmp.Or(text("stop_reason"), trace.AsText(at(r.Record.Attributes[prefix+"choices"], "0.finish_reason")))); reason != "" {
		r.Call.FinishReasons = []string{reason}
	}
	r.addUsageObject(documentOf(cmp.Or(trace.AsText(at(r.Record.Attributes[prefix+"usage"], "")), trace.AsText(at(r.Record.Attributes[prefix+"usageMetadata"], "")))), trace.Count{})
	r.Tokens.Output.Known = r.Tokens.Output.Known || r.Kind == trace.KindEmbedding && r.Tokens.Input.Known
}
