package trace

import (
	"math"
	"slices"
	"strings"
)

// MaxCount is the greatest token count that is believed. It keeps sums far from overflow.
const MaxCount = 1_000_000_000_000

// count is a token count that may be missing.
type count struct {
	value      int64
	known      bool
	unreadable bool // present, but no whole number from 0 to MaxCount
}

func countOf(attributes lookup, keys ...string) count {
	if attributes.first(keys...) == nil {
		return count{}
	}
	if number, ok := attributes.amount(MaxCount, keys...); ok && number == math.Trunc(number) {
		return count{value: int64(number), known: true}
	}
	return count{unreadable: true}
}

// tokens are one span's counts, made inclusive.
type tokens struct{ input, output, cacheRead, cacheWrite, reasoning count }

func (t *tokens) stated() bool { return t.input.known || t.output.known }

// any is false for the zeros that some instrumentors write when a stream brought no usage.
func (t *tokens) any() bool { return t.input.value+t.output.value > 0 }

func (t *tokens) usage() Usage {
	return Usage{
		Input: t.input.value, Output: t.output.value,
		CacheRead: t.cacheRead.value, CacheWrite: t.cacheWrite.value, Reasoning: t.reasoning.value,
	}
}

func (t *tokens) complete() bool {
	return t.input.known && t.output.known && !t.cacheRead.unreadable && !t.cacheWrite.unreadable && !t.reasoning.unreadable
}

func tokensOf(span *Span, provider string) tokens {
	attributes := span.attributes()
	t := tokens{input: countOf(attributes, InputKeys...), output: countOf(attributes, OutputKeys...)}
	if !t.stated() {
		return t
	}
	t.cacheRead, t.cacheWrite = countOf(attributes, CacheReadKeys...), countOf(attributes, CacheWriteKeys...)
	t.reasoning = countOf(attributes, ReasoningKeys...)

	// An embedding has no output, and Pydantic AI leaves zeros out.
	omitsZeros := span.Dialect == DialectPydanticAI
	t.input.known = t.input.known || omitsZeros && !t.input.unreadable
	t.output.known = t.output.known || (omitsZeros || span.Kind == KindEmbedding) && !t.output.unreadable

	t.makeInclusive(span, provider, countOf(attributes, TotalKeys...))
	return t
}

// makeInclusive adds cache to input and reasoning to output where the emitter passed on a provider's
// exclusive figures. Each is added at most once.
func (t *tokens) makeInclusive(span *Span, provider string, total count) {
	attributes := span.attributes()
	gemini := strings.HasPrefix(provider, "gcp.")
	oldVercel := attributes.get(vercelOperationKey) != nil && attributes.get(vercelUncachedKey) == nil
	if oldVercel && !t.cacheWrite.known {
		t.cacheWrite = countOf(attributes.object(providerMetadataKey).object("anthropic"), "cacheCreationInputTokens")
	}

	var surplus int64 // what the total holds beyond input and output
	if total.known && t.input.known && t.output.known {
		surplus = total.value - t.input.value - t.output.value
	}
	if span.Dialect == DialectOpenLLMetry && gemini && !t.reasoning.known && surplus > 0 {
		t.reasoning = count{value: surplus, known: true}
	}

	cache, reasoning := t.cacheRead.value+t.cacheWrite.value, t.reasoning.value
	bothApart := surplus == cache+reasoning
	if cache > t.input.value || surplus == cache || bothApart ||
		oldVercel && provider == "anthropic" || slices.Contains(scopesWithCacheApart, span.Record.Scope.Name) {
		t.input.value += cache
	}
	switch {
	case reasoning > t.output.value || surplus == reasoning && surplus != cache || bothApart || oldVercel && gemini && !total.known:
		t.output.value += reasoning
	case !total.known && throughLiteLLM(span) && t.output.value >= 2*reasoning:
		t.output.value -= reasoning
	}
}

var scopesWithCacheApart = []string{openInferenceScope + "bedrock", openInferenceScope + "claude_agent_sdk", openLLMetryBedrockScope}

// throughLiteLLM finds Google ADK's calls to other providers, for which it counts reasoning twice.
func throughLiteLLM(span *Span) bool {
	route, _, routed := strings.Cut(span.attributes().text(RequestModelKeys...), "/")
	return span.Dialect == DialectGoogleADK && routed && route != "projects" && route != "models"
}

// borrow fills in what another record of the same call knows. A part is taken only together with
// the whole that it belongs to, or when both records agree on that whole.
func (t *tokens) borrow(other tokens) {
	if !t.any() && other.any() {
		*t = other
		return
	}
	fill := func(own *count, lent count) {
		if !own.known && lent.known {
			*own = lent
		}
	}
	fill(&t.input, other.input)
	fill(&t.output, other.output)
	if t.input.value == other.input.value {
		fill(&t.cacheRead, other.cacheRead)
		fill(&t.cacheWrite, other.cacheWrite)
	}
	if t.output.value == other.output.value {
		fill(&t.reasoning, other.reasoning)
	}
}

// share gives the i-th of n nearly equal shares. The shares add up to t, and each stays inclusive.
func (t *tokens) share(i, n int) tokens {
	part := func(value int64) int64 { return value*int64(i+1)/int64(n) - value*int64(i)/int64(n) }
	s := *t
	s.cacheRead.value, s.cacheWrite.value, s.reasoning.value = part(t.cacheRead.value), part(t.cacheWrite.value), part(t.reasoning.value)
	s.input.value = part(t.input.value-t.cacheRead.value-t.cacheWrite.value) + s.cacheRead.value + s.cacheWrite.value
	s.output.value = part(t.output.value-t.reasoning.value) + s.reasoning.value
	return s
}
