package dialect

import (
	"slices"
	"strings"
)

var (
	keySeparators = strings.NewReplacer(".", "", "_", "", "-", "", ":", "", "/", "", " ", "")

	inputTokenEndings = []string{
		"inputtokens", "inputtoken", "inputtokencount", "inputtokenscount", "inputtokensused", "inputtokenstotal",
		"prompttokens", "prompttoken", "prompttokencount", "prompttokenscount", "prompttokensused", "prompttokenstotal",
		"tokensinput", "tokeninput", "tokencountinput", "tokenusageinput", "tokensusedinput",
		"tokensprompt", "tokenprompt", "tokencountprompt", "tokenusageprompt", "tokensusedprompt", "tokensin", "tokenin",
	}
	notCounts = []string{"max", "limit", "budget", "cost", "price", "remaining", "cache"}
)

// SpelledLikeInputTokens recognises such keys as acme.prompt_tokens, inputTokenCount and llm.tokens.in.
func SpelledLikeInputTokens(key string) bool {
	if !strings.Contains(key, "oken") && !strings.Contains(key, "OKEN") {
		return false
	}
	letters := keySeparators.Replace(strings.ToLower(key))
	return slices.ContainsFunc(inputTokenEndings, func(ending string) bool { return strings.HasSuffix(letters, ending) }) &&
		!slices.ContainsFunc(notCounts, func(word string) bool { return strings.Contains(letters, word) })
}
