package dialect

import (
	"spangraph/internal/trace"
)

var openLIT = &Dialect{
	Name: "openlit", Title: "OpenLIT",
	Marks:     scopes("openlit", "openlit.*"),
	Fallbacks: map[Field][]string{TotalTokens: {"gen_ai.client.token.usage"}},
	Content: append([]Content{
		{Key: "gen_ai.output.messages", Use: Output, Form: Text, Kind: trace.KindOther}, // a decorated function's result
	}, withheld("function.args", "function.kwargs", "gen_ai.tool.args")...),
	Structure: []string{"gen_ai.server.time_per_output_token", "gen_ai.sdk.version"},
	Habits:    ZeroIsUnpriced,
	Lacks:     []Fact{factReasoning, factAgent, factTools},
}
