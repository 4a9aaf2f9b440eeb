package demo

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

const embeddingModel = "text-embedding-3-small"

var rateLimited = failure{Rate: 0.012, Type: "RateLimitError", Message: "429 Too Many Requests: the limit of tokens per minute was reached"}

// message and part follow OpenTelemetry's schema for messages.
type message struct {
	Role         string `json:"role"`
	Parts        []part `json:"parts"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string `json:"type"`
	Content   string `json:"content,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Response  string `json:"response,omitempty"`
}

func textPart(text string) part { return part{Type: "text", Content: text} }

// encode is for values made of text, which cannot fail.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}

func tokensIn(text string) int64 { return int64(len(text)/4 + 1) }

func (th *thread) add(role string, parts ...part) {
	th.messages = append(th.messages, encode(message{Role: role, Parts: parts}))
}

func (c *conversation) modelOf(th *thread) string { return cmp.Or(c.model, th.Model) }

// prompt makes a single model call outside any agent's loop.
func (c *conversation) prompt(parent *span, key, ask, reply string) {
	th := c.newThread(key)
	th.add("user", textPart(c.fill.Replace(ask)))
	c.chat(parent, th, []part{textPart(reply)})
}

// chatWithRetry is chat at a provider that now and then refuses, and then may well refuse again.
func (c *conversation) chatWithRetry(parent *span, th *thread, reply []part) *failure {
	if c.strikes(rateLimited.Rate, parent.clock) {
		c.refuse(parent, th)
		parent.clock = parent.clock.Add(c.around(2 * time.Second))
		if c.chance(0.4) {
			c.refuse(parent, th)
			return &rateLimited
		}
	}
	c.chat(parent, th, reply)
	return nil
}

func (c *conversation) refuse(parent *span, th *thread) {
	s, _ := c.request(parent, th)
	s.clock = s.clock.Add(c.around(180 * time.Millisecond))
	parent.waitFor(c.close(s, &rateLimited))
}

// request opens the span of a model call, and gives the size of its input.
func (c *conversation) request(parent *span, th *thread) (s *span, inputTokens int64) {
	name := c.modelOf(th)
	messages := "[" + strings.Join(th.messages, ",") + "]"
	s = c.open(parent, parent.clock, "chat "+name, "LLM", trace.Attributes{
		dialect.OperationKey: "chat", "gen_ai.request.model": name, "gen_ai.provider.name": c.Models[name].Provider,
		"gen_ai.system_instructions": encode([]part{textPart(th.Instructions)}), "gen_ai.input.messages": messages,
	})
	s.OtelKind = "CLIENT"
	if definitions, ok := c.definitions[th.key]; ok {
		s.Attributes["gen_ai.tool.definitions"] = definitions
	}
	return s, th.Context + tokensIn(messages)
}

// chat makes a model call that answers with these parts.
func (c *conversation) chat(parent *span, th *thread, reply []part) {
	s, input := c.request(parent, th)
	name := c.modelOf(th)
	m := c.Models[name]

	finish := "stop"
	if reply[0].Type == "tool_call" {
		finish = "tool_call"
	}
	th.add("assistant", reply...)
	answer := encode([]message{{Role: "assistant", Parts: reply, FinishReason: finish}})
	reasoning := int64(m.Reasoning * c.factor() * c.factor())
	output := tokensIn(answer) + reasoning

	s.Attributes["gen_ai.output.messages"] = answer
	s.Attributes["gen_ai.response.model"] = cmp.Or(m.Release, name)
	s.Attributes["gen_ai.usage.input_tokens"] = input
	s.Attributes["gen_ai.usage.output_tokens"] = output
	if reasoning > 0 {
		s.Attributes["gen_ai.usage.reasoning.output_tokens"] = reasoning
	}
	c.useCache(s, th, m, input)

	firstToken := c.around(m.FirstToken)
	if c.service != "" {
		s.Attributes["gen_ai.request.temperature"] = 0.2
		s.Attributes["gen_ai.response.finish_reasons"] = []any{finish}
	}
	s.Attributes["gen_ai.response.time_to_first_chunk"] = firstToken.Seconds()
	s.clock = s.clock.Add(firstToken + c.around(time.Duration(float64(output)/m.TokensPerSecond*float64(time.Second))))
	parent.waitFor(c.close(s, nil))
}

// useCache reads what the thread's last call left with the provider. A first call often finds the
// agent's fixed context there, from another conversation.
func (c *conversation) useCache(s *span, th *thread, m model, input int64) {
	read := th.cached
	if read == 0 && c.chance(0.6) {
		read = th.Context
	}
	if th.cached = input; th.uncached {
		read = 0
	}
	switch m.Cache {
	case cacheWritten:
		s.Attributes["gen_ai.usage.cache_read.input_tokens"] = read
		s.Attributes["gen_ai.usage.cache_write.input_tokens"] = input - read
	case cacheAutomatic:
		const block = 128
		s.Attributes["gen_ai.usage.cache_read.input_tokens"] = read / block * block
	}
}

func (c *conversation) embed(parent *span, text string) {
	s := c.open(parent, parent.clock, "embeddings "+embeddingModel, "LLM", trace.Attributes{
		dialect.OperationKey: "embeddings", "gen_ai.request.model": embeddingModel, "gen_ai.provider.name": "openai",
		"gen_ai.usage.input_tokens": tokensIn(text),
	})
	s.OtelKind = "CLIENT"
	s.clock = s.clock.Add(c.around(110 * time.Millisecond))
	parent.waitFor(c.close(s, nil))
}
