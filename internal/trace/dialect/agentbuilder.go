package dialect

import (
	"cmp"
	"strings"

	"spangraph/internal/trace"
)

// Keys of Agent Builder that other packages name.
const (
	AgentBuilderKindKey = "elastic.inference.span.kind"
	TitleKey            = "elastic.conversation.title"
)

// Unless it is set to record content, Agent Builder writes NoMessages under InputMessagesKey on every call.
const (
	InputMessagesKey = "gen_ai.input.messages"
	NoMessages       = "[]"
)

var agentBuilder = &Dialect{
	Name: "agent-builder", Title: "Elastic Agent Builder",
	Marks:     keys(AgentBuilderKindKey),
	Structure: []string{AgentBuilderKindKey, "kibana.inference.root", "elastic.workflow.id", "elastic.workflow.execution_id"},
	Lacks:     []Fact{factReasoning, factCost},

	Kind: func(r *Reading, labelled trace.Kind) trace.Kind {
		label := r.keyText(AgentBuilderKindKey)
		if labelled == "" {
			labelled = kindByLabel[strings.ToLower(label)]
		}
		if labelled == trace.KindAgent && label == "CHAIN" {
			return trace.KindRound
		}
		return labelled
	},
	Finish: func(r *Reading) {
		r.Agent.Key = cmp.Or(r.text(AgentID), r.Agent.Key) // every custom agent's name can be "custom"
	},
}
