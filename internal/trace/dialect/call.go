package dialect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"spangraph/internal/models"
	"spangraph/internal/trace"
)

func (r *Reading) readCall() {
	if !r.Kind.IsCall() && r.first(InputTokens) == nil && r.first(OutputTokens) == nil && r.first(UsageObject) == nil {
		return
	}
	r.Call = trace.ModelCall{
		RequestModel: r.name(RequestModel), ResponseModel: r.name(ResponseModel), Provider: r.provider(), ServiceTier: r.text(ServiceTier),
		FinishReasons: r.finishReasons(), TimeToFirstToken: r.timeToFirstToken(),
	}
	if temperature, ok := trace.AsNumber(r.first(Temperature)); ok {
		r.Call.Temperature = &temperature
	}
	r.ResponseID = r.name(ResponseID)
	r.readTokens()
	r.Call.ServiceTier = strings.ToLower(r.Call.ServiceTier)
}

// frameworks call themselves the provider, but bill nobody.
var frameworks = []string{"ballerina", "wso2", strandsSystem, adkScope, "langchain", "spring_ai", "autogen", "unknown"}

// provider gives who was called. A known address wins, since "openai" often names only the protocol.
func (r *Reading) provider() string {
	if provider := models.ProviderAt(r.text(ServerAddress)); provider != "" {
		return provider
	}
	for i := range r.table.fields[Provider] {
		if written := trace.AsText(r.from(&r.table.fields[Provider][i])); written != "" && !slices.Contains(frameworks, strings.ToLower(written)) {
			return models.ProviderName(written)
		}
	}
	return ""
}

var finishReasonBySpelling = map[string]string{
	"tool_calls": "tool_call", "toolcalls": "tool_call", "tool_use": "tool_call", "function_call": "tool_call", "functioncall": "tool_call",
	"end_turn": "stop", "stop_sequence": "stop", "complete": "stop", "completed": "stop",
	"max_tokens": "length", "max_output_tokens": "length", "model_length": "length", "model_context_window_exceeded": "length",
	"safety": "content_filter", "content_filtered": "content_filter", "contentfilter": "content_filter", "blocked": "content_filter",
	"refusal": "content_filter", "guardrail_intervened": "content_filter", "prohibited_content": "content_filter", "recitation": "content_filter",
}

// FinishReasonOf gives OpenTelemetry's spelling, or nothing for a placeholder.
func FinishReasonOf(written string) string {
	reason := strings.ReplaceAll(strings.ToLower(written[strings.LastIndexByte(written, '.')+1:]), "-", "_") // as in FinishReason.STOP
	if reason == "unknown" || reason == "none" {
		return ""
	}
	return cmp.Or(finishReasonBySpelling[reason], reason)
}

func (r *Reading) finishReasons() (reasons []string) {
	add := func(written string) {
		if reason := FinishReasonOf(written); reason != "" {
			reasons = append(reasons, reason)
		}
	}
	value := r.first(FinishReason)
	if text, ok := value.(string); ok && !strings.HasPrefix(text, "[") {
		add(text)
		return reasons
	}
	for _, item := range documentOf(value).Array() {
		add(item.String())
	}
	for i := 0; i < len(r.events) && value == nil; i++ {
		add(FinishReasonIn(&r.events[i]))
	}
	return reasons
}

// FinishReasonIn gives the finish reason that an event states, as it is written.
func FinishReasonIn(event *trace.Event) string {
	if event.Name != ChoiceEvent {
		return ""
	}
	body := event.Attributes[EventBodyKey]
	if body == nil {
		body = event.Body
	}
	return cmp.Or(event.Attributes.Text("finish_reason"), trace.AsText(at(body, "finish_reason")))
}

func (r *Reading) timeToFirstToken() *time.Duration {
	const longest = 1e9 // in either unit, within what a Duration holds
	if millis, ok := amountOf(r.first(FirstTokenMillis), longest); ok {
		return new(time.Duration(millis * float64(time.Millisecond)).Round(time.Microsecond))
	}
	if seconds, ok := amountOf(r.first(FirstTokenSeconds), longest); ok {
		return new(time.Duration(seconds * float64(time.Second)).Round(time.Microsecond))
	}
	since := func(at time.Time) *time.Duration { // Elasticsearch keeps both times to the millisecond
		return new(max(at.Truncate(time.Millisecond).Sub(r.Record.Start.Truncate(time.Millisecond)), 0))
	}
	if text := r.text(FirstTokenTime); text != "" {
		if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
			return since(at)
		}
	}
	for i := range r.events {
		if slices.Contains(r.table.firstTokenEvents, r.events[i].Name) {
			return since(r.events[i].Time)
		}
	}
	return nil
}

func (r *Reading) setProvider(written string) { r.Call.Provider = models.ProviderName(written) }
