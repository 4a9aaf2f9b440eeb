package dialect

import (
	"strings"

	"spangraph/internal/trace"
)

const (
	adkScope  = "gcp.vertex.agent"
	adkPrefix = adkScope + "."
	// mergedTools is the name of a span that it adds beside parallel tool calls. No tool ran in it.
	mergedTools = "(merged tools)"
)

var kindByADKName = map[string]trace.Kind{"call_llm": trace.KindModel, "invocation": trace.KindWorkflow, "agent_run": trace.KindAgent}

var googleADK = &Dialect{
	Name: "google-adk", Title: "Google ADK",
	Marks:     append(keys(prefixed(adkPrefix, "invocation_id", "event_id", "session_id")...), Mark{Scope: adkScope + "*"}),
	Fallbacks: map[Field][]string{Conversation: {adkPrefix + "session_id"}},
	Content: append([]Content{
		{Key: adkPrefix + "llm_request", Use: Input},
		{Key: adkPrefix + "llm_response", Use: Output},
		{Key: adkPrefix + "tool_call_args", Use: Arguments, Form: Data},
		{Key: adkPrefix + "tool_response", Use: Result, Form: Data},
	}, withheld(adkPrefix+"data")...),
	Placeholders: []string{"{}", "N/A", "<not specified>", `{"result": "<not specified>"}`},
	Structure:    prefixed(adkPrefix, "invocation_id", "event_id"),
	Lacks:        []Fact{factCost},

	Kind: func(r *Reading, labelled trace.Kind) trace.Kind {
		if operation, _, _ := strings.Cut(r.Record.Name, " "); labelled == "" && r.keyText(OperationKey) == "" {
			return kindByADKName[operation]
		}
		if labelled == trace.KindTool && r.toolName() == mergedTools {
			return trace.KindOther
		}
		return labelled
	},
	Usage: func(r *Reading, u *usage) {
		route, _, routed := strings.Cut(r.Call.RequestModel, "/")
		throughLiteLLM := routed && route != "projects" && route != "models"
		if throughLiteLLM && !u.total.Known && u.Output.Value >= 2*u.Reasoning.Value { // it adds reasoning to an output that has it
			u.Output.Value -= u.Reasoning.Value
		}
	},
	Finish: func(r *Reading) {
		if name, ok := strings.CutPrefix(r.Agent.Key, "agent_run "); ok && r.Agent.Key == r.Record.Name {
			r.nameAgent(strings.TrimSuffix(strings.TrimPrefix(name, "["), "]"))
		}
		r.Traits |= trace.NeedsEvents // it names the user on log records alone
		for i := 0; i < len(r.events) && r.User.Key == ""; i++ {
			r.setUser(r.events[i].Attributes.Text(userIDKeys...))
		}
	},
}
