package dialect

var extensionsAI = &Dialect{
	Name: "microsoft-extensions-ai", Title: "Microsoft.Extensions.AI",
	Marks:     append(scopes("Experimental.Microsoft.Extensions.AI", "Microsoft.Extensions.AI"), keys("gen_ai.response.input_tokens")...),
	Fallbacks: map[Field][]string{InputTokens: {"gen_ai.response.input_tokens"}, OutputTokens: {"gen_ai.response.output_tokens"}},
	Lacks:     []Fact{factCache, factReasoning, factCost, factUser, factConversation, factAgent, factTools, factContent},
}
