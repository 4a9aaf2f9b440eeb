package dialect

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"spangraph/internal/trace"
)

// usage is token counts as they were written.
type usage struct {
	trace.Tokens
	total                      trace.Count
	cacheApart, reasoningApart bool // known to be left out of input, and of output
}

// anyProvider stands for all in Dialect.CacheApartAt.
const anyProvider = "*"

func (r *Reading) readTokens() {
	u := &r.usage
	u.Input, u.Output, u.total = r.count(InputTokens), r.count(OutputTokens), r.count(TotalTokens)
	u.CacheRead, u.CacheWrite, u.Reasoning = r.count(CacheReadTokens), r.count(CacheWriteTokens), r.count(ReasoningTokens)
	audioIn, audioOut := r.count(AudioInputTokens), r.count(AudioOutputTokens)
	textIn, textOut := r.count(TextInputTokens), r.count(TextOutputTokens)
	u.Input, u.Output = cmp.Or(u.Input, sumOf(textIn, audioIn)), cmp.Or(u.Output, sumOf(textOut, audioOut))
	u.Extras = trace.Extras{
		HourCacheWrite: r.count(HourCacheWriteTokens).Value, WebSearches: r.count(WebSearches).Value,
		AudioInput: audioIn.Value, AudioOutput: audioOut.Value, AudioCacheRead: r.count(AudioCacheReadTokens).Value,
		AudioKnown: audioIn.Known || audioOut.Known || textIn.Known || textOut.Known,
	}
	if r.table.cacheApartAt != nil && !u.total.Known {
		u.cacheApart = slices.Contains(r.table.cacheApartAt, anyProvider) || slices.Contains(r.table.cacheApartAt, r.Call.Seller())
	}
	for _, d := range r.table.dialects {
		if d.Usage != nil {
			d.Usage(r, u)
		}
	}
	written := u.Input
	r.Tokens = u.inclusive()
	for i := range r.table.fields[UsageObject] {
		if object := documentOf(r.from(&r.table.fields[UsageObject][i])); object.IsObject() {
			r.addUsageObject(object, written)
		}
	}

	if t := &r.Tokens; t.Stated() { // an embedding has no output
		omitsZeros := r.table.Habits&OmitsZeros != 0
		t.Input.Known = t.Input.Known || omitsZeros && !t.Input.Unreadable
		t.Output.Known = t.Output.Known || (omitsZeros || r.Kind == trace.KindEmbedding) && !t.Output.Unreadable
	} else {
		r.Tokens = trace.Tokens{Input: t.Input, Output: t.Output}
	}
}

func sumOf(counts ...trace.Count) (sum trace.Count) {
	for _, count := range counts {
		sum.Value, sum.Known = sum.Value+count.Value, sum.Known || count.Known
	}
	return sum
}

// surplus is what the total holds beyond input and output.
func (u *usage) surplus() int64 {
	if u.total.Known && u.Input.Known && u.Output.Known {
		return u.total.Value - u.Input.Value - u.Output.Value
	}
	return 0
}

// inclusive adds cache to input and reasoning to output where the emitter passed on a provider's
// exclusive figures. Each is added at most once.
func (u *usage) inclusive() trace.Tokens {
	t, surplus := u.Tokens, u.surplus()
	cache, reasoning := t.CacheRead.Value+t.CacheWrite.Value, t.Reasoning.Value
	bothApart := surplus == cache+reasoning
	if u.cacheApart || cache > t.Input.Value || surplus == cache || bothApart {
		t.Input.Value += cache
	}
	if u.reasoningApart || reasoning > t.Output.Value || surplus == reasoning && surplus != cache || bothApart {
		t.Output.Value += reasoning
	}
	return t
}

// addUsageObject fills in what the span's own keys lack. They may have passed on the object's exclusive input.
func (r *Reading) addUsageObject(object gjson.Result, writtenInput trace.Count) {
	u := usageIn(object)
	tokens := u.inclusive()
	if tokens.Stated() && writtenInput == u.Input && r.Tokens.Input == writtenInput {
		r.Tokens.Input = tokens.Input
	}
	r.Tokens.Borrow(tokens)

	r.Call.ServiceTier = cmp.Or(r.Call.ServiceTier, object.Get("service_tier").Str)
	if object.Get("speed").Str == fastTier {
		r.Call.ServiceTier = fastTier
	}
	// Anthropic charges more for keeping inference in one country.
	if geography := object.Get("inference_geo").Str; !slices.Contains([]string{"", "global", "not_available"}, geography) {
		r.Tokens.Extras.Surcharged = true
	}
}

// fastTier is Anthropic's fast mode, which is billed like a service tier.
const fastTier = "fast"

// usageIn reads a usage object in the shape of OpenAI, Anthropic, Gemini or Bedrock, or in LangChain's.
// Their names do not clash.
func usageIn(object gjson.Result) (u usage) {
	in := firstIn(object, "prompt_tokens_details", "input_tokens_details", "input_token_details")
	out := firstIn(object, "completion_tokens_details", "output_tokens_details", "output_token_details")
	u.Input = countIn(object, "prompt_tokens", "input_tokens", "inputTokens", "promptTokenCount", "prompt_token_count", "promptTokens")
	u.Output = countIn(object, "completion_tokens", "output_tokens", "outputTokens", "candidatesTokenCount", "candidates_token_count", "completionTokens")
	u.total = countIn(object, "total_tokens", "totalTokens", "totalTokenCount", "total_token_count")
	u.Input.Value += countIn(object, "toolUsePromptTokenCount", "tool_use_prompt_token_count").Value

	read := countIn(object, "cache_read_input_tokens", "cacheReadInputTokens")
	written := countIn(object, "cache_creation_input_tokens", "cacheCreationInputTokens", "cacheWriteInputTokens")
	u.cacheApart = (read.Known || written.Known) && !u.total.Known
	u.CacheRead = cmp.Or(read, countIn(in, "cached_tokens", "cache_read", "priority_cache_read", "flex_cache_read"),
		countIn(object, "cachedContentTokenCount", "cached_content_token_count", "cachedContentTokens", "prompt_cache_hit_tokens"))
	u.CacheWrite = cmp.Or(written, countIn(in, "cache_write_tokens", "cache_creation_tokens", "cache_creation"))

	thoughts := countIn(object, "thoughtsTokenCount", "thoughts_token_count", "thoughtsTokens")
	u.reasoningApart = thoughts.Known && !u.total.Known
	u.Reasoning = cmp.Or(countIn(out, "reasoning_tokens", "reasoning", "priority_reasoning", "flex_reasoning"), thoughts)

	const geminiAudio = `.#(modality=="AUDIO").tokenCount`
	audioIn := cmp.Or(countIn(in, "audio_tokens", "audio"), countIn(object, "promptTokensDetails"+geminiAudio))
	audioOut := cmp.Or(countIn(out, "audio_tokens", "audio"), countIn(object, "candidatesTokensDetails"+geminiAudio))
	u.Extras = trace.Extras{
		AudioInput: audioIn.Value, AudioOutput: audioOut.Value, AudioKnown: audioIn.Known || audioOut.Known,
		AudioCacheRead: cmp.Or(countIn(in, "cached_tokens_details.audio_tokens"), countIn(object, "cacheTokensDetails"+geminiAudio)).Value,
		HourCacheWrite: cmp.Or(countIn(object, "cache_creation.ephemeral_1h_input_tokens", "cache_creation_input_tokens_above_1hr"),
			countIn(in, "ephemeral_1h_input_tokens", "cache_creation_token_details.ephemeral_1h_input_tokens")).Value,
		WebSearches: countIn(object, "server_tool_use.web_search_requests").Value,
	}
	if u.CacheWrite.Value == 0 && u.Extras.HourCacheWrite > 0 { // LangChain gives the two lifetimes in place of their sum
		u.CacheWrite = trace.Count{Value: u.Extras.HourCacheWrite + countIn(in, "ephemeral_5m_input_tokens").Value, Known: true}
	}
	return u
}

func firstIn(object gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := object.Get(path); found.IsObject() {
			return found
		}
	}
	return gjson.Result{}
}
