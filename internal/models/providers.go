package models

import (
	"net/url"
	"strings"
)

// providerBySpelling maps what emitters write, in lower case, to OpenTelemetry's provider names.
var providerBySpelling = func() map[string]string {
	providers := map[string]string{}
	for name, spellings := range map[string][]string{
		"openai": nil, "anthropic": nil, "cohere": nil, "deepseek": nil, "groq": nil, "perplexity": nil, "gcp.gen_ai": nil,
		"aws.bedrock":        {"aws", "bedrock", "amazon-bedrock", "amazon_bedrock", "aws_bedrock", "bedrock_converse"},
		"azure.ai.openai":    {"azure", "az.ai.openai", "azure_openai", "azure-openai", "azureopenai"},
		"azure.ai.inference": {"az.ai.inference"},
		"gcp.gemini":         {"google", "gemini", "google-gla", "google_genai", "googleai", "google.generative-ai"},
		"gcp.vertex_ai":      {"vertex", "vertex_ai", "vertexai", "vertex_ai_beta", "google_vertexai", "google-vertex", "google.vertex"},
		"mistral_ai":         {"mistral", "mistralai"},
		"moonshot_ai":        {"moonshot", "moonshotai"},
		"x_ai":               {"xai"},
		"ibm.watsonx.ai":     {"watsonx"},
	} {
		for _, spelling := range append(spellings, name) {
			providers[spelling] = name
		}
	}
	return providers
}()

var providerByHost = []struct{ suffix, provider string }{
	{"api.openai.com", "openai"}, {"api.anthropic.com", "anthropic"}, {".openai.azure.com", "azure.ai.openai"},
	{"generativelanguage.googleapis.com", "gcp.gemini"}, {"aiplatform.googleapis.com", "gcp.vertex_ai"},
	{"api.deepseek.com", "deepseek"}, {"api.groq.com", "groq"}, {"api.mistral.ai", "mistral_ai"}, {"api.x.ai", "x_ai"},
	{"api.perplexity.ai", "perplexity"}, {"api.moonshot.ai", "moonshot_ai"}, {"api.cohere.com", "cohere"},
	{"openrouter.ai", "openrouter"},
}

var providerByModel = []struct{ prefix, provider string }{
	{"gpt-", "openai"}, {"o1", "openai"}, {"o3", "openai"}, {"o4", "openai"}, {"text-embedding-3", "openai"},
	{"claude-", "anthropic"}, {"gemini-", "gcp.gemini"}, {"grok-", "x_ai"}, {"mistral-", "mistral_ai"}, {"deepseek-", "deepseek"},
	{"anthropic.", "aws.bedrock"}, {"amazon.", "aws.bedrock"},
	{"us.", "aws.bedrock"}, {"eu.", "aws.bedrock"}, {"apac.", "aws.bedrock"}, {"global.", "aws.bedrock"},
}

// ProviderAt gives the provider that is known to have an address, which may be a host or a URL.
func ProviderAt(address string) string {
	if address == "" {
		return ""
	}
	host := strings.ToLower(address)
	if strings.Contains(host, "://") {
		if parsed, err := url.Parse(host); err == nil {
			host = parsed.Hostname()
		}
	}
	if strings.HasPrefix(host, "bedrock-runtime.") {
		return "aws.bedrock"
	}
	for _, known := range providerByHost {
		if strings.HasSuffix(host, known.suffix) {
			return known.provider
		}
	}
	return ""
}

// ProviderName gives OpenTelemetry's name for a provider, or else the name as it was written.
func ProviderName(written string) string {
	// Vercel adds the API's name, as in "anthropic.messages".
	for spelling := strings.ToLower(written); spelling != ""; spelling = spelling[:max(strings.LastIndexByte(spelling, '.'), 0)] {
		if name := providerBySpelling[spelling]; name != "" {
			return name
		}
	}
	return written
}

// ProviderOfModel is the last resort, for calls whose spans name no provider.
func ProviderOfModel(requested, model string) string {
	if route, _, ok := strings.Cut(requested, "/"); ok && providerBySpelling[route] != "" {
		return providerBySpelling[route]
	}
	for _, known := range providerByModel {
		if strings.HasPrefix(model, known.prefix) {
			return known.provider
		}
	}
	return ""
}
