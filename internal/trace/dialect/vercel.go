package dialect

import (
	"strings"

	"spangraph/internal/trace"
)

const (
	vercelOperationKey = "ai.operationId"
	vercelUncachedKey  = "ai.usage.inputTokenDetails.noCacheTokens"
	vercelMetadataKey  = "ai.response.providerMetadata"
)

var vercel = &Dialect{
	Name: "vercel", Title: "Vercel AI SDK",
	Marks: append(scopes("ai", "gen_ai"), keys(vercelOperationKey, "ai.model.id", "ai.toolCall.name", "ai.telemetry.functionId")...),
	Keys:  map[Field][]string{Provider: {"ai.model.provider"}},
	Fallbacks: map[Field][]string{
		InputTokens:      prefixed("ai.usage.", "inputTokens", "promptTokens", "tokens"),
		OutputTokens:     prefixed("ai.usage.", "outputTokens", "completionTokens"),
		TotalTokens:      {"ai.usage.totalTokens"},
		CacheReadTokens:  prefixed("ai.usage.", "inputTokenDetails.cacheReadTokens", "cachedInputTokens"),
		CacheWriteTokens: {"ai.usage.inputTokenDetails.cacheWriteTokens", vercelMetadataKey + "#anthropic.cacheCreationInputTokens"},
		ReasoningTokens:  prefixed("ai.usage.", "outputTokenDetails.reasoningTokens", "reasoningTokens"),
		UsageObject:      prefixed(vercelMetadataKey, "#anthropic.usage", "#google.usageMetadata"),
		Cost:             prefixed(vercelMetadataKey, "#gateway.cost", "#openrouter.usage.cost"),
		ServiceTier:      {vercelMetadataKey + "#openai.serviceTier"},
		RequestModel:     {"ai.model.id"},
		ResponseModel:    {"ai.response.model"},
		ResponseID:       {"ai.response.id"},
		ToolName:         {"ai.toolCall.name"},
		ToolCallID:       {"ai.toolCall.id"},
		AgentName:        {"ai.telemetry.functionId"},
		Conversation:     vercelContext("sessionId", "session_id", "conversationId", "conversation_id", "threadId", "chatId"),
		UserID:           vercelContext("userId", "user_id"),
		Temperature:      {"ai.settings.temperature"},
		FinishReason:     {"ai.response.finishReason"},
		FirstTokenMillis: {"ai.response.msToFirstChunk", "ai.stream.msToFirstChunk"},
	},
	Content: append([]Content{
		{Key: "ai.prompt.messages", Use: Input},
		{Key: "ai.prompt", Use: Input, Spread: Whole},
		{Key: "ai.value", Use: Input, Form: Data, Spread: Whole},
		{Key: "ai.values", Use: Input, Form: Data, Spread: Whole},
		{Key: "ai.response.text", Use: ReplyText, Spread: Whole},
		{Key: "ai.response.object", Use: ReplyText},
		{Key: "ai.response.reasoning", Use: ReplyReasoning, Spread: Whole},
		{Key: "ai.response.toolCalls", Use: ReplyToolCalls},
		{Key: "ai.toolCall.args", Use: Arguments, Form: Data},
		{Key: "ai.toolCall.result", Use: Result, Form: Data},
		{Key: "ai.prompt.tools", Use: Definitions, Form: Data},
	}, withheld("ai.embedding", "ai.embeddings", "ai.documents", "ai.schema")...),
	Structure: prefixed("ai.", "operationId", "usage.*", "settings.maxOutputTokens", "settings.maxRetries",
		"response.timestamp", "response.msToFinish", "response.avgOutputTokensPerSecond"),
	Identity: vercelContext(personNames...),
	Habits:   AgentsAreModels,

	Kind: func(r *Reading, labelled trace.Kind) trace.Kind {
		operation := r.keyText(vercelOperationKey)
		if operation == "" {
			return labelled
		}
		return kindByVercelOperation[operation[strings.LastIndexByte(operation, '.')+1:]]
	},
	Usage: func(r *Reading, u *usage) {
		if beforeVersion6 := r.key(vercelOperationKey) != nil && r.key(vercelUncachedKey) == nil; beforeVersion6 {
			u.cacheApart = r.Call.Seller() == "anthropic"
			u.reasoningApart = strings.HasPrefix(r.Call.Seller(), "gcp.") && !u.total.Known
		}
	},
	Reads: []string{vercelUncachedKey},
}

var kindByVercelOperation = map[string]trace.Kind{
	"doGenerate": trace.KindModel, "doStream": trace.KindModel, "doEmbed": trace.KindEmbedding, "doRerank": trace.KindRetrieval,
	"toolCall":     trace.KindTool,
	"generateText": trace.KindAgent, "streamText": trace.KindAgent, "generateObject": trace.KindAgent, "streamObject": trace.KindAgent,
}

// personNames are how applications name a person where an emitter leaves the key's last part to them.
var personNames = []string{"user", "userId", "userName", "user_name", "username", "email", "userEmail", "user_email"}

// vercelContext gives the keys under which the SDK records values that the application names.
func vercelContext(names ...string) (keys []string) {
	for _, name := range names {
		keys = append(keys, "ai.settings.context."+name, "ai.telemetry.metadata."+name)
	}
	return keys
}
