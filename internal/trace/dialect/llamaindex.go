package dialect

import (
	"strings"

	"spangraph/internal/trace"
)

var llamaIndex = &Dialect{
	Name: "llamaindex", Title: "LlamaIndex with OpenInference",
	Marks:   scopes(openInferenceScope + "llama_index"),
	Content: []Content{{Key: WholeOutputKey, Use: Result, Form: Data, Path: "blocks", Kind: trace.KindTool}},
	Lacks:   []Fact{factCost},

	Kind: func(r *Reading, labelled trace.Kind) trace.Kind {
		class, method, _ := strings.Cut(r.Record.Name, ".")
		switch {
		case labelled == trace.KindModel && strings.HasPrefix(method, "_prepare"): // it builds the request that follows
			return trace.KindOther
		case labelled == trace.KindWorkflow && method == "run" && (strings.HasSuffix(class, "Agent") || class == "AgentWorkflow"):
			return trace.KindAgent
		}
		return labelled
	},
	Finish: nameAgentByRun,
}
