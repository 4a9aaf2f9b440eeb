package pricing

import (
	"regexp"
	"slices"
	"strings"

	"spangraph/internal/trace"
)

// providerAliases maps OpenTelemetry's provider names, and further prefixes that gateways put before a
// model, to the names in the built-in table.
var providerAliases = map[string]string{
	"aws.bedrock":        "aws",
	"azure.ai.inference": "azure",
	"azure.ai.openai":    "azure",
	"azure_ai":           "azure",
	"fireworks_ai":       "fireworks",
	"gcp.gemini":         "google",
	"gcp.gen_ai":         "google",
	"gcp.vertex_ai":      "google",
	"mistral_ai":         "mistral",
	"moonshot_ai":        "moonshotai",
	"together_ai":        "together",
	"voyage":             "voyageai",
	"x_ai":               "x-ai",
}

// makers price a model that its provider does not list. Those who only host open models are left out,
// since each asks its own price. The clouds come last: they also resell the others' models.
var makers = []string{
	"openai", "anthropic", "deepseek", "x-ai", "cohere", "moonshotai", "meta", "minimax", "zai", "voyageai",
	"mistral", "google", "perplexity", "azure", "aws",
}

// regionPrefix is that of a Bedrock inference profile.
var regionPrefix = regexp.MustCompile(`^(global|us|us-gov|eu|apac|au|ca|in|jp)\.`)

// releaseSuffixes name a release of a model and not another model. Each keeps its first group, and
// they come off in this order.
var releaseSuffixes = []*regexp.Regexp{
	regexp.MustCompile(`^(.+?)(?:-v\d+)?@(?:\d+|default|latest)$`), // Vertex AI
	regexp.MustCompile(`^(.+-v\d+):\d+$`),                          // Bedrock
	regexp.MustCompile(`^(.+)-v1$`),
	regexp.MustCompile(`^(.+)-20\d\d-?[01]\d-?[0-3]\d$`),
	regexp.MustCompile(`^(.+-preview)-\d\d-(?:20)?\d\d$`),
	regexp.MustCompile(`^(gemini-.+)-00\d$`),
	regexp.MustCompile(`^(.+)-(?:latest|preview)$`),
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func providerName(name string) string {
	name = trace.ProviderName(fold(name))
	if alias, ok := providerAliases[name]; ok {
		return alias
	}
	return name
}

// sellers lists who may have billed for a call, likeliest first.
func sellers(provider, model string) []string {
	path := strings.Split(model, "/")
	named := append([]string{provider}, path[:len(path)-1]...)
	for i, name := range named {
		named[i] = providerName(name)
	}
	return slices.Concat(named, makers)
}

// spellings lists a folded model name and its plainer forms, most exact first.
func spellings(model string) []string {
	var names []string
	for more := true; more; _, model, more = strings.Cut(model, "/") {
		names = appendReleases(names, model)
		if region := regionPrefix.FindString(model); region != "" {
			names = appendReleases(names, model[len(region):])
		}
	}
	return names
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
