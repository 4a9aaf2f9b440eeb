package pricing

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"spangraph/internal/trace"
)

var october = time.Date(2026, 10, 5, 12, 0, 0, 0, time.UTC)

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, path string) *Table {
	t.Helper()
	table, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

const unpriced = -1

func wantInputRate(t *testing.T, table *Table, provider, model string, at time.Time, want float64) {
	t.Helper()
	rates, ok := table.Rates(trace.Offer{Provider: provider, Model: model}, at, 1000)
	if !ok {
		rates.Input = unpriced
	}
	if rates.Input != want {
		t.Errorf("%q at %q on %v: input rate %v, want %v", model, provider, at, rates.Input, want)
	}
}

func TestCostOfACall(t *testing.T) {
	table := load(t, "")
	for _, c := range []struct {
		name, provider, model string
		usage                 trace.Usage
		want                  float64
	}{
		{"plain", "openai", "gpt-4.1", trace.Usage{Input: 1000, Output: 500}, 0.002 + 0.004},
		{"reasoning is part of the output", "openai", "gpt-5-mini", trace.Usage{Input: 4000, Output: 1000, Reasoning: 800}, 0.001 + 0.002},
		{
			"cache read and write", "anthropic", "claude-sonnet-4-5",
			trace.Usage{Input: 10_000, CacheRead: 6000, CacheWrite: 2000, Output: 400}, 0.006 + 0.0018 + 0.0075 + 0.006,
		},
		{"no write rate", "openai", "gpt-4.1", trace.Usage{Input: 3000, CacheRead: 1000, CacheWrite: 1000}, 0.002 + 0.0005 + 0.002},
		{"no cache rates", "cohere", "command-a", trace.Usage{Input: 2000, CacheRead: 1000}, 0.005},
		{"at the tier's edge", "gcp.gemini", "gemini-2.5-pro", trace.Usage{Input: 200_000, Output: 1000}, 0.25 + 0.01},
		{"past the tier's edge", "gcp.gemini", "gemini-2.5-pro", trace.Usage{Input: 200_001, Output: 1000}, 0.5000025 + 0.015},
		{"embedding", "openai", "text-embedding-3-small", trace.Usage{Input: 50_000}, 0.001},
		{"no off-peak discount", "deepseek", "deepseek-flash", trace.Usage{Input: 10_000, Output: 1000}, 0.003 + 0.0012},
	} {
		rates, ok := table.Rates(trace.Offer{Provider: c.provider, Model: c.model}, october, c.usage.Input)
		if got, priced := rates.Price(c.usage, trace.Extras{}); !ok || !priced || math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%s: got $%v (priced: %v), want $%v", c.name, got, ok, c.want)
		}
	}
}

func TestWhatChangesAPrice(t *testing.T) {
	own := write(t, `
- {model: house, input: 1, output: 2, cache_write_1h: 4, web_search: 5, audio_input: 10}
- {model: house, service_tier: Flex, input: 0.5, output: 1}`)
	table, usage := load(t, own), trace.Usage{Input: 1000, Output: 100, CacheWrite: 200}
	for _, c := range []struct {
		model, tier string
		extras      trace.Extras
		want        float64
	}{
		{"gpt-5", "default", trace.Extras{}, 0.00125 + 0.001},
		{"gpt-5", "flex", trace.Extras{}, 0.000625 + 0.0005},
		{"gpt-5", "scale", trace.Extras{}, unpriced},
		{"gpt-5", "", trace.Extras{AudioInput: 10, AudioKnown: true}, unpriced},
		{"gpt-5", "", trace.Extras{HourCacheWrite: 10}, unpriced},
		{"claude-haiku-4-5", "batch", trace.Extras{}, 0.0004 + 0.000125 + 0.00025},
		{"claude-haiku-4-5", "priority", trace.Extras{}, unpriced},
		{"claude-haiku-4-5", "standard", trace.Extras{HourCacheWrite: 100, WebSearches: 2}, 0.0008 + 0.000125 + 0.0002 + 0.0005 + 0.02},
		{"claude-haiku-4-5", "", trace.Extras{Surcharged: true}, unpriced},
		{"anthropic-claude-4.6-sonnet", "", trace.Extras{}, 0.0024 + 0.00075 + 0.0015},
		{"google-gemini-2.5-pro", "", trace.Extras{AudioInput: 500, AudioKnown: true}, 0.00125 + 0.001},
		{"gpt-realtime", "", trace.Extras{}, unpriced},
		{"ft:gpt-4o-2024-08-06:acme:shop:Ab12", "", trace.Extras{}, 0.00375 + 0.0015},
		{"ft:gpt-5-2025-08-07:acme::Ab12", "", trace.Extras{}, unpriced},
		{"house", "", trace.Extras{HourCacheWrite: 200, WebSearches: 1, AudioInput: 300}, 0.0005 + 0.003 + 0.0008 + 0.0002 + 0.005},
		{"house", "flex", trace.Extras{}, 0.0005 + 0.0001},
		{"house", "flex", trace.Extras{WebSearches: 1}, unpriced},
	} {
		got, ok := trace.Rules{Pricer: table}.Estimate(trace.ModelCall{RequestModel: c.model, ServiceTier: c.tier}, october, usage.Input, usage, c.extras)
		if !ok {
			got = unpriced
		}
		if math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%s, tier %q, %+v: got $%v, want $%v", c.model, c.tier, c.extras, got, c.want)
		}
	}
}

func TestNames(t *testing.T) {
	table := load(t, "")
	for _, c := range []struct {
		provider, model string
		input           float64
	}{
		{"openai", "gpt-5-mini-2025-08-07", 0.25},
		{"openai", "gpt-5-mini-2027-01-15", 0.25},
		{"openai", "gpt-4o-2024-08-06", 2.5},
		{"openai", "gpt-4o-2024-05-13", 5}, // a release with a price of its own
		{"OpenAI", " GPT-4o-Mini ", 0.15},
		{"", "openai/gpt-4.1", 2},
		{"azure.ai.openai", "gpt-4.1", 2},
		{"openai", "claude-haiku-4-5-20251001", 1},
		{"strands-agents", "claude-sonnet-4-5-20250929", 3},
		{"", "openrouter/anthropic/claude-sonnet-4.5", 3},
		{"anthropic", "claude-3-5-haiku-latest", 0.8},
		{"aws.bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3},
		{"", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3},
		{"aws.bedrock", "global.anthropic.claude-sonnet-4-5-20250929-v1:0", 3},
		{"aws.bedrock", "global.anthropic.claude-opus-4-5-20251101-v1:0", 5},
		{"aws.bedrock", "eu.anthropic.claude-opus-4-5-20251101-v1:0", 5.5},
		{"aws.bedrock", "us.anthropic.claude-3-5-sonnet-20241022-v2:0", 3},
		{"aws.bedrock", "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.amazon.nova-pro-v1:0", 0.8},
		{"gcp.gemini", "models/gemini-2.5-flash", 0.3},
		{"gcp.gen_ai", "gemini-2.0-flash-001", 0.1},
		{"gcp.gemini", "gemini-2.5-pro-preview-05-06", 1.25},
		{"gcp.vertex_ai", "publishers/anthropic/models/claude-3-5-sonnet-v2@20241022", 3},
		{"mistral_ai", "mistral-large-2411", 2},
		{"x_ai", "grok-4.5", 2},
		{"groq", "llama-3.3-70b-versatile", 0.59},
		{"", "groq/openai/gpt-oss-120b", 0.15},
		{"cerebras", "gpt-oss-120b", 0.35},
		{strings.Repeat("p", 1000), "gpt-4.1", 2},

		{"openai", "", unpriced},
		{"openai", "unknown", unpriced},
		{"self-hosted", "house-model-7b", unpriced},
		{"", "llama-3.3-70b-versatile", unpriced}, // each host has its own price
		{"openai", "gpt-4.1-ultra", unpriced},
		{"openai", "gpt-5-nano-pro", unpriced},
		{"openai", "my-gpt-4o", unpriced},
		{"openai", "gpt-4.10", unpriced},
		{"openai", "ft:gpt-4o-mini-2024-07-18:org::id", 0.3},
		{"openai", "gpt-4o-realtime-preview", 5},
		{"anthropic", "claude-sonnet-4-55", unpriced},
		{"anthropic", "claude-haiku-4-5-distilled", unpriced},
		{"deepseek", "deepseek-r1-distill-qwen-7b", unpriced},
		{"mistral_ai", "mistral-large-2912", unpriced},
		{"aws.bedrock", "amazon.titan-embed-text-v3:0", unpriced},
		{"openai", strings.Repeat("a/", 100) + "gpt-4.1", unpriced},
	} {
		wantInputRate(t, table, c.provider, c.model, october, c.input)
	}
}

func TestPricesChangeAtMidnightUTC(t *testing.T) {
	table := load(t, "")
	cut := time.Date(2025, 6, 10, 0, 0, 0, 0, time.UTC)
	wantInputRate(t, table, "openai", "o3", cut.Add(-time.Nanosecond).In(time.FixedZone("east", 9*3600)), 10)
	wantInputRate(t, table, "openai", "o3", cut.In(time.FixedZone("west", -8*3600)), 2)
}

func TestOwnPrices(t *testing.T) {
	table := load(t, write(t, `
- {model: [house-7b, House-7B-Chat], input: 0.2, output: 0.6}
- {model: house-7b, provider: gpu-cloud, input: 0.5, output: 1}
- {model: gpt-5-mini, input: 0.1, output: 1}
- {model: claude-haiku-4-5, provider: aws.bedrock, input: 0, output: 0}
- {model: gpt-4.1, provider: openai, from: 2026-10-01, input: 1.5, output: 6}
- {model: gpt-4.1, provider: openai, from: 2026-12-01, input: 1, output: 4}
- {model: claude-sonnet-4-5, provider: anthropic, input: 7, output: 7}
- {model: claude-sonnet-4-5, input: 8, output: 8}
- {model: next-model, from: 2026-11-01, input: 9, output: 9}
`))
	september, december := october.AddDate(0, -1, 0), october.AddDate(0, 2, 0)
	for _, c := range []struct {
		provider, model string
		at              time.Time
		input           float64
	}{
		{"self-hosted", "house-7b", october, 0.2},
		{"", "team/house-7b-chat-20260101", october, 0.2},
		{"gpu-cloud", "house-7b", october, 0.5},
		{"openai", "gpt-5-mini-2025-08-07", october, 0.1},
		{"aws.bedrock", "claude-haiku-4-5", october, 0},
		{"anthropic", "claude-haiku-4-5", october, 1},
		{"", "claude-haiku-4-5", october, 1},
		{"openai", "gpt-4.1", september, 2},
		{"openai", "gpt-4.1", october, 1.5},
		{"", "gpt-4.1", december, 1},
		{"a-proxy", "claude-sonnet-4-5", october, 7},
		{"", "next-model", october, unpriced},
		{"", "next-model", december, 9},
	} {
		wantInputRate(t, table, c.provider, c.model, c.at, c.input)
	}
}

func TestTiers(t *testing.T) {
	if got := load(t, "").FlatUpTo(); got != 100_000 {
		t.Errorf("the built-in prices are flat up to %d, want 100000", got)
	}
	table := load(t, write(t, `
- model: long
  input: 1
  output: 2
  cache_read: 0.1
  tiers:
    - {above: 1000, input: 3, output: 4}
    - {above: 5000, input: 5, output: 6, cache_write: 7}
`))
	if got := table.FlatUpTo(); got != 1000 {
		t.Errorf("flat up to %d, want 1000", got)
	}
	for tokens, want := range map[int64]trace.Rates{
		1000: {Input: 1, Output: 2, CacheRead: 0.1, CacheWrite: 1},
		1001: {Input: 3, Output: 4, CacheRead: 3, CacheWrite: 3},
		5001: {Input: 5, Output: 6, CacheRead: 5, CacheWrite: 7},
	} {
		if got, _ := table.Rates(trace.Offer{Provider: "", Model: "long"}, october, tokens); got != want {
			t.Errorf("%d tokens: got %+v, want %+v", tokens, got, want)
		}
	}
}

func TestVersionFollowsThePrices(t *testing.T) {
	seen := map[string]string{load(t, "").Version(): "the built-in table"}
	for _, file := range []string{
		"- {model: a, input: 1, output: 2}",
		"- {model: b, input: 1, output: 2}",
		"- {model: a, input: 1, output: 2.000001}",
		"- {model: a, input: 1, output: 2, provider: p}",
		"- {model: a, input: 1, output: 2, from: 2026-01-01}",
		"- {model: a, input: 1, output: 2, from: 2026-01-02}",
		"- {model: a, input: 1, output: 2, tiers: [{above: 9, input: 1, output: 3}]}",
	} {
		version := load(t, write(t, file)).Version()
		if other, ok := seen[version]; ok {
			t.Errorf("%s has the version of %s", file, other)
		}
		seen[version] = file
	}
}

func TestEndlessNamesTakeBoundedMemory(t *testing.T) {
	table := load(t, "")
	var senders sync.WaitGroup
	for sender := range 4 {
		senders.Go(func() {
			for i := range maxRemembered {
				wantInputRate(t, table, "", fmt.Sprintf("team-%d-%d/gpt-4.1", sender, i), october, 2)
			}
		})
	}
	senders.Wait()
	if got := len(table.remembered); got > maxRemembered {
		t.Errorf("%d names are remembered", got)
	}
}

func BenchmarkLookup(b *testing.B) {
	table := load(b, "")
	b.Run("remembered", func(b *testing.B) {
		for b.Loop() {
			table.Rates(trace.Offer{Provider: "anthropic", Model: "claude-sonnet-4-5-20250929"}, october, 1000)
		}
	})
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			table.match("anthropic", "claude-sonnet-4-5-20250929", "")
		}
	})
}
