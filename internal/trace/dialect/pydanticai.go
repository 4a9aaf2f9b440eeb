package dialect

import (
	"github.com/google/uuid"

	"spangraph/internal/trace"
)

const pydanticRootKey = "pydantic_ai.root_conversation_id"

var pydanticAI = &Dialect{
	Name: "pydantic-ai", Title: "Pydantic AI",
	Marks: append(scopes("pydantic-ai"), keys(pydanticRootKey, "pydantic_ai.all_messages", "operation.cost")...),
	Keys:  map[Field][]string{Conversation: {pydanticRootKey}},
	Fallbacks: map[Field][]string{
		Cost:              {"operation.cost"},
		AudioInputTokens:  {usagePrefix + "details.input_audio_tokens"},
		AudioOutputTokens: {usagePrefix + "details.output_audio_tokens"},
	},
	Content: append([]Content{
		{Key: "pydantic_ai.all_messages", Use: History},
		{Key: "events", Use: EventList, Spread: Whole},
		{Key: "all_messages_events", Use: EventList, Spread: Whole},
		{Key: "final_result", Use: FinalResult},
		{Key: "tool_arguments", Use: Arguments, Form: Data},
		{Key: "tool_response", Use: Result, Form: Data},
	}, withheld("model_request_parameters", "system_prompt")...),
	Structure: []string{"agent_name", "model_name"},
	Habits:    OmitsZeros,
	Lacks:     []Fact{factUser},

	Finish: func(r *Reading) {
		if id, err := uuid.Parse(r.Conversation); err == nil && id.Version() == 7 { // as it makes up for a run that is given none
			r.Traits |= trace.UnsureConversation
		}
	},
}
