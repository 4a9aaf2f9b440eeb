package dialect

import (
	"spangraph/internal/trace"
)

var geminiCLI = &Dialect{
	Name: "gemini-cli", Title: "Gemini CLI",
	Marks: []Mark{{Scope: "gemini-cli"}, {Key: "gen_ai.agent.name", Value: "gemini-cli"}},
	Kinds: []Kinds{{Key: OperationKey, Values: map[string]trace.Kind{
		"llm_call": trace.KindModel, "tool_call": trace.KindTool, "agent_call": trace.KindAgent,
		"user_prompt": trace.KindAgent, "schedule_tool_calls": trace.KindWorkflow,
	}}},
	Fallbacks: map[Field][]string{ToolCallID: {"gen_ai.tool.call_id"}},
	Lacks:     []Fact{factCache, factReasoning, factCost, factUser},
}
