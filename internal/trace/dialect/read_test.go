package dialect_test

import (
	"reflect"
	"testing"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

type attrs = trace.Attributes

var epoch = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

func resolveOne(scope, name string, attributes attrs, events ...trace.Event) *trace.Span {
	record := trace.Record{
		TraceID: "t", SpanID: "s", Name: name, Start: epoch, End: epoch.Add(time.Second),
		Scope: trace.Scope{Name: scope}, Attributes: attributes, Events: events,
	}
	return trace.Rules{Dialects: dialect.Builtin}.Resolve("space", []trace.Record{record}, nil).Root
}

func TestKinds(t *testing.T) {
	const op, oi, label = "gen_ai.operation.name", "openinference.span.kind", "elastic.inference.span.kind"
	for _, c := range []struct {
		scope, name string
		attributes  attrs
		want        trace.Kind
	}{
		{"", "invoke_agent a", attrs{op: "invoke_agent", label: "CHAIN"}, trace.KindRound},
		{"", "invoke_agent a", attrs{label: "CHAIN"}, trace.KindRound},
		{"", "invoke_agent a", attrs{op: "invoke_agent", label: "AGENT"}, trace.KindAgent},
		{"", "generate_title", attrs{label: "CHAIN"}, trace.KindWorkflow},
		{"", "x", attrs{label: "LLM"}, trace.KindModel},
		{"", "create_agent a", attrs{op: "create_agent", "gen_ai.agent.name": "a"}, trace.KindOther},
		{"", "x", attrs{op: "text_completion"}, trace.KindModel},
		{"", "x", attrs{op: "search_memory"}, trace.KindRetrieval},
		{"", "x", attrs{op: "create_memory"}, trace.KindOther},
		{"", "chat request", nil, trace.KindOther},
		{"", "chat m", attrs{"gen_ai.request.model": "m"}, trace.KindModel},
		{"", "execute_tool t", nil, trace.KindTool},
		{"", "x", attrs{"span.type": "ai", op: "validate_tool_authorization", "gen_ai.tool.name": "t"}, trace.KindOther},
		{"", "x", attrs{"span.type": "ai", op: "knowledge_base_retrieve"}, trace.KindRetrieval},
		{"", "x", attrs{oi: "RERANKER"}, trace.KindRetrieval},
		{"", "x", attrs{oi: "GUARDRAIL"}, trace.KindGuardrail},
		{"", "x", attrs{"langfuse.observation.type": "evaluator"}, trace.KindEvaluator},
		{"langsmith", "x", attrs{op: "chat", "langsmith.span.kind": "prompt"}, trace.KindOther},
		{"langsmith", "x", attrs{op: "embeddings", "langsmith.span.kind": "retriever"}, trace.KindRetrieval},
		{"", "MCP send tools/call t", attrs{"mcp.method.name": "tools/call"}, trace.KindTool},
		{"", "tools/list", attrs{"mcp.method.name": "tools/list"}, trace.KindOther},
		{"", "haystack.component.run", attrs{"haystack.component.type": "OpenAIChatGenerator"}, trace.KindModel},
		{"", "GET", attrs{"span.type": "tool"}, trace.KindOther},
		{"", "shop", attrs{oi: "CHAIN", "metadata": `{"lc_agent_name":"shop"}`}, trace.KindAgent},
		{"", "agent_router", attrs{oi: "AGENT", "metadata": `{"lc_agent_name":"shop"}`}, trace.KindWorkflow},
		{"openinference.instrumentation.openai_agents", "Agent workflow", attrs{oi: "AGENT"}, trace.KindWorkflow},
		{"openinference.instrumentation.openai_agents", "a", attrs{oi: "AGENT", "agent.name": "a"}, trace.KindAgent},
		{"", "openai.chat", attrs{"llm.request.type": "chat"}, trace.KindModel},
		{"", "openai.embeddings", attrs{"llm.request.type": "embedding"}, trace.KindEmbedding},
		{"", "x.task", attrs{"traceloop.span.kind": "task"}, trace.KindWorkflow},
		{"ai", "x", attrs{"ai.operationId": "ai.streamObject.doStream"}, trace.KindModel},
		{"ai", "x", attrs{"ai.operationId": "ai.embedMany.doEmbed"}, trace.KindEmbedding},
		{"ai", "x", attrs{"ai.operationId": "ai.embedMany"}, trace.KindOther},
		{"gcp.vertex.agent", "call_llm", nil, trace.KindModel},
		{"gcp.vertex.agent", "invocation", nil, trace.KindWorkflow},
		{"gcp.vertex.agent", "execute_tool (merged tools)", attrs{op: "execute_tool", "gen_ai.tool.name": "(merged tools)"}, trace.KindOther},
		{"", "invocation", nil, trace.KindOther},
	} {
		if got := resolveOne(c.scope, c.name, c.attributes).Kind; got != c.want {
			t.Errorf("%s %q %v is %s, want %s", c.scope, c.name, c.attributes, got, c.want)
		}
	}
}

func TestTokensAreInclusive(t *testing.T) {
	const (
		in, out, total = "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.usage.total_tokens"
		read, write    = "gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_creation.input_tokens"
		reasoning      = "gen_ai.usage.reasoning.output_tokens"
	)
	for name, c := range map[string]struct {
		scope      string
		attributes attrs
		want       trace.Usage
	}{
		"a total shows that cache was left out": {
			"", attrs{in: "100", out: "10", read: "40", write: "20", total: "170"}, trace.Usage{Input: 160, Output: 10, CacheRead: 40, CacheWrite: 20}},
		"a total shows that reasoning was left out": {
			"", attrs{in: "100", out: "50", reasoning: "30", total: "180"}, trace.Usage{Input: 100, Output: 80, Reasoning: 30}},
		"a total shows that both were": {
			"", attrs{in: "100", out: "50", read: "40", reasoning: "30", total: "220"}, trace.Usage{Input: 140, Output: 80, CacheRead: 40, Reasoning: 30}},
		"two signs add cache once": {
			"openinference.instrumentation.bedrock", attrs{in: "10", out: "5", read: "40", total: "55"}, trace.Usage{Input: 50, Output: 5, CacheRead: 40}},
		"the Claude Agent SDK leaves cache out": {
			"openinference.instrumentation.claude_agent_sdk", attrs{in: "100", out: "5", read: "40"}, trace.Usage{Input: 140, Output: 5, CacheRead: 40}},
		"OpenLLMetry's Bedrock does": {
			"opentelemetry.instrumentation.bedrock", attrs{in: "100", out: "5", read: "40"}, trace.Usage{Input: 140, Output: 5, CacheRead: 40}},
		"Vercel 5 with Anthropic does, and hides its writes": {"ai", attrs{
			"ai.operationId": "ai.streamText.doStream", "ai.model.provider": "anthropic.messages", in: "100", out: "5",
			"ai.usage.cachedInputTokens": "40", "ai.response.providerMetadata": `{"anthropic":{"cacheCreationInputTokens":20}}`,
		}, trace.Usage{Input: 160, Output: 5, CacheRead: 40, CacheWrite: 20}},
		"Vercel 7 does not": {"ai", attrs{
			"ai.operationId": "ai.streamText.doStream", "ai.model.provider": "anthropic.messages", in: "100", out: "5",
			"ai.usage.inputTokenDetails.noCacheTokens": "60", "ai.usage.cachedInputTokens": "40",
		}, trace.Usage{Input: 100, Output: 5, CacheRead: 40}},
		"Vercel 5 with Gemini leaves reasoning out": {"ai", attrs{
			"ai.operationId": "ai.streamText.doStream", "ai.model.provider": "google.generative-ai", in: "100", out: "50", "ai.usage.reasoningTokens": "30",
		}, trace.Usage{Input: 100, Output: 80, Reasoning: 30}},
		"OpenLLMetry's Gemini has reasoning in the total alone": {
			"", attrs{"llm.request.type": "chat", "gen_ai.system": "Google", in: "100", out: "50", total: "180"}, trace.Usage{Input: 100, Output: 80, Reasoning: 30}},
		"ADK through LiteLLM counts reasoning twice": {
			"gcp.vertex.agent", attrs{"gen_ai.request.model": "openai/o4-mini", in: "100", out: "80", reasoning: "30"}, trace.Usage{Input: 100, Output: 50, Reasoning: 30}},
		"ADK with Gemini does not": {
			"gcp.vertex.agent", attrs{"gen_ai.request.model": "gemini-2.5-pro", in: "100", out: "80", reasoning: "30"}, trace.Usage{Input: 100, Output: 80, Reasoning: 30}},
		"Pipecat leaves Anthropic's cache out": {
			"pipecat", attrs{"gen_ai.provider.name": "anthropic", in: "100", out: "5", read: "40"}, trace.Usage{Input: 140, Output: 5, CacheRead: 40}},
		"but not OpenAI's": {
			"pipecat", attrs{"gen_ai.provider.name": "openai", in: "100", out: "5", read: "40"}, trace.Usage{Input: 100, Output: 5, CacheRead: 40}},
		"Langfuse has each token under one key": {"langfuse-sdk", attrs{
			"langfuse.observation.usage_details": `{"input":60,"input_cache_read":40,"output":20,"output_reasoning":30,"total":150}`,
		}, trace.Usage{Input: 100, Output: 50, CacheRead: 40, Reasoning: 30}},
		"Anthropic's object": {"langfuse-sdk", attrs{
			"langfuse.observation.usage_details": `{"input_tokens":60,"cache_read_input_tokens":30,"cache_creation_input_tokens":10,"output_tokens":5}`,
		}, trace.Usage{Input: 100, Output: 5, CacheRead: 30, CacheWrite: 10}},
		"Gemini's object, as a structured value": {"logfire", attrs{"gen_ai.usage.raw": map[string]any{
			"promptTokenCount": int64(100), "cachedContentTokenCount": int64(40), "candidatesTokenCount": int64(20), "thoughtsTokenCount": int64(30), "totalTokenCount": int64(150),
		}}, trace.Usage{Input: 100, Output: 50, CacheRead: 40, Reasoning: 30}},
		"LangSmith's parts inside the reply": {"langsmith", attrs{
			"langsmith.span.kind": "llm", in: "100", out: "5",
			"gen_ai.completion": `{"generations":[[{"message":{"kwargs":{"usage_metadata":{"input_tokens":100,"output_tokens":5,"input_token_details":{"cache_read":40}}}}}]]}`,
		}, trace.Usage{Input: 100, Output: 5, CacheRead: 40}},
		"Pydantic AI leaves zeros out":  {"pydantic-ai", attrs{in: "100"}, trace.Usage{Input: 100}},
		"elsewhere missing is unknown":  {"", attrs{in: "100"}, trace.Usage{Input: 100, UnknownCalls: 1}},
		"an embedding has no output":    {"", attrs{"gen_ai.operation.name": "embeddings", in: "100"}, trace.Usage{Input: 100}},
		"a fraction is no count":        {"", attrs{in: 2.5, out: "7"}, trace.Usage{Output: 7, UnknownCalls: 1}},
		"nor is a number beyond belief": {"", attrs{in: "1e30", out: "NaN"}, trace.Usage{UnknownCalls: 1}},
	} {
		if c.attributes["gen_ai.operation.name"] == nil {
			c.attributes["gen_ai.operation.name"] = "chat"
		}
		if got := *resolveOne(c.scope, "x", c.attributes).Usage; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestProviders(t *testing.T) {
	for _, c := range []struct{ written, address, model, want string }{
		{"OpenAI", "", "", "openai"},
		{"anthropic.messages", "", "", "anthropic"},
		{"google.vertex.chat", "", "", "gcp.vertex_ai"},
		{"azure.ai.inference", "", "", "azure.ai.inference"},
		{"mistralai", "", "", "mistral_ai"},
		{"self-hosted", "", "gpt-oss", "self-hosted"},
		{"openai", "api.groq.com", "", "groq"},
		{"openai", "models.example.com", "", "openai"},
		{"strands-agents", "", "us.anthropic.claude-sonnet-4-5-v1:0", "aws.bedrock"},
		{"gcp.vertex.agent", "", "openai/gpt-4.1", "openai"},
		{"WSO2", "", "gpt-4o-mini", "openai"},
		{"unknown", "", "house-model", ""},
	} {
		span := resolveOne("", "x", attrs{
			"gen_ai.operation.name": "chat", "gen_ai.system": c.written, "server.address": c.address, "gen_ai.request.model": c.model,
		})
		if span.Call.Provider != c.want {
			t.Errorf("%+v: got %q", c, span.Call.Provider)
		}
	}
}

func TestCallDetails(t *testing.T) {
	chunk := trace.Event{Name: "First Token Stream Event", Time: epoch.Add(120 * time.Millisecond)}
	for name, c := range map[string]struct {
		attributes attrs
		events     []trace.Event
		want       trace.ModelCall
	}{
		"Ballerina writes everything as text": {
			attrs{"gen_ai.request.temperature": "0.7", "gen_ai.response.finish_reasons": `["STOP"]`, "gen_ai.response.model": "unknown"}, nil,
			trace.ModelCall{Temperature: new(0.7), FinishReasons: []string{"stop"}}},
		"OpenInference keeps the request in JSON": {
			attrs{"openinference.span.kind": "LLM", "llm.invocation_parameters": `{"model":"m","temperature":0}`, "llm.finish_reason": "tool_calls"},
			[]trace.Event{chunk},
			trace.ModelCall{RequestModel: "m", Temperature: new(0.0), FinishReasons: []string{"tool_call"}, TimeToFirstToken: new(120 * time.Millisecond)}},
		"seconds": {
			attrs{"gen_ai.response.time_to_first_chunk": 0.25, "gen_ai.response.finish_reasons": []any{"end_turn", "max_tokens"}}, nil,
			trace.ModelCall{FinishReasons: []string{"stop", "length"}, TimeToFirstToken: new(250 * time.Millisecond)}},
		"the same key in seconds, and a reason inside the reply": {
			attrs{"gen_ai.server.time_to_first_token": 0.058, "gen_ai.output.messages": `[{"role":"assistant","finish_reason":"tool-calls"}]`}, nil,
			trace.ModelCall{FinishReasons: []string{"tool_call"}, TimeToFirstToken: new(58 * time.Millisecond)}},
		"a moment": {
			attrs{"langfuse.observation.type": "generation", "langfuse.observation.completion_start_time": `"2026-03-02T09:00:00.300400Z"`}, nil,
			trace.ModelCall{TimeToFirstToken: new(300 * time.Millisecond)}},
		"milliseconds": {
			attrs{"gen_ai.system": "strands-agents", "gen_ai.server.time_to_first_token": int64(58), "gen_ai.response.finish_reason": "FinishReason.TOOL_CALLS"}, nil,
			trace.ModelCall{FinishReasons: []string{"tool_call"}, TimeToFirstToken: new(58 * time.Millisecond)}},
	} {
		c.attributes["gen_ai.operation.name"] = "chat"
		if got := resolveOne("", "x", c.attributes, c.events...).Call; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestFailuresBesidesTheStatus(t *testing.T) {
	thrown := trace.Event{Name: "exception", Attributes: attrs{"exception.type": "Boom"}}
	for _, c := range []struct {
		attributes attrs
		status     trace.Status
		errorType  string
	}{
		{attrs{"error.type": "TOOL_ERROR"}, trace.StatusError, "TOOL_ERROR"},
		{attrs{"span.type": "ai", "error": "true"}, trace.StatusError, "Boom"},
		{attrs{"gen_ai.tool.status": "error"}, trace.StatusError, "Boom"},
		{nil, trace.StatusUnset, ""}, // the exception was handled
	} {
		if span := resolveOne("", "x", c.attributes, thrown); span.Status != c.status || span.ErrorType != c.errorType {
			t.Errorf("%v: got %s %q, want %s %q", c.attributes, span.Status, span.ErrorType, c.status, c.errorType)
		}
	}
}

func TestAPauseIsNoFailure(t *testing.T) {
	for _, c := range []struct {
		message    string
		attributes attrs
		thrown     attrs
		want       trace.Status
	}{
		{"", attrs{"error.type": "pydantic_ai.exceptions.ApprovalRequired"}, nil, trace.StatusUnset},
		{"GraphInterrupt((Interrupt(value='Approve?'),))", nil, nil, trace.StatusUnset},
		{"", nil, attrs{"exception.type": "Exception", "exception.message": "GraphInterrupt(())"}, trace.StatusUnset},
		{"could not save the GraphInterrupt", nil, attrs{"exception.type": "IOError"}, trace.StatusError},
		{"", nil, attrs{"exception.type": "KeyboardInterrupt"}, trace.StatusError},
		{"", nil, attrs{"exception.type": "java.lang.InterruptedException"}, trace.StatusError},
	} {
		var facts trace.Facts
		record := trace.Record{Status: trace.StatusError, StatusMessage: c.message, Attributes: c.attributes}
		if dialect.Builtin.Read(&record, []trace.Event{{Name: "exception", Attributes: c.thrown}}, &facts); facts.Status != c.want {
			t.Errorf("%+v: got %s", c, facts.Status)
		}
	}
}

func TestKeysSpelledLikeInputTokens(t *testing.T) {
	for key, want := range map[string]bool{
		"acme.llm.prompt_tokens": true, "inputTokens": true, "llm.tokens.in": true, "usage.promptTokenCount": true, "x.token_count.input": true,
		"max_input_tokens": false, "acme.output_tokens": false, "auth.token": false, "input_cost_per_token": false, "cached_input_tokens": false,
	} {
		if dialect.SpelledLikeInputTokens(key) != want {
			t.Errorf("%s: want %t", key, want)
		}
	}
}

func TestHashIsAgentBuilders(t *testing.T) {
	if got, want := trace.Hash("abc"), "ba7816bf8f01cfea"; got != want { // the start of SHA-256's first test vector
		t.Errorf("got %s, want %s", got, want)
	}
}
