package dialect

import (
	"maps"
	"slices"
	"strings"

	"spangraph/internal/trace"
)

// Keys that other packages name.
const (
	OperationKey        = "gen_ai.operation.name"
	ErrorTypeKey        = "error.type"
	ExceptionTypeKey    = "exception.type"
	ExceptionMessageKey = "exception.message"
	AgentIDKey          = "gen_ai.agent.id"
	UserHashKey         = "user.hash"
	UserNameKey         = "user.name"

	ChoiceEvent  = "gen_ai.choice"
	EventBodyKey = "gen_ai.event.content" // a message event's body, in SDKs whose events have none
)

const (
	toolStatusKey   = "gen_ai.tool.status"
	costAmountKey   = "gen_ai.usage.cost.amount"
	costCurrencyKey = "gen_ai.usage.cost.currency"
	inputKey        = "gen_ai.usage.input_tokens"
	usagePrefix     = "gen_ai.usage."
	totalsPrefix    = "gen_ai.aggregated_usage."
)

// EventKeys are the keys of events and log records that facts can depend on: see trace.NeedsEvents.
var EventKeys = slices.Concat([]string{ExceptionTypeKey, ExceptionMessageKey}, userIDKeys)

var userIDKeys = []string{
	"user.id", "enduser.id", "langfuse.user.id", "traceloop.association.properties.user_id", "gen_ai.user", "llm.user", "gen_ai.request.user",
}

// FailureKeys can mark a plain span as failed, whatever its status.
var FailureKeys = []string{ErrorTypeKey, toolStatusKey}

var kindByOperation = map[string]trace.Kind{
	"chat": trace.KindModel, "generate_content": trace.KindModel, "text_completion": trace.KindModel, "completion": trace.KindModel,
	"embeddings": trace.KindEmbedding, "embedding": trace.KindEmbedding,
	"execute_tool": trace.KindTool,
	"invoke_agent": trace.KindAgent,

	"invoke_workflow": trace.KindWorkflow, "plan": trace.KindWorkflow, "execute_task": trace.KindWorkflow, "agent_step": trace.KindWorkflow,
	"execute_event_loop_cycle": trace.KindWorkflow, "invoke_swarm": trace.KindWorkflow, "invoke_graph": trace.KindWorkflow,

	"retrieval": trace.KindRetrieval, "knowledge_base_retrieve": trace.KindRetrieval, "vector_db_retrieve": trace.KindRetrieval,
	"rerank": trace.KindRetrieval, "search_memory": trace.KindRetrieval,

	"evaluate": trace.KindEvaluator, "evaluation": trace.KindEvaluator, "apply_guardrail": trace.KindGuardrail, "guardrail": trace.KindGuardrail,
}

// kindByLabel has the words by which most emitters label a step.
var kindByLabel = map[string]trace.Kind{
	"llm": trace.KindModel, "chat_model": trace.KindModel, "generation": trace.KindModel, "embedding": trace.KindEmbedding,
	"tool": trace.KindTool, "agent": trace.KindAgent,
	"chain": trace.KindWorkflow, "workflow": trace.KindWorkflow, "task": trace.KindWorkflow,
	"retriever": trace.KindRetrieval, "reranker": trace.KindRetrieval,
	"evaluator": trace.KindEvaluator, "guardrail": trace.KindGuardrail,
}

// openTelemetry is the GenAI conventions, old and new, with the keys that applications set on any emitter's spans.
var openTelemetry = &Dialect{
	Name: "otel", Title: "OpenTelemetry GenAI",
	Kinds: []Kinds{{Key: OperationKey, Values: kindByOperation}},
	Keys: map[Field][]string{
		InputTokens:  {inputKey, usagePrefix + "prompt_tokens", totalsPrefix + "input_tokens"},
		OutputTokens: {usagePrefix + "output_tokens", usagePrefix + "completion_tokens", totalsPrefix + "output_tokens"},
		TotalTokens:  {usagePrefix + "total_tokens", "llm.usage.total_tokens"},
		CacheReadTokens: append(prefixed(usagePrefix, "cache_read.input_tokens", "cache_read_input_tokens", "cached_input_tokens", "details.cache_read_tokens"),
			totalsPrefix+"cache_read.input_tokens"),
		CacheWriteTokens: append(prefixed(usagePrefix, "cache_write.input_tokens", "cache_creation.input_tokens", "cache_write_input_tokens",
			"cache_creation_input_tokens", "details.cache_write_tokens"), totalsPrefix+"cache_creation.input_tokens"),
		ReasoningTokens: append(prefixed(usagePrefix, "reasoning.output_tokens", "reasoning_tokens", "details.reasoning_tokens", "details.thoughts_tokens",
			"details.thinking_tokens"), "llm.usage.reasoning_tokens", totalsPrefix+"reasoning.output_tokens"),
		TextInputTokens:      {usagePrefix + "text.input_tokens"},
		TextOutputTokens:     {usagePrefix + "text.output_tokens"},
		AudioInputTokens:     {usagePrefix + "audio.input_tokens"},
		AudioOutputTokens:    {usagePrefix + "audio.output_tokens"},
		AudioCacheReadTokens: {usagePrefix + "audio.cache_read.input_tokens"},
		Cost:                 {usagePrefix + "cost", costAmountKey},

		RequestModel:  {"gen_ai.request.model"},
		ResponseModel: {"gen_ai.response.model"},
		ResponseID:    {ResponseIDKey},
		Provider:      {"gen_ai.provider.name", "gen_ai.system"},
		ServerAddress: {"server.address"},
		ServiceTier:   {"openai.response.service_tier", "gen_ai.openai.response.service_tier"},

		ToolName:     {"gen_ai.tool.name"},
		ToolCallID:   {"gen_ai.tool.call.id"},
		AgentName:    {"gen_ai.agent.name"},
		AgentID:      {AgentIDKey},
		Conversation: {ConversationKey, "langfuse.session.id", "traceloop.association.properties.session_id"},
		Session:      {"session.id"},
		Title:        {TitleKey},
		UserID:       userIDKeys,
		UserHash:     {UserHashKey},
		UserName:     {UserNameKey},
		ErrorType:    {ErrorTypeKey},
		Remote:       {"http.request.method", "http.method", "rpc.system", "messaging.system", "db.system", "db.system.name"},

		Temperature: {"gen_ai.request.temperature"},
		FinishReason: {
			"gen_ai.response.finish_reasons", "gen_ai.response.finish_reason", "gen_ai.completion.0.finish_reason",
		},
		FirstTokenSeconds: {"gen_ai.response.time_to_first_chunk", "gen_ai.client.operation.time_to_first_chunk", serverFirstTokenKey},
	},
	Fallbacks:        map[Field][]string{FinishReason: {"gen_ai.output.messages##.finish_reason"}},
	FirstTokenEvents: []string{"gen_ai.content.completion.chunk", "llm.content.completion.chunk"},

	Content: slices.Concat([]Content{
		{Key: InputMessagesKey, Use: Input},
		{Key: "gen_ai.prompt", Use: Input, Form: Text, Spread: Indexed},
		{Key: "gen_ai.retrieval.query.text", Use: Input, Form: Data, Spread: Whole},
		{Key: "gen_ai.memory.query.text", Use: Input, Form: Data, Spread: Whole},
		{Key: "gen_ai.output.messages", Use: Output},
		{Key: "gen_ai.completion", Use: Output, Form: Text, Spread: Indexed},
		{Key: "gen_ai.retrieval.documents", Use: Output, Form: Data},
		{Key: "gen_ai.memory.records", Use: Output, Form: Data},
		{Key: "gen_ai.tool.call.arguments", Use: Arguments, Form: Data},
		{Key: "gen_ai.tool.call.result", Use: Result, Form: Data},
		{Key: "gen_ai.system_instructions", Use: Instructions, Form: Text},
		{Key: "gen_ai.tool.definitions", Use: Definitions, Form: Data},
		{Key: "llm.request.functions", Use: Definitions, Form: Data, Spread: Indexed},
		{Key: "gen_ai.agent.tools", Use: Definitions, Form: Data},
		{Key: "gen_ai.tool.description", Use: Description, Form: Data, Spread: Whole},
		{Key: "gen_ai.tool.json_schema", Use: Parameters, Form: Data},

		{Key: "content", Use: EventField, Form: Data, Spread: Indexed},
		{Key: "message", Use: EventField, Form: Data, Spread: Indexed},
		{Key: "tool_calls", Use: EventField, Form: Data, Spread: Indexed},
		{Key: "tool.result", Use: EventField, Form: Data, Spread: Whole},
	}, withheld(
		TitleKey, EventBodyKey, ExceptionMessageKey, "exception.stacktrace", "error.message", "error.stack", "error.stack_trace", "otel.status_description",
		"gen_ai.agent.description", EvaluationReasonKey, "gen_ai.prompt.variable",
	)),

	// URLs, host names and command lines are left out: they often name a person or quote input.
	Structure: slices.Concat(ReleaseKeys, []string{
		trace.ServiceKey, "service.namespace", "service.instance.id", "deployment.environment",
		"telemetry.sdk.language", "telemetry.sdk.name", "telemetry.sdk.version", "telemetry.distro.name", "telemetry.distro.version",
		"cloud.provider", "cloud.platform", "cloud.region", "os.type", "process.runtime.name", "process.runtime.version",
		"data_stream.type", "data_stream.dataset", "data_stream.namespace",
		"server.port", "http.response.status_code", "http.status_code", "http.route", "rpc.service", "rpc.method", "db.operation.name",
		ExceptionTypeKey, "exception.escaped", trace.EventNameKey, "openai.request.service_tier", "openai.api.type",
		evaluationSourceKey,
		"span.type", "processor.event", "event.outcome", "timestamp.us", // Elastic's Collector adds these
	}, prefixed("gen_ai.",
		"workflow.name", "data_source.id", "agent.call.id", "tool.type", "tool.status",
		"prompt.name", "conversation.compacted", "request.reasoning.level", "response.status",
		"request.top_p", "request.top_k", "request.max_tokens", "request.seed",
		"request.frequency_penalty", "request.presence_penalty", "request.choice.count", "request.stream",
		"usage.*", "aggregated_usage.*", "output.type", "embeddings.dimension.count",
		"client.operation.duration", "client.operation.time_per_output_chunk", "execute_tool.duration", "event.start_time", "event.end_time",
		"evaluation.name", "evaluation.score.value", "evaluation.score.label",
	)),
	Identity: []string{evaluationAuthorKey, "user.email", "user.full_name", "enduser.name", "enduser.email", "process.owner"},

	Kind: kindByName,
	Finish: func(r *Reading) {
		if r.Record.Name == "generate_title" { // as Agent Builder calls the step that names a conversation
			r.Traits |= trace.Aside
		}
		if r.Kind == trace.KindOther && r.Tokens.Stated() && r.keyText(OperationKey) == "fetch_response" { // its tokens are an earlier call's
			r.Traits |= trace.NoRequest
		}
	},
	Reads: []string{toolStatusKey, ExceptionTypeKey, costCurrencyKey},
}

const serverFirstTokenKey = "gen_ai.server.time_to_first_token"

// kindByName serves spans without a kind key. Other keys imply nothing: agent spans carry models, and
// authorization spans carry tool names.
func kindByName(r *Reading, labelled trace.Kind) trace.Kind {
	if labelled != "" || r.keyText(OperationKey) != "" {
		return labelled
	}
	operation, _, _ := strings.Cut(r.Record.Name, " ")
	kind := kindByOperation[operation]
	// Applications name their own spans "chat" or "plan" too, so a common word needs more to go on.
	if kind != "" && !strings.Contains(operation, "_") && r.first(RequestModel) == nil && r.first(InputTokens) == nil {
		return ""
	}
	return kind
}

// subjectOf gives what follows the operation in a span name, or else the whole name.
func subjectOf(name string) string {
	if operation, subject, ok := strings.Cut(name, " "); ok && kindByOperation[operation] != "" {
		return subject
	}
	return name
}

// Operations lists, sorted, the values of OperationKey that give one of these kinds; without kinds, all.
func Operations(kinds ...trace.Kind) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(kindByOperation)), func(operation string) bool {
		kind := kindByOperation[operation]
		wanted := slices.Contains(kinds, kind) || kind == trace.KindAgent && slices.Contains(kinds, trace.KindRound)
		return len(kinds) > 0 && !wanted
	})
}

// ReleaseKeys say which version ran, and where. No rule reads them, but they are what people compare by.
var ReleaseKeys = []string{"gen_ai.prompt.version", "gen_ai.agent.version", "service.version", "deployment.environment.name"}
