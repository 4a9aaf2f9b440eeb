package dialect

import (
	"strings"

	"spangraph/internal/trace"
)

const (
	haystackStep          = "haystack.agent.step."
	haystackComponentType = "haystack.component.type"
	haystackErrorKey      = "haystack.tool.error"
)

// inHaystackReply gives the keys of a field of a reply's meta data, from an agent's step or a pipeline's generator.
func inHaystackReply(field string) []string {
	return []string{
		haystackStep + "llm.output#replies.0.meta." + field,
		"haystack.component.output#replies.0.meta." + field, "haystack.component.output#meta.0." + field, "haystack.component.output#meta." + field,
	}
}

var haystack = &Dialect{
	Name: "haystack", Title: "Haystack",
	Marks: []Mark{{Name: "haystack.*"}},
	Kinds: []Kinds{{Values: map[string]trace.Kind{
		"haystack.agent.run": trace.KindAgent, "haystack.agent.step": trace.KindWorkflow, "haystack.pipeline.run": trace.KindWorkflow,
		haystackStep + "llm": trace.KindModel, haystackStep + "tool": trace.KindTool,
	}}},
	Fallbacks: map[Field][]string{
		UsageObject:   inHaystackReply("usage"),
		ResponseModel: inHaystackReply("model"),
		FinishReason:  inHaystackReply("finish_reason"),
		ToolName:      {"haystack.tool.name"},
	},
	Content: append([]Content{
		{Key: "haystack.agent.input", Use: Input},
		{Key: "haystack.agent.output", Use: Output, Path: "last_message"},
		{Key: "haystack.agent.output", Use: Output},
		{Key: haystackStep + "llm.input", Use: Input},
		{Key: haystackStep + "llm.output", Use: Output},
		{Key: haystackStep + "tool.input", Use: Arguments, Form: Data},
		{Key: haystackStep + "tool.output", Use: Result, Form: Data},
		{Key: "haystack.component.input", Use: Input, Form: Anything},
		{Key: "haystack.component.output", Use: Output, Form: Anything},
		{Key: "haystack.agent.tools", Use: Definitions, Form: Data},
		{Key: "haystack.tool.description", Use: Description, Form: Data, Spread: Whole},
	}, withheld("haystack.pipeline.input_data", "haystack.pipeline.output_data")...),
	Structure: []string{
		haystackComponentType, haystackErrorKey, "haystack.component.name", "haystack.agent.step", "haystack.agent.steps_taken", "haystack.agent.max_steps",
	},
	Lacks: []Fact{factCost, factUser, factConversation},

	Kind: func(r *Reading, labelled trace.Kind) trace.Kind {
		switch class := r.keyText(haystackComponentType); {
		case strings.HasSuffix(class, "Generator"):
			return trace.KindModel
		case strings.HasSuffix(class, "Embedder"):
			return trace.KindEmbedding
		case strings.HasSuffix(class, "Retriever"), strings.HasSuffix(class, "Ranker"):
			return trace.KindRetrieval
		case strings.HasSuffix(class, "Evaluator"):
			return trace.KindEvaluator
		}
		return labelled
	},
	Finish: func(r *Reading) {
		if r.keyText(haystackErrorKey) == "true" {
			r.fail()
		}
	},
	Reads: []string{haystackComponentType, haystackErrorKey},
}
