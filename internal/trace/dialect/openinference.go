package dialect

import (
	"slices"
	"strings"

	"spangraph/internal/trace"
)

const (
	openInferenceScope   = "openinference.instrumentation."
	openInferenceKindKey = "openinference.span.kind"
	parametersKey        = "llm.invocation_parameters"
	langChainAgentKey    = "metadata#lc_agent_name"
	graphNodeKey         = "graph.node.id"
)

// OpenInference writes each side of a span twice, as flattened messages and whole.
const (
	FlatInputKey   = "llm.input_messages"
	FlatOutputKey  = "llm.output_messages"
	WholeInputKey  = "input.value"
	WholeOutputKey = "output.value"
)

var openInference = &Dialect{
	Name: "openinference", Title: "OpenInference",
	Marks: append(scopes(openInferenceScope+"*"), keys(openInferenceKindKey, "llm.token_count.prompt", "llm.model_name", "llm.cost.total")...),
	Kinds: []Kinds{{Key: openInferenceKindKey, Values: kindByLabel}},
	Keys:  map[Field][]string{Provider: {"llm.provider"}}, // the host, where gen_ai.system and llm.system name the maker
	Fallbacks: map[Field][]string{
		InputTokens:       {"llm.token_count.prompt"},
		OutputTokens:      {"llm.token_count.completion"},
		TotalTokens:       {"llm.token_count.total"},
		CacheReadTokens:   {"llm.token_count.prompt_details.cache_read"},
		CacheWriteTokens:  {"llm.token_count.prompt_details.cache_write"},
		ReasoningTokens:   {"llm.token_count.completion_details.reasoning"},
		AudioInputTokens:  {"llm.token_count.prompt_details.audio"},
		AudioOutputTokens: {"llm.token_count.completion_details.audio"},
		Cost:              {"llm.cost.total"},
		InputCost:         {"llm.cost.prompt"},
		OutputCost:        {"llm.cost.completion"},
		RequestModel:      {"llm.request.model_name", "embedding.model_name", parametersKey + "#model", parametersKey + "#model_name"},
		ResponseModel:     {"llm.response.model_name", "llm.model_name"},
		Provider:          {"llm.system"},
		ToolName:          {"tool.name"},
		ToolCallID:        {"tool.id"},
		AgentName:         {"agent.name", langChainAgentKey},
		Temperature:       {parametersKey + "#temperature"},
		FinishReason:      {"llm.finish_reason"},
	},
	Content: slices.Concat([]Content{
		{Key: InputMessagesKey, Use: Input}, // before its own
		{Key: "gen_ai.output.messages", Use: Output},
		{Key: FlatInputKey, Use: Input, Spread: Indexed},
		{Key: "llm.prompts", Use: Input, Form: Text, Spread: Indexed},
		{Key: WholeInputKey, Use: Input, Form: Anything},
		{Key: FlatOutputKey, Use: Output, Spread: Indexed},
		{Key: "llm.choices", Use: Output, Form: Text, Spread: Indexed},
		{Key: "retrieval.documents", Use: Output, Form: Data, Spread: Indexed},
		{Key: WholeOutputKey, Use: Output, Form: Anything},
		{Key: "llm.tools", Use: Definitions, Form: Data, Spread: Indexed},
		{Key: "tool.description", Use: Description, Form: Data, Spread: Whole},
	}, withheld(
		"tool.parameters", "tool.json_schema", "llm.function_call", "llm.prompt_template", parametersKey,
		"embedding.embeddings", "reranker.query", "reranker.input_documents", "reranker.output_documents",
	)),
	FirstTokenEvents: []string{"First Token Stream Event"},
	Structure:        []string{graphNodeKey, "input.mime_type", "output.mime_type", "llm.token_count.*", "llm.cost.*"},

	Kind: openInferenceKind,
	Usage: func(r *Reading, u *usage) {
		scope := r.Record.Scope.Name
		u.cacheApart = u.cacheApart || scope == openInferenceScope+"bedrock" || scope == openInferenceScope+"claude_agent_sdk"
	},
	Reads: []string{graphNodeKey},
}

// openInferenceKind corrects labels that its tracers guess from a run's name.
func openInferenceKind(r *Reading, labelled trace.Kind) trace.Kind {
	if labelled != trace.KindAgent && labelled != trace.KindWorkflow {
		return labelled
	}
	if agent := r.keyText(langChainAgentKey); agent != "" {
		return runOrStep(r, agent)
	}
	if wholeRun := strings.HasSuffix(r.Record.Scope.Name, ".openai_agents") && r.text(AgentName) == "" && r.key(graphNodeKey) == nil; wholeRun {
		return trace.KindWorkflow
	}
	return labelled
}

// runOrStep serves LangChain, which names the agent on all its spans. The run is the one of that name.
func runOrStep(r *Reading, agent string) trace.Kind {
	if agent == r.Record.Name {
		return trace.KindAgent
	}
	return trace.KindWorkflow
}
