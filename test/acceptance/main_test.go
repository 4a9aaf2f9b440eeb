// Package acceptance checks the product as its users meet it: the binary, GraphQL over HTTP, a JWT,
// and real Elasticsearch and Redis.
package acceptance

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type object = map[string]any

const (
	day         = 24 * time.Hour
	usageFields = `usage { inputTokens outputTokens cacheReadTokens cacheWriteTokens reasoningTokens }`
)

var allTime = object{"from": "2000-01-01", "to": "2100-01-01"}

func between(from, to time.Time) object { return object{"from": from, "to": to} }

func usageJSON(usage trace.Usage) object {
	return object{
		"inputTokens": usage.Input, "outputTokens": usage.Output, "reasoningTokens": usage.Reasoning,
		"cacheReadTokens": usage.CacheRead, "cacheWriteTokens": usage.CacheWrite,
	}
}

func operation(t *testing.T, name string) string { return string(fixture.Read(t, "operations/"+name)) }

func hexHash(length int, text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:length]
}

// hashed is how Agent Builder hides an id.
func hashed(id string) string { return hexHash(16, id) }

func jsonText(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// orNull gives nil for the empty text.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// run builds a trace as Agent Builder writes it. Its first span is the root.
type run struct {
	store.Batch
	id    string
	start time.Time
}

func newRun(name string, start time.Time) *run { return &run{id: hexHash(32, name), start: start} }

// add returns the new span's id. Times are milliseconds from the run's start.
func (r *run) add(parent, kind, name string, from, to int, attributes ...trace.Attributes) string {
	operation := map[string]string{"CHAIN": "invoke_agent", "AGENT": "invoke_agent", "LLM": "chat", "TOOL": "execute_tool"}[kind]
	nameKey := map[string]string{"invoke_agent": "gen_ai.agent.id", "chat": "gen_ai.request.model", "execute_tool": "gen_ai.tool.name"}[operation]
	record := trace.Record{
		TraceID: r.id, SpanID: fmt.Sprintf("%016x", len(r.Records)+1), ParentID: parent, Name: operation + " " + name,
		OtelKind: "INTERNAL", Status: trace.StatusOK, Resource: trace.Attributes{"service.name": "kibana"},
		Start: r.start.Add(time.Duration(from) * time.Millisecond), End: r.start.Add(time.Duration(to) * time.Millisecond),
		Attributes: trace.Attributes{"elastic.inference.span.kind": kind, "gen_ai.operation.name": operation, nameKey: name},
	}
	for _, more := range attributes {
		maps.Copy(record.Attributes, more)
	}
	r.Records = append(r.Records, record)
	return record.SpanID
}

func tokens(input, output int64) trace.Attributes {
	return trace.Attributes{"gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": output}
}

// oneCall is a round of 1 s with one call of 800 and 100 tokens.
func oneCall(name string, start time.Time, onRoot trace.Attributes) *run {
	r := newRun(name, start)
	r.add(r.add("", "CHAIN", "support", 0, 1000, onRoot), "LLM", "small", 0, 900, tokens(800, 100))
	return r
}

func message(role string, parts ...any) object {
	return object{"role": role, "parts": append([]any{}, parts...)}
}

func textPart(text string) object { return object{"type": "text", "content": text} }
