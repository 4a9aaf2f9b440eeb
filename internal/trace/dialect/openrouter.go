package dialect

var openRouter = &Dialect{
	Name: "openrouter", Title: "OpenRouter's broadcast",
	Marks: append(scopes("openrouter"), keys(usagePrefix+"total_cost", usagePrefix+"input_tokens.cached")...),
	Fallbacks: map[Field][]string{
		CacheReadTokens:  {usagePrefix + "input_tokens.cached"},
		CacheWriteTokens: {usagePrefix + "input_tokens.cache_write"},
		ReasoningTokens:  {usagePrefix + "output_tokens.reasoning"},
		Cost:             {usagePrefix + "total_cost"},
	},
	Lacks: []Fact{factUser, factConversation, factAgent, factTools, factContent},
}
