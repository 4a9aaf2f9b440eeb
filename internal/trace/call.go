package trace

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

var finishReasonBySpelling = map[string]string{
	"tool_calls": "tool_call", "tool_use": "tool_call", "function_call": "tool_call",
	"end_turn": "stop", "stop_sequence": "stop", "complete": "stop",
	"max_tokens": "length", "safety": "content_filter", "content_filtered": "content_filter",
}

var firstTokenEvents = []string{"First Token Stream Event", "gen_ai.content.completion.chunk", "llm.content.completion.chunk"}

func modelCallOf(span *Span) ModelCall {
	attributes := span.attributes()
	var parameters lookup
	if span.Dialect == DialectOpenInference {
		parameters = attributes.object(InvocationParametersKey)
	}
	call := ModelCall{
		RequestModel:     cmp.Or(attributes.name(RequestModelKeys...), parameters.name("model", "model_name")),
		ResponseModel:    attributes.name(ResponseModelKeys...),
		Provider:         providerOf(attributes),
		FinishReasons:    finishReasonsOf(span),
		TimeToFirstToken: timeToFirstToken(span),
	}
	for _, value := range []any{attributes.first(temperatureKeys...), parameters.get("temperature")} {
		if temperature, ok := AsNumber(value); ok {
			call.Temperature = &temperature
			break
		}
	}
	return call
}

// finishReasonsOf gives the reasons in OpenTelemetry's spelling. The attributes keep the original.
func finishReasonsOf(span *Span) []string {
	value := span.attributes().first(finishReasonKeys...)
	written, isList := value.([]any)
	if text := AsText(value); !isList && text != "" && json.Unmarshal([]byte(text), &written) != nil {
		written = []any{text}
	}
	if value == nil {
		for _, event := range span.Events {
			if body, _ := event.Body.(map[string]any); event.Name == "gen_ai.choice" {
				written = append(written, cmp.Or(event.Attributes.Text("finish_reason"), AsText(body["finish_reason"])))
			}
		}
	}
	var reasons []string
	for _, item := range written {
		if reason := strings.ReplaceAll(strings.ToLower(AsText(item)), "-", "_"); reason != "" && reason != "unknown" {
			reasons = append(reasons, cmp.Or(finishReasonBySpelling[reason], reason))
		}
	}
	return reasons
}

func timeToFirstToken(span *Span) *time.Duration {
	const longest = 1e9 // in either unit, within what a Duration holds
	if seconds, ok := span.attributes().amount(longest, firstTokenSecondsKeys...); ok {
		return new(time.Duration(seconds * float64(time.Second)).Round(time.Microsecond))
	}
	if millis, ok := span.attributes().amount(longest, firstTokenMillisKeys...); ok {
		return new(time.Duration(millis * float64(time.Millisecond)).Round(time.Microsecond))
	}
	for _, event := range span.Events {
		if slices.Contains(firstTokenEvents, event.Name) {
			return new(max(event.Time.Truncate(time.Millisecond).Sub(span.Start), 0))
		}
	}
	return nil
}

// borrow fills in what another record of the same call knows.
func (c *ModelCall) borrow(other ModelCall) {
	c.RequestModel = cmp.Or(c.RequestModel, other.RequestModel)
	c.ResponseModel = cmp.Or(c.ResponseModel, other.ResponseModel)
	c.Provider = cmp.Or(c.Provider, other.Provider)
	c.Temperature = cmp.Or(c.Temperature, other.Temperature)
	c.TimeToFirstToken = cmp.Or(c.TimeToFirstToken, other.TimeToFirstToken)
	if c.FinishReasons == nil {
		c.FinishReasons = other.FinishReasons
	}
}
