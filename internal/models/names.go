// Package models knows how providers and their models are named.
package models

import (
	"regexp"
	"strings"

	"github.com/maypok86/otter/v2"
)

// MaxNameBytes is the longest name that is matched. Senders choose the names, so this bounds the work.
const MaxNameBytes = 512

var (
	// regionPrefix is that of a Bedrock inference profile.
	regionPrefix = regexp.MustCompile(`^(global|us|us-gov|eu|apac|au|ca|in|jp)\.`)
	// hostedName is how Elastic names the models that it hosts, and their inference endpoints.
	hostedName = regexp.MustCompile(`^\.?(?:anthropic|google|openai)-((?:claude|gemini|gpt|o\d|text-embedding)\b.*?)(?:-chat_completion|-completion)?$`)
	// fineTunes give the base model of OpenAI's ft:BASE:ORG:SUFFIX:ID and of Azure's BASE.ft-ID.
	fineTunes = regexp.MustCompile(`^(?:ft:([^:]+):.*|(.+)\.ft-.+)$`)

	// releaseSuffixes name a release of a model and not another model. Each keeps its first group, and
	// they come off in this order.
	releaseSuffixes = []*regexp.Regexp{
		regexp.MustCompile(`^(.+?)(?:-v\d+)?@(?:\d+|default|latest)$`), // Vertex AI
		regexp.MustCompile(`^(.+-v\d+):\d+$`),                          // Bedrock
		regexp.MustCompile(`^(.+)-v1$`),
		regexp.MustCompile(`^(.+)-20\d\d-?[01]\d-?[0-3]\d$`),
		regexp.MustCompile(`^(.+-preview)-\d\d-(?:20)?\d\d$`),
		regexp.MustCompile(`^(gemini-.+)-00\d$`),
		regexp.MustCompile(`^(.+)[-:]latest$`),
	}
)

// Fold gives the form in which names are compared.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Spellings lists a folded model name and its plainer forms, most exact first.
func Spellings(model string) []string {
	var names []string
	for more := true; more; _, model, more = strings.Cut(model, "/") {
		names = appendReleases(names, model)
		if plainer := withoutHost(model); plainer != model {
			names = appendReleases(names, plainer)
		}
	}
	return names
}

// withoutHost takes off what says where a model runs, or whose fine-tune it is.
func withoutHost(name string) string {
	name = regionPrefix.ReplaceAllString(name, "")
	name = hostedName.ReplaceAllString(name, "$1")
	return fineTunes.ReplaceAllString(name, "ft:$1$2")
}

func appendReleases(names []string, name string) []string {
	names = append(names, name)
	for _, suffix := range releaseSuffixes {
		if groups := suffix.FindStringSubmatch(name); groups != nil {
			name = groups[1]
			names = append(names, name)
		}
	}
	return names
}

// familyRewrites join names that can have different prices, which Spellings must keep apart.
var familyRewrites = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`^(?:anthropic|amazon|meta|mistral|cohere|openai)\.([a-z].*)$`), "$1"}, // Bedrock
	{regexp.MustCompile(`^(claude-.+-20\d{6})-v\d$`), "$1"},
	{regexp.MustCompile(`^(.+)-(?:20\d\d[01]\d[0-3]\d|[01]\d[0-3]\d|2\d[01]\d|\d\d-20\d\d)$`), "$1"},
	{regexp.MustCompile(`^(claude-.*\d)\.(\d.*)$`), "$1-$2"},
	{regexp.MustCompile(`^claude-([4-9](?:-\d)?)-([a-z]+)$`), "claude-$2-$1"},
	{regexp.MustCompile(`^(claude-[a-z]+-\d)-0$`), "$1"},
}

var families = otter.Must(&otter.Options[string, string]{MaximumSize: 4096})

// Family gives a model's name without its date, region or route, in one spelling.
func Family(model string) string {
	if model == "" || len(model) > MaxNameBytes {
		return model
	}
	family, known := families.GetIfPresent(model)
	if !known {
		model = strings.Clone(model) // it may be a slice of a whole request
		family = familyOf(model)
		families.Set(model, family)
	}
	return family
}

func familyOf(model string) string {
	names := Spellings(strings.TrimRight(Fold(model), "/"))
	family := names[len(names)-1]
	for _, rewrite := range familyRewrites {
		family = rewrite.pattern.ReplaceAllString(family, rewrite.replacement)
	}
	return family
}
