package dialect

import (
	"strings"

	"spangraph/internal/trace"
)

var smolagents = &Dialect{
	Name: "smolagents", Title: "smolagents with OpenInference",
	Marks:   scopes(openInferenceScope + "smolagents"),
	Content: append([]Content{{Key: WholeInputKey, Use: Input, Form: Text, Path: "task", Kind: trace.KindAgent}}, withheld("smolagents.task")...),
	Lacks:   []Fact{factCache, factReasoning, factCost},
	Finish:  nameAgentByRun,
}

// nameAgentByRun serves emitters that name an agent's span NAME.run, and nothing else after it.
func nameAgentByRun(r *Reading) {
	if name, ok := strings.CutSuffix(r.Agent.Key, ".run"); ok && r.Agent.Key == r.Record.Name {
		r.nameAgent(name)
	}
}
