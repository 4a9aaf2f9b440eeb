package dialect

import (
	"spangraph/internal/trace"
)

var springAI = &Dialect{
	Name: "spring-ai", Title: "Spring AI",
	Marks: []Mark{{Key: "spring.ai.kind"}, {Scope: "org.springframework.boot", Key: OperationKey}},
	Kinds: []Kinds{{Key: "spring.ai.kind", Values: map[string]trace.Kind{
		"chat_client": trace.KindAgent, "tool_call": trace.KindTool, "vector_store": trace.KindRetrieval, "advisor": trace.KindWorkflow,
	}}},
	Fallbacks: map[Field][]string{
		Conversation: {"spring.ai.chat.client.conversation.id"},
		ToolName:     {"spring.ai.tool.definition.name"},
		ToolCallID:   {"spring.ai.tool.call.id"},
	},
	Content: append([]Content{
		{Key: "spring.ai.tool.call.arguments", Use: Arguments, Form: Data},
		{Key: "spring.ai.tool.call.result", Use: Result, Form: Data},
		{Key: "spring.ai.tool.definition.description", Use: Description, Form: Data, Spread: Whole},
	}, withheld("spring.ai.tool.definition.schema")...),
	Structure: prefixed("spring.ai.", "advisor.name", "advisor.order", "chat.client.advisors", "chat.client.stream", "tool.type"),
	Lacks:     []Fact{factReasoning, factCost, factUser},

	Finish: func(r *Reading) {
		if before2 := r.keyText(OperationKey) == "framework"; before2 && r.Kind == trace.KindTool {
			r.Traits |= trace.CarriesTotal
		}
	},
}
