package dialect

import (
	"strings"

	"spangraph/internal/trace"
)

const (
	entityNameKey  = "traceloop.entity.name" // an agent's or a tool's, by the span's kind
	requestTypeKey = "llm.request.type"
	bedrockScope   = "opentelemetry.instrumentation.bedrock"
)

var openLLMetry = &Dialect{
	Name: "openllmetry", Title: "OpenLLMetry",
	Marks: append(scopes(bedrockScope), keys("traceloop.span.kind", entityNameKey, "traceloop.workflow.name", requestTypeKey, "gen_ai.is_streaming")...),
	Kinds: []Kinds{
		{Key: OperationKey, Values: kindByOperation},
		{Key: "traceloop.span.kind", Values: kindByLabel},
		{Key: requestTypeKey, Values: kindByOperation},
	},
	Fallbacks: map[Field][]string{ToolName: {entityNameKey}},
	Content: []Content{
		{Key: InputMessagesKey, Use: Input}, // before its own
		{Key: "gen_ai.output.messages", Use: Output},
		{Key: "traceloop.entity.input", Use: Input, Form: Anything},
		{Key: "traceloop.entity.output", Use: Output, Form: Anything},
	},
	Structure: []string{"traceloop.workflow.name", "gen_ai.is_streaming", "llm.is_streaming", "llm.usage.*"},
	Identity:  prefixed("traceloop.association.properties.", personNames...),
	Lacks:     []Fact{factCost},

	Usage: func(r *Reading, u *usage) {
		u.cacheApart = u.cacheApart || r.Record.Scope.Name == bedrockScope
		if surplus := u.surplus(); surplus > 0 && !u.Reasoning.Known && strings.HasPrefix(r.Call.Seller(), "gcp.") { // Gemini's thoughts have no key
			u.Reasoning = trace.Count{Value: surplus, Known: true}
		}
	},
	Finish: func(r *Reading) {
		if name := r.keyText(entityNameKey); name != "" && r.Kind.IsAgent() && r.text(AgentName) == "" && r.text(AgentID) == "" {
			r.nameAgent(name)
		}
	},
}
