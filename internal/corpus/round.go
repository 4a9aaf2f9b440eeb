package corpus

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"spangraph/internal/trace"
)

const (
	ms        = time.Millisecond
	inputKey  = "gen_ai.usage.input_tokens"
	outputKey = "gen_ai.usage.output_tokens"
)

var (
	models = []struct{ name, provider string }{
		{"gpt-4o-mini", "openai"}, {"gpt-4.1", "openai"}, {"claude-sonnet-4-5", "anthropic"},
		{"gemini-2.5-flash", "gcp.gemini"}, {"claude-haiku-4-5", "anthropic"}, {"house-model-7b", "self-hosted"},
	}
	agents     = strings.Fields("elastic-ai-agent support billing research triage sql-writer on-call onboarding")
	toolAreas  = strings.Fields("platform.core orders docs tickets alerts")
	toolVerbs  = strings.Fields("search get list update summarize check")
	vocabulary = strings.Fields("order refund index shard latency invoice alert kettle filter policy region budget report ticket")
	resource   = trace.Attributes{"service.name": "kibana"}
)

type simulation struct {
	options Options
	// What happens and what goes wrong in recording it are drawn apart, so that one never changes the other.
	fate, mishap *rand.Rand
	happened     int // spans so far, without copies and doubles

	records []trace.Record
	ledger  []Round

	round       Round // the one being played
	withContent bool
}

// The play methods take the time at which something starts and return that of its end.

func (s *simulation) playRound(talk conversation, first bool, start time.Time) time.Time {
	s.round = Round{TraceID: newID(s.fate) + newID(s.fate), Conversation: talk.id, User: talk.user, Agent: talk.agent}
	s.withContent = s.fate.Float64() < s.options.Content
	before := len(s.records)

	root := s.begin("", "invoke_agent "+talk.agent, "CHAIN", start)
	end := s.playAgent(root.SpanID, talk.agent, start.Add(5*ms), true)
	if first {
		titler := s.begin(root.SpanID, "generate_title", "CHAIN", start.Add(ms))
		titled := s.playCall(titler.SpanID, talk.agent, start.Add(2*ms))
		if s.finish(titler, titled); titled.After(end) {
			end = titled
		}
	}
	end = end.Add(4 * ms)
	nameAgent(root, talk.agent)
	root.Attributes["kibana.inference.root"] = true
	root.Attributes["elastic.conversation.title"] = talk.title
	if talk.user != "" {
		root.Attributes["user.hash"] = talk.user
	}
	s.round.Timing = s.finish(root, end)
	s.ledger = append(s.ledger, s.round)
	if s.goesWrong(0.01) {
		s.records = append(s.records, s.records[before:]...)
	}
	return end
}

func (s *simulation) playAgent(parent, agent string, start time.Time, mayDelegate bool) time.Time {
	span, callsBefore := s.begin(parent, "invoke_agent "+agent, "AGENT", start), len(s.round.Calls)
	end := s.playCall(span.SpanID, agent, start.Add(3*ms))
	for range oneOf(s.fate, 0, 1, 1, 2, 2, 3, 5) {
		end = s.playTool(span.SpanID, agent, end.Add(ms), mayDelegate)
		end = s.playCall(span.SpanID, agent, end.Add(ms))
	}
	end = end.Add(2 * ms)
	nameAgent(span, agent)
	if s.goesWrong(0.05) {
		var input, output int64
		for _, call := range s.round.Calls[callsBefore:] {
			input, output = input+call.Input, output+call.Output
		}
		span.Attributes[inputKey], span.Attributes[outputKey] = input, output
	}
	s.round.Runs = append(s.round.Runs, Run{s.finish(span, end), agent})
	return end
}

func (s *simulation) playTool(parent, agent string, start time.Time, mayDelegate bool) time.Time {
	index := s.skewed(len(toolAreas)*len(toolVerbs), 2.2)
	tool := toolAreas[index/len(toolVerbs)] + "." + toolVerbs[index%len(toolVerbs)]
	span := s.begin(parent, "execute_tool "+tool, "TOOL", start)
	span.Attributes["gen_ai.operation.name"] = "execute_tool"
	span.Attributes["gen_ai.tool.name"] = tool
	span.Attributes["gen_ai.tool.call.id"] = "call_" + span.SpanID[:8]

	end := start.Add(time.Duration(s.logNormal(5, 1) * float64(ms)))
	if work := s.fate.Float64(); work < 0.04 && mayDelegate {
		end = s.playAgent(span.SpanID, oneOf(s.fate, agents...), end, false)
	} else if work < 0.2 {
		end = s.playCall(span.SpanID, agent, end)
	}
	failed := s.fate.Float64() < 0.04
	if failed {
		span.Status, span.StatusMessage, span.Attributes["error.type"] = trace.StatusError, "tool_error", "tool_error"
	}
	s.round.Tools = append(s.round.Tools, ToolCall{s.finish(span, end), agent, tool, failed})
	return end
}

func (s *simulation) playCall(parent, agent string, start time.Time) time.Time {
	model := models[s.skewed(len(models), 2.2)]
	call := Call{Agent: agent, Model: model.name, Provider: model.provider, Input: int64(s.logNormal(7.5, 0.8)), Output: 1 + int64(s.logNormal(5, 0.9))}
	if s.fate.Float64() < 0.3 {
		call.CacheRead = call.Input * 6 / 10
	}
	end := start.Add(time.Duration(s.logNormal(7, 0.7) * float64(ms)))

	span := s.begin(parent, "chat "+call.Model, "LLM", start)
	span.OtelKind = "CLIENT"
	s.describeCall(span.Attributes, call)
	if s.goesWrong(0.02) || s.options.Doubled {
		wrapper := *span
		wrapper.SpanID = newID(s.mishap)
		span.ParentID = wrapper.SpanID
		s.finish(&wrapper, end)
	}
	call.Timing = s.finish(span, end)
	s.round.Calls = append(s.round.Calls, call)
	return end
}

func (s *simulation) describeCall(attributes trace.Attributes, call Call) {
	attributes["gen_ai.operation.name"] = "chat"
	attributes["gen_ai.request.model"], attributes["gen_ai.provider.name"] = call.Model, call.Provider
	attributes[inputKey], attributes[outputKey] = call.Input, call.Output
	if s.goesWrong(0.02) {
		attributes[inputKey], attributes[outputKey] = strconv.FormatInt(call.Input, 10), strconv.FormatInt(call.Output, 10)
	}
	if call.CacheRead > 0 {
		attributes["gen_ai.usage.cache_read.input_tokens"] = call.CacheRead
	}
	attributes["gen_ai.input.messages"] = "[]"
	if s.withContent {
		attributes["gen_ai.input.messages"], attributes["gen_ai.output.messages"] = s.message("user"), s.message("assistant")
	}
}

func (s *simulation) begin(parent, name, kind string, start time.Time) *trace.Record {
	s.happened++
	return &trace.Record{
		TraceID: s.round.TraceID, SpanID: newID(s.fate), ParentID: parent, Name: name, OtelKind: "INTERNAL",
		Start: start, Status: trace.StatusOK, Resource: resource, Scope: trace.Scope{Name: "inference"},
		Attributes: trace.Attributes{"elastic.inference.span.kind": kind, "gen_ai.conversation.id": s.round.Conversation},
	}
}

// finish sends a span when it ends, so children go before their parent.
func (s *simulation) finish(span *trace.Record, end time.Time) Timing {
	span.End = end
	s.records = append(s.records, *span)
	s.round.Spans++
	return Timing{span.Start, end.Sub(span.Start)}
}

func (s *simulation) goesWrong(share float64) bool {
	return s.options.Messy && s.mishap.Float64() < share
}

func (s *simulation) message(role string) string {
	return fmt.Sprintf(`[{"role":%q,"parts":[{"type":"text","content":%q}]}]`, role, s.words(oneOf(s.fate, 8, 40, 300)))
}

func (s *simulation) words(count int) string {
	words := make([]string, count)
	for i := range words {
		words[i] = oneOf(s.fate, vocabulary...)
	}
	return strings.Join(words, " ")
}

func nameAgent(span *trace.Record, agent string) {
	span.Attributes["gen_ai.operation.name"] = "invoke_agent"
	span.Attributes["gen_ai.agent.id"], span.Attributes["gen_ai.agent.name"] = agent, agent
}

func newID(r *rand.Rand) string { return fmt.Sprintf("%016x", r.Uint64()) }
