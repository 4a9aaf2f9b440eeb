package dialect

import (
	"spangraph/internal/trace"
)

const codexTurnUsage = "codex.turn.token_usage."

// codex has the tokens on the span that handles a response, and the model and the thread on the turn above it.
var codex = &Dialect{
	Name: "codex", Title: "Codex",
	Marks: []Mark{
		{Key: codexTurnUsage + "input_tokens"}, {Key: "codex.usage.total_tokens"},
		{Scope: "codex*", Name: "session_task.turn"}, {Scope: "codex*", Name: "handle_responses", Key: inputKey},
	},
	Fallbacks: map[Field][]string{
		InputTokens:     {codexTurnUsage + "input_tokens"},
		OutputTokens:    {codexTurnUsage + "output_tokens"},
		TotalTokens:     {"codex.usage.total_tokens", codexTurnUsage + "total_tokens"},
		CacheReadTokens: {codexTurnUsage + "cached_input_tokens"},
		ReasoningTokens: {"codex.usage.reasoning_output_tokens", codexTurnUsage + "reasoning_output_tokens"},
		RequestModel:    {"model"},
	},
	Structure: []string{"turn.id"},
	Lacks:     []Fact{factCost, factUser, factTools, factContent},

	Kind: func(r *Reading, labelled trace.Kind) trace.Kind {
		switch {
		case labelled != "":
			return labelled
		case r.key(inputKey) != nil && r.key(codexTurnUsage+"input_tokens") == nil:
			return trace.KindModel
		}
		return trace.KindAgent
	},
	Finish: func(r *Reading) {
		if r.Kind != trace.KindAgent {
			return
		}
		r.nameAgent("codex")
		r.Call.RequestModel = r.name(RequestModel)
		r.Traits |= trace.LendsModel
		if thread, isText := r.key("thread.id").(string); isText && len(thread) > 20 { // a number is the operating system's thread
			r.Conversation = thread
		}
	},
	Reads: []string{"thread.id"},
	Takes: map[Field][]string{Conversation: {"thread.id"}},
}
