package dialect

import (
	"strings"

	"spangraph/internal/trace"
)

const (
	genkitName   = "genkit:name"
	genkitOutput = "genkit:output"
)

var genkit = &Dialect{
	Name: "genkit", Title: "Genkit",
	Marks: keys("genkit:type"),
	Kinds: []Kinds{
		{Key: "genkit:metadata:subtype", Values: map[string]trace.Kind{
			"model": trace.KindModel, "embedder": trace.KindEmbedding, "tool": trace.KindTool, "tool.v2": trace.KindTool, "agent": trace.KindAgent,
			"flow": trace.KindWorkflow, "retriever": trace.KindRetrieval, "reranker": trace.KindRetrieval, "evaluator": trace.KindEvaluator,
		}},
		{Key: "genkit:type", Values: map[string]trace.Kind{"flow": trace.KindWorkflow, "flowstep": trace.KindWorkflow, "util": trace.KindWorkflow}},
	},
	Fallbacks: map[Field][]string{
		UsageObject:   prefixed(genkitOutput, "#raw.usage", "#custom.usageMetadata", "#usage"),
		RequestModel:  {genkitName},
		ResponseModel: prefixed(genkitOutput, "#raw.model", "#custom.modelVersion"),
		ResponseID:    {genkitOutput + "#raw.id"},
		ServiceTier:   {genkitOutput + "#raw.service_tier"},
		ToolName:      {genkitName},
		Conversation:  {"genkit:metadata:agent:sessionId", "genkit:sessionId"},
		Temperature:   {"genkit:input#config.temperature"},
		FinishReason:  prefixed(genkitOutput, "#raw.choices.#.finish_reason", "#raw.stop_reason", "#finishReason"), // its own says stop for a tool call
	},
	Content:   []Content{{Key: "genkit:input", Use: Input, Form: Anything}, {Key: genkitOutput, Use: Output, Form: Anything}},
	Structure: prefixed("genkit:", "key", "path", "state", "isRoot", "isFailureSource", "metadata:promptName"),
	Lacks:     []Fact{factCost, factUser},

	Finish: func(r *Reading) {
		if !r.Kind.IsCall() { // each step repeats the usage of the last call, or returns whatever a tool did
			r.Tokens, r.Call = trace.Tokens{}, trace.ModelCall{}
		} else if plugin, _, ok := strings.Cut(r.Call.RequestModel, "/"); ok && r.Call.Provider == "" {
			r.setProvider(plugin)
		}
	},
}
