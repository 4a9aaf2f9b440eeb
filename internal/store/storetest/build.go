package storetest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// The keys that the cases use most, spelled out here so that a slip in the product's own table shows.
const (
	keyOperation    = "gen_ai.operation.name"
	keyBuilderKind  = "elastic.inference.span.kind"
	keyInput        = "gen_ai.usage.input_tokens"
	keyOutput       = "gen_ai.usage.output_tokens"
	keyCacheRead    = "gen_ai.usage.cache_read.input_tokens"
	keyCacheWrite   = "gen_ai.usage.cache_write.input_tokens"
	keyReasoning    = "gen_ai.usage.reasoning.output_tokens"
	keyCost         = "gen_ai.usage.cost"
	keyModel        = "gen_ai.request.model"
	keyAnswerModel  = "gen_ai.response.model"
	keyResponseID   = "gen_ai.response.id"
	keyProvider     = "gen_ai.provider.name"
	keyConversation = "gen_ai.conversation.id"
	keyAgentID      = "gen_ai.agent.id"
	keyAgentName    = "gen_ai.agent.name"
	keyUserID       = "user.id"
	keyUserHash     = "user.hash"
	keyMessages     = "gen_ai.input.messages"
)

// node describes a span and those below it. Unless it is timed, a leaf lasts 100 ms, siblings follow
// each other 1 ms apart, and a parent covers its children with 1 ms to spare at each end.
type node struct {
	record   trace.Record
	logs     []trace.Event
	children []*node

	label            string
	timed            bool
	offset, duration time.Duration // from the trace's start
	unsent           bool
}

// step is an application's own span, of kind OTHER.
func step(name string, children ...*node) *node {
	return &node{children: children, record: trace.Record{
		Name: name, OtelKind: "INTERNAL", Status: trace.StatusOK, Attributes: trace.Attributes{},
		Resource: trace.Attributes{"service.name": "kibana"}, Scope: trace.Scope{Name: "inference"},
	}}
}

// round, agent, tool and chat are spans as Agent Builder writes them.
func round(agentID string, children ...*node) *node {
	return agent(agentID, children...).with(keyBuilderKind, "CHAIN")
}

func agent(id string, children ...*node) *node {
	return step("invoke_agent "+id, children...).
		with(keyBuilderKind, "AGENT", keyOperation, "invoke_agent", keyAgentID, id, keyAgentName, id)
}

func tool(name string, children ...*node) *node {
	return step("execute_tool "+name, children...).
		with(keyBuilderKind, "TOOL", keyOperation, "execute_tool", "gen_ai.tool.name", name)
}

func mcpCall(name string, children ...*node) *node {
	return step("tools/call "+name, children...).from("mcp").with("mcp.method.name", "tools/call")
}

func chat(input, output int, children ...*node) *node {
	return step("", children...).with(keyBuilderKind, "LLM", keyOperation, "chat", keyProvider, "openai").
		model("small").tokens(input, output)
}

// with sets attributes from pairs of key and value. A nil value removes the key.
func (n *node) with(pairs ...any) *node {
	for i := 0; i < len(pairs); i += 2 {
		key := pairs[i].(string)
		switch value := pairs[i+1].(type) {
		case nil:
			delete(n.record.Attributes, key)
		case int:
			n.record.Attributes[key] = int64(value)
		default:
			n.record.Attributes[key] = value
		}
	}
	return n
}

func (n *node) tokens(input, output int) *node { return n.with(keyInput, input, keyOutput, output) }

func (n *node) withoutTokens() *node { return n.with(keyInput, nil, keyOutput, nil) }

func (n *node) model(name string) *node {
	n.record.Name = "chat " + name
	return n.with(keyModel, name)
}

// from makes it a plain OpenTelemetry span of another instrumentor.
func (n *node) from(scope string) *node {
	n.record.Scope.Name = scope
	return n.with(keyBuilderKind, nil)
}

func (n *node) during(offset, duration time.Duration) *node {
	n.timed, n.offset, n.duration = true, offset, duration
	return n
}

func (n *node) status(status trace.Status) *node {
	n.record.Status = status
	return n
}

func (n *node) failed(errorType string) *node {
	return n.status(trace.StatusError).with("error.type", errorType)
}

// lost leaves the span out of the batch, and keeps its children.
func (n *node) lost() *node {
	n.unsent = true
	return n
}

// as names the span in expectations, and its trace too if it is the root.
func (n *node) as(label string) *node {
	n.label = label
	return n
}

// resource sets a resource attribute here and below.
func (n *node) resource(key string, value any) *node {
	n.record.Resource[key] = value
	for _, child := range n.children {
		child.resource(key, value)
	}
	return n
}

// build gives a new trace its ids and times, which it also leaves in the nodes. Children come before
// their parent, as exporters send them.
func (s *suite) build(start time.Time, root *node) store.Batch {
	s.tracesMade++
	return s.buildAs(digest(32, s.tracesMade), start, root)
}

func (s *suite) buildAs(traceID string, start time.Time, root *node) store.Batch {
	var batch store.Batch
	spans := 0
	var place func(n *node, parentID string, at time.Time) time.Time
	place = func(n *node, parentID string, at time.Time) time.Time {
		spans++
		record := &n.record
		record.TraceID, record.SpanID, record.ParentID = traceID, digest(16, traceID, spans), parentID
		if n.timed {
			at = start.Add(n.offset)
		}
		record.Start, record.End = at, at.Add(100*time.Millisecond)
		for _, child := range n.children {
			at = place(child, record.SpanID, at.Add(time.Millisecond))
			record.End = at.Add(time.Millisecond)
		}
		if n.timed {
			record.End = record.Start.Add(n.duration)
		}
		if n.label != "" {
			s.labels[traceID+record.SpanID] = n.label
		}
		if !n.unsent {
			batch.Records = append(batch.Records, *record)
		}
		for _, event := range n.logs {
			event.Time = record.End
			batch.Logs = append(batch.Logs, trace.Log{TraceID: traceID, SpanID: record.SpanID, Event: event})
		}
		return record.End
	}
	place(root, "", start)
	s.labels[traceID] = root.label
	return batch
}

// only gives a batch of these spans of a built trace.
func only(nodes ...*node) store.Batch {
	var batch store.Batch
	for _, n := range nodes {
		batch.Records = append(batch.Records, n.record)
	}
	return batch
}

// copyOf gives a built span to change and send again.
func copyOf(n *node) *node {
	copied := &node{record: n.record}
	copied.record.Attributes = maps.Clone(n.record.Attributes)
	return copied
}

// digest makes ids that are the same in every run and, like real ones, in no order.
func digest(length int, parts ...any) string {
	sum := sha256.Sum256(fmt.Append(nil, parts...))
	return hex.EncodeToString(sum[:])[:length]
}

// userKey is the key of the user with this id.
func userKey(id string) string { return digest(16, id) }

func usage(input, output int64) trace.Usage { return trace.Usage{Input: input, Output: output} }
