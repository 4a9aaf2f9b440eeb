package dialect

import (
	"spangraph/internal/trace"
)

var semanticKernel = &Dialect{
	Name: "semantic-kernel", Title: "Semantic Kernel",
	Marks: scopes("semantic_kernel.*", "Microsoft.SemanticKernel*"),
	Kinds: []Kinds{{Key: OperationKey, Values: map[string]trace.Kind{
		"chat.completions": trace.KindModel, "chat.streaming_completions": trace.KindModel, "text.completions": trace.KindModel,
	}}},
	Fallbacks: map[Field][]string{InputTokens: {"gen_ai.response.prompt_tokens"}, OutputTokens: {"gen_ai.response.completion_tokens"}},
	Structure: []string{MessageIndexKey},
	Lacks:     []Fact{factCache, factReasoning, factCost, factUser, factConversation},
}

// MessageIndexKey gives a message event its place in the prompt.
const MessageIndexKey = "CHAT_MESSAGE_INDEX"
