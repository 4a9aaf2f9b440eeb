package dialect

import (
	"spangraph/internal/trace"
)

var pipecat = &Dialect{
	Name: "pipecat", Title: "Pipecat",
	Marks:     scopes("pipecat", "pipecat.*"),
	Kinds:     []Kinds{{Values: map[string]trace.Kind{"conversation": trace.KindWorkflow, "turn": trace.KindWorkflow}}},
	Fallbacks: map[Field][]string{Conversation: {"conversation.id"}, FirstTokenSeconds: {"metrics.ttfb"}},
	Content: append([]Content{
		{Key: "input", Use: Input, Form: Text},
		{Key: "output", Use: Output, Form: Text},
		{Key: "tools", Use: Definitions, Form: Data},
	}, withheld("transcript", "text", "text_output")...),
	CacheApartAt: []string{"anthropic", "aws.bedrock"},
	Structure:    []string{"turn.number", "turn.duration_seconds", "turn.was_interrupted"},
	Lacks:        []Fact{factReasoning, factCost, factUser, factAgent, factTools},
}
