package dialect

// autoGen records agents and tools. Its calls come from an instrumentor of the provider's client.
var autoGen = &Dialect{
	Name: "autogen", Title: "AutoGen",
	Marks: []Mark{{Scope: "autogen*"}, {Key: "gen_ai.system", Value: "autogen"}},
	Lacks: []Fact{factModel, factTokens, factCache, factReasoning, factCost, factUser, factConversation, factContent},
}
