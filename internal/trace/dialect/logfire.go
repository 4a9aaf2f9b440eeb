package dialect

import (
	"spangraph/internal/trace"
)

const logfireTypeKey = "logfire.span_type"

var logfire = &Dialect{
	Name: "logfire", Title: "Logfire",
	Marks:     append(scopes("logfire", "logfire.*"), Mark{Key: logfireTypeKey, Value: "pending_span"}),
	Fallbacks: map[Field][]string{UsageObject: {usagePrefix + "raw"}},
	Structure: []string{logfireTypeKey, "logfire.level_num"},
	Lacks:     []Fact{factCost, factAgent, factTools},

	Finish: func(r *Reading) {
		if r.keyText(logfireTypeKey) == "pending_span" { // it announces a span that is sent again when it ends
			r.Kind, r.Tool = trace.KindOther, trace.ToolCall{}
			r.Traits |= trace.NoRequest
		}
	},
}
