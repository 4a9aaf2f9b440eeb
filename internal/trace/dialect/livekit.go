package dialect

import (
	"spangraph/internal/trace"
)

const liveKitErrorKey = "lk.function_tool.is_error"

// liveKit writes OpenTelemetry's keys from 1.9 on. Its own serve earlier releases.
var liveKit = &Dialect{
	Name: "livekit", Title: "LiveKit Agents",
	Marks: scopes("livekit-agents"),
	Kinds: []Kinds{
		{Key: OperationKey, Values: kindByOperation},
		{Values: map[string]trace.Kind{"llm_request": trace.KindModel, "function_tool": trace.KindTool, "judge_evaluation": trace.KindEvaluator}},
	},
	Fallbacks: map[Field][]string{
		TextInputTokens:   {usagePrefix + "input_text_tokens"},
		TextOutputTokens:  {usagePrefix + "output_text_tokens"},
		AudioInputTokens:  {usagePrefix + "input_audio_tokens"},
		AudioOutputTokens: {usagePrefix + "output_audio_tokens"},
		CacheReadTokens:   {usagePrefix + "input_cached_tokens"},
		ToolName:          {"lk.function_tool.name"},
		ToolCallID:        {"lk.function_tool.id"},
		AgentName:         {"lk.agent_label"},
		FirstTokenSeconds: {"lk.response.ttft"},
	},
	Content: []Content{
		{Key: "lk.pii.user_input", Use: Input, Form: Text},
		{Key: "lk.pii.response.text", Use: ReplyText},
		{Key: "lk.pii.function_tool.arguments", Use: Arguments, Form: Data},
		{Key: "lk.pii.function_tool.output", Use: Result, Form: Data},
	},
	Structure: []string{liveKitErrorKey, "lk.speech_id", "lk.interrupted"},
	Identity:  []string{"lk.pii.participant_identity", "lk.pii.sip.phoneNumber"},
	Lacks:     []Fact{factReasoning, factCost, factUser, factConversation},

	Finish: func(r *Reading) {
		if r.keyText(liveKitErrorKey) == "true" {
			r.fail()
		}
	},
	Reads: []string{liveKitErrorKey},
}
