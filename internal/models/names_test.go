package models

import "testing"

func TestFamily(t *testing.T) {
	for want, names := range map[string][]string{
		"gpt-5":      {"gpt-5", "GPT-5", "gpt-5-2025-08-07", "openai/gpt-5", "openrouter/openai/gpt-5-2025-08-07"},
		"gpt-5-mini": {"gpt-5-mini-2025-08-07"},
		"gpt-4":      {"gpt-4-0613"},
		"gpt-4.1":    {"openai-gpt-4.1", "azure/gpt-4.1"},
		"claude-sonnet-4-5": {
			"claude-sonnet-4-5-20250929", "anthropic/claude-sonnet-4.5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5@20250929",
			"anthropic-claude-4.5-sonnet", "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-4-5-20250929-v1:0",
		},
		"claude-sonnet-4":        {"claude-sonnet-4-0", "claude-sonnet-4-20250514"},
		"claude-3-5-sonnet":      {"claude-3-5-sonnet-latest", "anthropic.claude-3-5-sonnet-20241022-v2:0", "claude-3.5-sonnet"},
		"gemini-2.5-pro":         {"models/gemini-2.5-pro", "google-gemini-2.5-pro", ".google-gemini-2.5-pro-chat_completion"},
		"gemini-2.5-pro-preview": {"gemini-2.5-pro-preview-05-06"},
		"o1-preview":             {"o1-preview-2024-09-12"},
		"ft:gpt-4o-mini":         {"ft:gpt-4o-mini-2024-07-18:acme::Ab12", "gpt-4o-mini-2024-07-18.ft-0e208cf3"},
		"mistral-large":          {"mistral-large-2411", "mistral-large-latest"},
		"llama3.2:3b":            {"ollama/llama3.2:3b"},
		"deepseek-v3":            {"deepseek-v3"},
	} {
		for _, name := range names {
			if got := Family(name); got != want {
				t.Errorf("%s is of the family %s, want %s", name, got, want)
			}
		}
	}
}
