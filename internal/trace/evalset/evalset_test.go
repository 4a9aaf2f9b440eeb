package evalset_test

import (
	"cmp"
	"encoding/json"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content/contenttest"
	"spangraph/internal/trace/dialect"
	"spangraph/internal/trace/evalset"
)

type object = map[string]any

var now = time.Date(2026, 10, 6, 12, 0, 0, 0, time.FixedZone("", 3600))

func plain(t *testing.T, value any) (decoded object) {
	t.Helper()
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func span(id, parent, name string, from, to int, attributes trace.Attributes) trace.Record {
	at := func(second int) time.Time { return time.Date(2026, 10, 5, 9, 0, second, 0, time.UTC) }
	return trace.Record{TraceID: "0123456789ab", SpanID: id, ParentID: parent, Name: name, Start: at(from), End: at(to), Attributes: attributes}
}

func checkJSON(t *testing.T, got any, want string) {
	t.Helper()
	if !reflect.DeepEqual(plain(t, got), plain(t, json.RawMessage(want))) {
		text, _ := json.Marshal(got)
		t.Errorf("got %s\nwant %s", text, want)
	}
}

func TestATurnWithOneTool(t *testing.T) {
	const (
		question = `{"role":"user","parts":[{"type":"text","content":"Price of tea?"}]}`
		request  = `{"role":"assistant","parts":[{"type":"tool_call","id":"c1","name":"price","arguments":"{\"item\":\"tea\"}"}]}`
		response = `{"role":"user","parts":[{"type":"tool_call_response","id":"c1","response":{"eur":3}}]}`
	)
	resolved := trace.Rules{Dialects: dialect.Builtin}.Resolve("default", []trace.Record{
		span("r", "", "invoke_agent shop", 0, 9, nil),
		span("a", "r", "generate_content m", 1, 2, trace.Attributes{
			"gen_ai.system_instructions": "Be brief.", "gen_ai.input.messages": "[" + question + "]", "gen_ai.output.messages": "[" + request + "]",
			"gen_ai.tool.definitions": `[{"type":"function","name":"price","parameters":{"type":"object"}}]`,
		}),
		span("t", "r", "execute_tool price", 3, 6, trace.Attributes{"input.value": "tea"}),
		span("inner", "t", "generate_content m", 4, 5, trace.Attributes{"gen_ai.prompt": "Look it up"}),
		span("b", "r", "generate_content m", 7, 8, trace.Attributes{
			"gen_ai.input.messages": "[" + question + "," + request + "," + response + "]", "gen_ai.completion": "Three euros.",
		}),
	}, nil)
	set := evalset.OfTrace(resolved, now)
	if len(set.ID) != 36 || set.ID != evalset.OfTrace(resolved, now).ID || set.ID == evalset.OfTrace(resolved, now.Add(time.Second)).ID {
		t.Errorf("the id %q does not follow from the trace and the time", set.ID)
	}
	const (
		asked   = `{"role":"user","content":"Price of tea?"}`
		called  = `{"role":"assistant","content":null,"toolCalls":[{"id":"c1","name":"price","arguments":{"item":"tea"}}]}`
		replied = `{"role":"assistant","content":"Three euros."}`
	)
	checkJSON(t, set.Threads[0], `{"id":"thread-01234567","description":"","created_on":"2026-10-06T11:00:00.000Z","traces":[{
		"id":"0123456789ab","startTime":"2026-10-05T09:00:00.000Z","endTime":"2026-10-05T09:00:09.000Z",
		"userMessage":`+asked+`,"output":`+replied+`,
		"tools":[{"name":"price","description":"","parametersSchema":{"type":"object"}}],
		"toolCalls":[{"name":"price","arguments":{"item":"tea"}}],
		"iterations":[
			{"startTime":"2026-10-05T09:00:01.000Z","endTime":"2026-10-05T09:00:02.000Z","output":`+called+`,
			 "history":[{"role":"system","content":"Be brief."},`+asked+`,`+called+`]},
			{"startTime":"2026-10-05T09:00:07.000Z","endTime":"2026-10-05T09:00:08.000Z","output":`+replied+`,
			 "history":[`+asked+`,`+called+`,{"role":"function","name":"price","id":"c1","content":"{\"eur\":3}"}]}]}]}`)
}

func TestAFailedTurnWithoutContent(t *testing.T) {
	call := span("r", "", "generate_content m", 0, 1, nil)
	call.Status, call.StatusMessage = trace.StatusError, "overloaded"
	const times = `"startTime":"2026-10-05T09:00:00.000Z","endTime":"2026-10-05T09:00:01.000Z"`
	checkJSON(t, evalset.OfTrace(trace.Rules{Dialects: dialect.Builtin}.Resolve("default", []trace.Record{call}, nil), now).Threads[0].Traces[0],
		`{"id":"0123456789ab",`+times+`,"userMessage":{"role":"user","content":"[not recorded]"},"tools":[],"output":"overloaded",
		"iterations":[{`+times+`,"history":[],"output":"overloaded"}]}`)
}

// checkClosed takes the keys that an object may have, with "?" after those that it may lack.
func checkClosed(t *testing.T, value any, keys string) object {
	t.Helper()
	fields, allowed := value.(object), strings.Fields(keys)
	for key := range fields {
		if !slices.Contains(allowed, key) && !slices.Contains(allowed, key+"?") {
			t.Errorf("%v must not have %q", fields, key)
		}
	}
	for _, key := range allowed {
		if !strings.HasSuffix(key, "?") && fields[key] == nil {
			t.Errorf("%v lacks %q", fields, key)
		}
	}
	return fields
}

func checkMessage(t *testing.T, value any) {
	t.Helper()
	message := checkClosed(t, value, map[any]string{
		"system": "role content name?", "user": "role content name?",
		"assistant": "role content? toolCalls? name?", "function": "role name content? id?",
	}[value.(object)["role"]])
	calls, _ := message["toolCalls"].([]any)
	for _, call := range calls {
		checkClosed(t, call, "name arguments id?")
	}
}

func TestToolsThatOnlyTheAgentAndTheirUsesDefine(t *testing.T) {
	const name = "recorded/strands"
	resolved := contenttest.Load(t, name).Resolve(trace.Rules{Dialects: dialect.Builtin}, contenttest.Turns(t, name)[0].TraceID)
	checkJSON(t, object{"tools": evalset.OfTrace(resolved, now).Threads[0].Traces[0].Tools}, `{"tools":[
		{"name":"lookup_order","description":"Look up the status of an order.","parametersSchema":{
			"type":"object","required":["order_id"],"properties":{"order_id":{"type":"string","description":"Parameter order_id"}}}},
		{"name":"check_stock","description":""},
		{"name":"ask_pricing","description":""}]}`)
}

// incomplete says what an emitter leaves out. Without tools, a sub-agent's calls cannot be told from its caller's.
var incomplete = map[string]string{
	"claude-agent-sdk": "the calls' messages", "spring-ai": "the calls' messages",
	"mastra": "earlier tools' names", "openinference-smolagents": "earlier tools' names",
	"litellm": "tools", "litellm-request-span": "tools", "logfire": "tools", "openlit": "tools",
}

func TestEveryRecordedConversation(t *testing.T) {
	for _, name := range contenttest.Names(t) {
		t.Run(name, func(t *testing.T) {
			sent, turns := contenttest.Load(t, name), contenttest.Turns(t, name)
			newestFirst := []*trace.Trace{sent.Resolve(trace.Rules{Dialects: dialect.Builtin}, turns[1].TraceID), sent.Resolve(trace.Rules{Dialects: dialect.Builtin}, turns[0].TraceID)}
			thread := evalset.OfConversation("conv-1", newestFirst, now).Threads[0]
			lacks := incomplete[path.Base(name)]
			for i, want := range turns {
				want.Input, want.Output = cmp.Or(want.Input, evalset.NotRecorded), cmp.Or(want.Output, evalset.NotRecorded)
				got := thread.Traces[i]
				// In every recording the first turn takes two calls of the main agent, and the second three.
				if got.ID != want.TraceID || *got.UserMessage.Content != want.Input || len(got.Iterations) != 2+i && lacks != "tools" ||
					*got.Output.(evalset.Message).Content != want.Output {
					t.Errorf("turn %d is %v", i, plain(t, got))
				}
				if lacks == "tools" {
					continue
				}
				turn := checkClosed(t, plain(t, got), "id userMessage iterations output tools toolCalls startTime endTime")
				if text, _ := json.Marshal(turn); strings.Contains(string(text), evalset.NotRecorded) && lacks == "" {
					t.Errorf("something is missing from %s", text)
				}
				checkMessage(t, turn["userMessage"])
				checkMessage(t, turn["output"])
				for _, tool := range turn["tools"].([]any) {
					checkClosed(t, tool, "name description parametersSchema?")
				}
				for _, call := range turn["toolCalls"].([]any) {
					checkClosed(t, call, "name arguments")
				}
				for _, item := range turn["iterations"].([]any) {
					iteration := checkClosed(t, item, "history output startTime endTime")
					for _, message := range append(iteration["history"].([]any), iteration["output"]) {
						checkMessage(t, message)
					}
				}
			}
		})
	}
}
