package pricing

import (
	"slices"
	"strings"

	"spangraph/internal/models"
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

func providerName(name string) string {
	name = models.ProviderName(models.Fold(name))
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

// spellings lists the names under which a model may be listed, most exact first.
func spellings(model string) []string {
	var names []string
	for _, name := range models.Spellings(model) {
		names = append(names, name)
		if released, ok := strings.CutSuffix(name, "-preview"); ok {
			names = append(names, released)
		}
	}
	return names
}

// standardTiers are how providers name the tier that list prices are for.
var standardTiers = []string{"default", "standard", "standard_only", "auto", "on_demand", "unspecified"}

func tierName(name string) string {
	if name = models.Fold(name); slices.Contains(standardTiers, name) {
		return ""
	}
	return name
}
