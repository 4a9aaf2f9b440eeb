package dialect

const ballerinaErrorKey = "error"

var ballerina = &Dialect{
	Name: "ballerina", Title: "Ballerina",
	Marks: []Mark{{Key: "span.type", Value: "ai"}},
	Content: append([]Content{
		{Key: "gen_ai.input.content", Use: Input, Form: Data},
		{Key: "gen_ai.knowledge_base.retrieve.input.query", Use: Input, Form: Data, Spread: Whole},
		{Key: "gen_ai.knowledge_base.retrieve.output", Use: Output, Form: Data},
		{Key: "gen_ai.tool.arguments", Use: Arguments, Form: Data},
		{Key: "gen_ai.tool.output", Use: Result, Form: Data},
		{Key: "gen_ai.input.tools", Use: Definitions, Form: Data},
	}, withheld("gen_ai.knowledge_base.retrieve.input.filter", "gen_ai.knowledge_base.ingest.input")...),
	Habits: PlainMessages,
	Lacks:  []Fact{factCache, factReasoning, factCost, factUser},

	Finish: func(r *Reading) {
		if r.keyText(ballerinaErrorKey) == "true" {
			r.fail()
		}
		if r.Conversation == "sessionId" { // shared by all runs that were given no session
			r.Conversation = ""
		}
	},
	Reads: []string{ballerinaErrorKey},
}
