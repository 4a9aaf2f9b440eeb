package trace

import "slices"

// Keys lists the attribute keys of one concept across dialects. Frameworks write one value under
// several of them, so the first that is present wins and none is added to another.
type Keys []string

// Keys that say what a span is.
const (
	OperationKey         = "gen_ai.operation.name"
	AgentBuilderKindKey  = "elastic.inference.span.kind"
	openInferenceKindKey = "openinference.span.kind"
	vercelOperationKey   = "ai.operationId"
	traceloopKindKey     = "traceloop.span.kind"
	requestTypeKey       = "llm.request.type"
	ballerinaTypeKey     = "span.type"
	graphNodeKey         = "graph.node.id"
)

// Keys with one spelling.
const (
	ServiceKey       = "service.name" // of the resource
	ServerAddressKey = "server.address"
	ErrorTypeKey     = "error.type"
	EventNameKey     = "event.name"
	ExceptionTypeKey = "exception.type"
	AgentIDKey       = "gen_ai.agent.id"
	UserHashKey      = "user.hash"
	UserNameKey      = "user.name"
	TitleKey         = "elastic.conversation.title"
	EntityNameKey    = "traceloop.entity.name" // an agent's or a tool's, by the span's kind

	ballerinaErrorKey = "error"
	toolStatusKey     = "gen_ai.tool.status"
	vercelUncachedKey = "ai.usage.inputTokenDetails.noCacheTokens"
)

// Keys of JSON documents that hold a fact found nowhere else. They can hold anything else besides.
const (
	MetadataKey             = "metadata"
	InvocationParametersKey = "llm.invocation_parameters"
	providerMetadataKey     = "ai.response.providerMetadata"
)

// Keys of token counts and money.
var (
	InputKeys = Keys{
		"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt",
		"ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens", "gen_ai.aggregated_usage.input_tokens",
	}
	OutputKeys = Keys{
		"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion",
		"ai.usage.outputTokens", "ai.usage.completionTokens", "gen_ai.aggregated_usage.output_tokens",
	}
	TotalKeys     = Keys{"gen_ai.usage.total_tokens", "llm.usage.total_tokens", "llm.token_count.total", "ai.usage.totalTokens"}
	CacheReadKeys = Keys{
		"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens", "gen_ai.usage.cached_input_tokens",
		"gen_ai.usage.details.cache_read_tokens", "llm.token_count.prompt_details.cache_read",
		"ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens", "gen_ai.aggregated_usage.cache_read.input_tokens",
	}
	CacheWriteKeys = Keys{
		"gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_write_input_tokens",
		"gen_ai.usage.cache_creation_input_tokens", "gen_ai.usage.details.cache_write_tokens", "llm.token_count.prompt_details.cache_write",
		"ai.usage.inputTokenDetails.cacheWriteTokens", "gen_ai.aggregated_usage.cache_creation.input_tokens",
	}
	ReasoningKeys = Keys{
		"gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens", "llm.usage.reasoning_tokens",
		"gen_ai.usage.details.reasoning_tokens", "gen_ai.usage.details.thoughts_tokens", "gen_ai.usage.details.thinking_tokens",
		"llm.token_count.completion_details.reasoning", "ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens",
		"gen_ai.aggregated_usage.reasoning.output_tokens",
	}

	costKeys        = Keys{"gen_ai.usage.cost", "llm.cost.total", "operation.cost"}
	costPartKeys    = Keys{"llm.cost.prompt", "llm.cost.completion"}
	costAmountKey   = "gen_ai.usage.cost.amount"
	costCurrencyKey = "gen_ai.usage.cost.currency"
)

// Keys of names and ids.
var (
	RequestModelKeys  = Keys{"gen_ai.request.model", "llm.request.model_name", "embedding.model_name", "ai.model.id"}
	ResponseModelKeys = Keys{"gen_ai.response.model", "llm.response.model_name", "llm.model_name", "ai.response.model"}
	ResponseIDKeys    = Keys{"gen_ai.response.id", "ai.response.id"}
	ProviderKeys      = Keys{"gen_ai.provider.name", "ai.model.provider", "llm.provider", "gen_ai.system", "llm.system"}
	ToolNameKeys      = Keys{"gen_ai.tool.name", "tool.name", "ai.toolCall.name"}
	AgentNameKeys     = Keys{"gen_ai.agent.name", "agent.name", "ai.telemetry.functionId"}

	ConversationKeys = slices.Concat(Keys{
		"pydantic_ai.root_conversation_id", "gen_ai.conversation.id", "session.id",
		"traceloop.association.properties.session_id", "gcp.vertex.agent.session_id",
	}, vercelContext("sessionId", "session_id", "conversationId", "conversation_id", "threadId", "chatId"))

	// UserIDKeys hold identity.
	UserIDKeys = slices.Concat(Keys{
		"user.id", "enduser.id", "traceloop.association.properties.user_id", "gen_ai.user", "llm.user",
	}, vercelContext("userId", "user_id"))
)

// Keys of the details of a call, on which no total depends.
var (
	toolCallIDKeys        = Keys{"gen_ai.tool.call.id", "tool.id", "ai.toolCall.id"}
	temperatureKeys       = Keys{"gen_ai.request.temperature", "ai.settings.temperature"}
	finishReasonKeys      = Keys{"gen_ai.response.finish_reasons", "llm.finish_reason", "ai.response.finishReason", "gen_ai.completion.0.finish_reason"}
	firstTokenSecondsKeys = Keys{"gen_ai.response.time_to_first_chunk", "gen_ai.client.operation.time_to_first_chunk"}
	firstTokenMillisKeys  = Keys{"ai.response.msToFirstChunk", "ai.stream.msToFirstChunk", "gen_ai.server.time_to_first_token"}
)

var (
	openLLMetryMarks = Keys{traceloopKindKey, EntityNameKey, "traceloop.workflow.name", requestTypeKey, "gen_ai.is_streaming"}
	adkMarks         = Keys{"gcp.vertex.agent.invocation_id", "gcp.vertex.agent.event_id", "gcp.vertex.agent.session_id"}

	// QuirkKeys and QuirkScopes mark the spans that cannot be read by OpenTelemetry's keys alone. A store
	// that adds up spans by itself must leave their traces to Resolve.
	QuirkKeys = slices.Concat(adkMarks, Keys{
		openInferenceKindKey, vercelOperationKey, traceloopKindKey, EntityNameKey, requestTypeKey,
		ballerinaTypeKey, ballerinaErrorKey, toolStatusKey, ExceptionTypeKey,
	})
	// QuirkScopes are prefixes of scope names.
	QuirkScopes = []string{openInferenceScope, adkScope, openLLMetryBedrockScope}

	// UserInEventsKeys mark the spans whose user only their log records name.
	UserInEventsKeys = adkMarks
	// UserInEventsScope is the prefix of their scope.
	UserInEventsScope = adkScope

	// FailureKeys can mark a span as failed, whatever its status.
	FailureKeys = Keys{ErrorTypeKey, ballerinaErrorKey, toolStatusKey}

	// EventKeys are the keys of events and log records that figures depend on: see NeedsEvents.
	EventKeys = slices.Concat(Keys{ExceptionTypeKey}, UserIDKeys)
)

// vercelContext gives the keys under which Vercel's SDK records values that the application names.
func vercelContext(names ...string) Keys {
	var keys Keys
	for _, name := range names {
		keys = append(keys, "ai.settings.context."+name, "ai.telemetry.metadata."+name)
	}
	return keys
}

// CostKeys lists the keys under which a span can report its cost.
func (r Rules) CostKeys() Keys {
	return slices.Concat(r.CostAttributes, costKeys, costPartKeys, Keys{costAmountKey})
}

// Keys lists the span attributes that a trace's figures depend on. Resolve gives the same figures
// when records hold only these.
func (r Rules) Keys() Keys {
	keys := slices.Concat(
		QuirkKeys, openLLMetryMarks, r.CostKeys(),
		InputKeys, OutputKeys, TotalKeys, CacheReadKeys, CacheWriteKeys, ReasoningKeys,
		RequestModelKeys, ResponseModelKeys, ResponseIDKeys, ProviderKeys, ToolNameKeys, AgentNameKeys, ConversationKeys, UserIDKeys,
		Keys{
			OperationKey, AgentBuilderKindKey, graphNodeKey, ServerAddressKey, ErrorTypeKey, AgentIDKey, UserHashKey, UserNameKey,
			TitleKey, vercelUncachedKey, costCurrencyKey, MetadataKey, InvocationParametersKey, providerMetadataKey,
		})
	slices.Sort(keys)
	return slices.Compact(keys)
}
