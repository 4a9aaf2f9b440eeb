package dialect

import (
	"spangraph/internal/trace"
)

var mastra = &Dialect{
	Name: "mastra", Title: "Mastra",
	Marks: keys("mastra.span.type"),
	Kinds: []Kinds{{Key: "mastra.span.type", Values: map[string]trace.Kind{
		"workflow_run": trace.KindWorkflow, "workflow_step": trace.KindWorkflow, "scorer_run": trace.KindEvaluator,
	}}, {Key: OperationKey, Values: map[string]trace.Kind{"model_generation": trace.KindWorkflow}}},
	Fallbacks: map[Field][]string{
		Conversation:   {"mastra.metadata.threadId"},
		UserID:         {"mastra.metadata.resourceId"},
		FirstTokenTime: {"mastra.completion_start_time"},
	},
	Content: []Content{
		{Key: "mastra.agent_run.input", Use: Input, Form: Anything},
		{Key: "mastra.model_generation.input", Use: Input},
		{Key: "mastra.model_step.input", Use: Input},
		{Key: "mastra.agent_run.output", Use: ReplyText, Path: "text"},
		{Key: "mastra.agent_run.output", Use: ReplyText, Path: "object"},
		{Key: "mastra.model_generation.output", Use: ReplyText, Path: "text"},
		// A call records no output, and its step does.
		{Key: "mastra.model_step.output", Use: ReplyText, Path: "text", Kind: trace.KindModel, OnParent: true},
		{Key: "mastra.model_step.output", Use: ReplyToolCalls, Path: "toolCalls", Kind: trace.KindModel, OnParent: true},
	},
	Structure: []string{"mastra.metadata.runId", "mastra.model_step.step_index"},
	Lacks:     []Fact{factCost},

	Finish: func(r *Reading) {
		if r.text(UserID) == r.keyText("mastra.metadata.resourceId") { // a sub-agent's is made up from its caller's
			r.Traits |= trace.UnsureUser
		}
		if r.ErrorType == "unknown" {
			r.ErrorType = ""
			r.fail()
		}
	},
}
