package dialect

import (
	"regexp"

	"spangraph/internal/trace"
)

// installationID is what it writes under user.id: a random value that is new in each home directory.
var installationID = regexp.MustCompile(`^[0-9a-f]{64}$`)

const claudeExecution = "claude_code.tool.execution"

var claudeCode = &Dialect{
	Name: "claude-code", Title: "Claude Code and the Claude Agent SDK",
	Marks: []Mark{{Scope: "com.anthropic.claude_code*"}, {Name: "claude_code.*", Key: "span.type"}},
	Kinds: []Kinds{
		{Key: "span.type", Values: map[string]trace.Kind{
			"interaction": trace.KindAgent, "llm_request": trace.KindModel, "tool": trace.KindTool, "tool.execution": trace.KindTool,
		}},
		{Values: map[string]trace.Kind{ // where a collector has replaced span.type
			"claude_code.interaction": trace.KindAgent, "claude_code.llm_request": trace.KindModel,
			"claude_code.tool": trace.KindTool, claudeExecution: trace.KindTool,
		}},
	},
	Keys: map[Field][]string{
		UserID:   {"enduser.id", "user.account_uuid"},
		ToolName: {"tool_name"}, // as the model knows it, with its MCP server's name
	},
	Fallbacks: map[Field][]string{
		InputTokens:      {"input_tokens"},
		OutputTokens:     {"output_tokens"},
		CacheReadTokens:  {"cache_read_tokens"},
		CacheWriteTokens: {"cache_creation_tokens"},
		Cost:             {"cost_usd"},
		RequestModel:     {"model"},
		ToolCallID:       {"tool_use_id"},
		SubAgentName:     {"subagent_type"},
		FinishReason:     {"stop_reason"},
		FirstTokenMillis: {"ttft_ms"},
	},
	Content: append([]Content{
		{Key: "user_prompt", Use: Input, Form: Text, Spread: Whole},
		{Key: "response", Use: ReplyText, Spread: Whole},
		{Key: "tool_input", Use: Arguments, Form: Data, Spread: Whole, Kind: trace.KindTool, OnParent: true, CallIDKey: "tool_use_id"},
		{Key: "output", Use: Result, Form: Data, Spread: Whole, Kind: trace.KindTool},
	}, withheld("prompt", "prompt_text", "error", "tool_parameters")...),
	Placeholders: []string{"<REDACTED>"},
	Structure:    []string{"success", "decision", "speed", "attempt", "cache_ttl", "duration_ms", "canonical_model"},
	Lacks:        []Fact{factReasoning},

	Usage: func(r *Reading, u *usage) {
		u.cacheApart = r.key(inputKey) == nil // the bare key leaves it out
		if r.keyText("cache_ttl") == "1h" {
			u.Extras.HourCacheWrite = u.CacheWrite.Value
		}
		if r.keyText("speed") == fastTier {
			r.Call.ServiceTier = fastTier
		}
	},
	Finish: func(r *Reading) {
		if installationID.MatchString(r.User.ID) && r.User.ID == r.keyText("user.id") {
			r.setUser("")
		}
		if r.Kind == trace.KindAgent && r.text(AgentName) == "" {
			r.nameAgent("claude-code")
		}
		if r.Record.Name == claudeExecution || r.keyText("span.type") == "tool.execution" {
			r.Traits |= trace.PartOfTool
		}
		if r.keyText("success") == "false" {
			r.fail()
		}
	},
	Reads: []string{"success", "speed", "cache_ttl"},
}
