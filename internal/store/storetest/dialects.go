package storetest

import (
	"fmt"

	"spangraph/internal/trace"
)

// These rewrite a span of Agent Builder as another framework would have sent it.

func asOpenTelemetry(record *trace.Record) {
	delete(record.Attributes, keyBuilderKind)
	rename(record, map[string]string{keyProvider: "gen_ai.system", keyCacheWrite: "gen_ai.usage.cache_creation.input_tokens"})
}

func asOpenInference(record *trace.Record) {
	record.Scope.Name = "openinference.instrumentation." + record.Scope.Name
	mark(record, "openinference.span.kind", map[any]string{"chat": "LLM", "embeddings": "EMBEDDING", "execute_tool": "TOOL", "invoke_agent": "AGENT", nil: "CHAIN"})
	rename(record, map[string]string{
		keyInput: "llm.token_count.prompt", keyOutput: "llm.token_count.completion", keyCost: "llm.cost.total",
		keyCacheRead: "llm.token_count.prompt_details.cache_read", keyModel: "llm.model_name", keyProvider: "llm.provider",
		keyConversation: "session.id", keyAgentName: "agent.name", "gen_ai.tool.name": "tool.name",
	})
}

func asVercel(record *trace.Record) {
	record.Scope.Name = "ai"
	mark(record, "ai.operationId", map[any]string{
		"chat": "ai.generateText.doGenerate", "embeddings": "ai.embed.doEmbed", "execute_tool": "ai.toolCall", "invoke_agent": "ai.generateText",
	})
	rename(record, map[string]string{
		keyInput: "ai.usage.inputTokens", keyOutput: "ai.usage.outputTokens", keyModel: "ai.model.id", keyProvider: "ai.model.provider",
		keyAgentName: "ai.telemetry.functionId", "gen_ai.tool.name": "ai.toolCall.name",
	})
}

func asBallerina(record *trace.Record) {
	record.Scope.Name = "otel"
	delete(record.Attributes, keyBuilderKind)
	record.Attributes["span.type"] = "ai"
	for _, key := range []string{keyInput, keyOutput} {
		if count, ok := record.Attributes[key]; ok {
			record.Attributes[key] = fmt.Sprint(count)
		}
	}
}

// mark replaces the keys that give the span's kind by the dialect's own.
func mark(record *trace.Record, key string, byOperation map[any]string) {
	if value, ok := byOperation[record.Attributes[keyOperation]]; ok {
		record.Attributes[key] = value
	}
	delete(record.Attributes, keyOperation)
	delete(record.Attributes, keyBuilderKind)
	delete(record.Attributes, keyAgentID)
}

func rename(record *trace.Record, keys map[string]string) {
	for from, to := range keys {
		if value, ok := record.Attributes[from]; ok {
			record.Attributes[to] = value
			delete(record.Attributes, from)
		}
	}
}
