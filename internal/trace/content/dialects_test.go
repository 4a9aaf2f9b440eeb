package content_test

import (
	"testing"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// exchange is one model call, which every dialect below records in its own way.
const exchange = `instructions Be brief.
> system: 'Be brief.'
> user: 'Any kettles?'
> assistant: call(c1 stock {"item":"kettle"})
> tool: result(c1 {"units":4})
< assistant: 'Four.'`

const offer = "\n" + `offers stock|Units on hand|{"type":"object"}`

const otelHistory = `[{"role":"system","parts":[{"type":"text","content":"Be brief."}]},
	{"role":"user","parts":[{"type":"text","content":"Any kettles?"}]},
	{"role":"assistant","parts":[{"type":"tool_call","id":"c1","name":"stock","arguments":"{\"item\":\"kettle\"}"}]},
	{"role":"tool","parts":[{"type":"tool_call_response","id":"c1","response":"{\"units\":4}"}]}]`

const otelReply = `[{"role":"assistant","parts":[{"type":"text","content":"Four."}],"finish_reason":"stop"}]`

const details = "gen_ai.client.inference.operation.details"

func event(name string, attributes attrs) trace.Event {
	return trace.Event{Name: name, Time: epoch, Attributes: attributes}
}

func logged(name string, body any) trace.Event {
	return trace.Event{Name: name, Time: epoch, Body: body}
}

func scoped(scope, name string, attributes attrs) *trace.Span {
	sent := record("a", "", name, 0, 10, attributes)
	sent.Scope.Name = scope
	return resolve(sent).Root
}

type shapeCase struct {
	name string
	span *trace.Span
	want string
}

func checkShapes(t *testing.T, cases []shapeCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if got := describe(content.Of(c.span)); got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

func TestEveryDialectGivesOneShape(t *testing.T) {
	stockCall := object{"id": "c1", "type": "function", "function": object{"name": "stock", "arguments": `{"item":"kettle"}`}}
	checkShapes(t, []shapeCase{
		{"OTel text", span(model, attrs{
			"gen_ai.input.messages": otelHistory, "gen_ai.output.messages": otelReply,
			"gen_ai.tool.definitions": `[{"type":"function","name":"stock","description":"Units on hand","parameters":{"type":"object"}}]`,
		}), exchange + offer},
		{"OTel, one event for each key, one of them twice", span(model, nil,
			event(details, attrs{"gen_ai.input.messages": otelHistory}),
			event(details, attrs{"gen_ai.input.messages": otelHistory}),
			event(details, attrs{"gen_ai.output.messages": otelReply}),
		), exchange},
		{"OTel, on the span and in a log", span(model, attrs{"gen_ai.input.messages": otelHistory},
			event(details, attrs{"gen_ai.input.messages": otelHistory, "gen_ai.output.messages": otelReply}),
		), exchange},
		{"OTel, a log for each message", span(model, nil,
			logged("gen_ai.system.message", object{"content": "Be brief."}),
			logged("gen_ai.user.message", object{"content": "Any kettles?"}),
			logged("gen_ai.assistant.message", object{"tool_calls": []any{stockCall}}),
			logged("gen_ai.tool.message", object{"id": "c1", "content": `{"units":4}`}),
			logged("gen_ai.choice", object{"index": int64(0), "message": object{"content": "Four."}}),
		), exchange},
		{"the same from synthetic source", span(model, nil,
			trace.Event{Attributes: attrs{"event.name": "gen_ai.system.message"}, Body: object{"content": "Be brief."}},
			logged("gen_ai.user.message", `{"content":"Any kettles?"}`),
			logged("gen_ai.assistant.message", object{"tool_calls": stockCall}),
			logged("gen_ai.tool.message", object{"id": "c1", "content": `{"units":4}`}),
			logged("gen_ai.choice", object{"index": "0", "message.content": "Four."}),
		), exchange},
		{"Ballerina", span(model, attrs{
			"span.type": "ai",
			"gen_ai.input.messages": `[{"role":"system","content":"Be brief."},{"role":"user","content":"Any kettles?"},
				{"role":"assistant","content":null,"toolCalls":[{"name":"stock","arguments":{"item":"kettle"},"id":"c1"}]},
				{"role":"function","name":"stock","content":"{\"units\":4}","id":"c1"}]`,
			"gen_ai.output.messages": `{"role":"assistant","content":"Four."}`,
			"gen_ai.input.tools":     `[{"name":"stock","description":"Units on hand","parameters":{"type":"object"}}]`,
		}), exchange + offer},
		{"OpenInference, with gaps and two-digit indexes", span("x", attrs{
			"openinference.span.kind":           "LLM",
			"llm.input_messages.0.message.role": "system", "llm.input_messages.0.message.content": "Be brief.",
			"llm.input_messages.2.message.role":                                      "user",
			"llm.input_messages.2.message.contents.0.message_content.type":           "text",
			"llm.input_messages.2.message.contents.0.message_content.text":           "Any kettles?",
			"llm.input_messages.9.message.role":                                      "assistant",
			"llm.input_messages.9.message.contents.0.message_content.type":           "tool_use",
			"llm.input_messages.9.message.contents.0.tool_call.id":                   "c1",
			"llm.input_messages.9.message.contents.0.tool_call.function.name":        "stock",
			"llm.input_messages.9.message.contents.0.tool_call.function.arguments":   `{"item":"kettle"}`,
			"llm.input_messages.9.message.tool_calls.0.tool_call.id":                 "c1",
			"llm.input_messages.9.message.tool_calls.0.tool_call.function.name":      "stock",
			"llm.input_messages.9.message.tool_calls.0.tool_call.function.arguments": `{"item":"kettle"}`,
			"llm.input_messages.10.message.role":                                     "tool", "llm.input_messages.10.message.tool_call_id": "c1",
			"llm.input_messages.10.message.content": `{"units":4}`,
			"llm.output_messages.0.message.role":    "assistant", "llm.output_messages.0.message.content": "Four.",
			"llm.tools.0.tool.json_schema": `{"type":"function","function":{"name":"stock","description":"Units on hand","parameters":{"type":"object"}}}`,
		}), exchange + offer},
		{"OpenLLMetry, flattened", span(model, attrs{
			"gen_ai.prompt.0.role": "system", "gen_ai.prompt.0.content": "Be brief.",
			"gen_ai.prompt.1.role": "user", "gen_ai.prompt.1.content": `[{"type":"text","text":"Any kettles?"}]`,
			"gen_ai.prompt.2.role": "assistant", "gen_ai.prompt.2.tool_calls.0.id": "c1",
			"gen_ai.prompt.2.tool_calls.0.name": "stock", "gen_ai.prompt.2.tool_calls.0.arguments": `{"item":"kettle"}`,
			"gen_ai.prompt.3.role": "tool", "gen_ai.prompt.3.tool_call_id": "c1", "gen_ai.prompt.3.content": `{"units":4}`,
			"gen_ai.prompt.name": "greeting", "gen_ai.completion.0.content": "Four.", "gen_ai.completion.0.finish_reason": "stop",
			"llm.request.functions.0.name": "stock", "llm.request.functions.0.description": "Units on hand",
			"llm.request.functions.0.parameters": `{"type":"object"}`,
		}), exchange + offer},
		{"Vercel", span("x", attrs{
			"ai.operationId": "ai.generateText.doGenerate", "ai.response.text": "Four.", "ai.prompt.toolChoice": `{"type":"auto"}`,
			"ai.prompt.messages": `[{"role":"system","content":"Be brief."},{"role":"user","content":[{"type":"text","text":"Any kettles?"}]},
				{"role":"assistant","content":[{"type":"tool-call","toolCallId":"c1","toolName":"stock","input":{"item":"kettle"}}]},
				{"role":"tool","content":[{"type":"tool-result","toolCallId":"c1","output":{"type":"json","value":{"units":4}}}]}]`,
			"ai.prompt.tools": []any{`{"name":"stock","description":"Units on hand","inputSchema":{"type":"object"}}`},
		}), exchange + offer},
		{"Pydantic AI's events of 2025", scoped("pydantic-ai", model, attrs{"events": `[
			{"event.name":"gen_ai.system.message","role":"system","content":"Be brief."},
			{"event.name":"gen_ai.user.message","role":"user","content":"Any kettles?"},
			{"event.name":"gen_ai.assistant.message","tool_calls":[{"id":"c1","function":{"name":"stock","arguments":{"item":"kettle"}}}]},
			{"event.name":"gen_ai.tool.message","id":"c1","content":{"units":4}},
			{"event.name":"gen_ai.choice","index":0,"message":{"role":"assistant","content":"Four."}}]`}), exchange},
		{"Pydantic AI's run", scoped("pydantic-ai", agent, attrs{
			"pydantic_ai.all_messages": otelHistory[:len(otelHistory)-1] + "," + otelReply[1:], "final_result": "Four.",
		}), exchange},
		{"Strands", span(model, nil,
			event("gen_ai.system.message", attrs{"content": `[{"text":"Be brief."}]`}),
			event("gen_ai.user.message", attrs{"content": `[{"text":"Any kettles?"}]`, "event.name": "gen_ai.user.message"}),
			event("gen_ai.assistant.message", attrs{"content": `[{"toolUse":{"toolUseId":"c1","name":"stock","input":{"item":"kettle"}}}]`}),
			event("gen_ai.tool.message", attrs{"content": `[{"toolResult":{"toolUseId":"c1","content":[{"json":{"units":4}}]}}]`}),
			event("gen_ai.choice", attrs{"message": `[{"text":"Four."}]`, "finish_reason": "end_turn"}),
		), exchange},
	})
}

func TestShapesOfOneDialect(t *testing.T) {
	checkShapes(t, []shapeCase{
		{"structured values and other parts", span(model, attrs{
			"gen_ai.system_instructions": []any{object{"type": "text", "content": "One."}, object{"type": "text", "content": "Two."}},
			"gen_ai.input.messages": []any{
				object{"role": "human", "parts": []any{object{"type": "uri", "uri": "s3://a"}, object{"type": "compaction"}}},
				object{"role": "user", "parts": []any{object{"type": "tool_call_response", "id": "c", "result": 1.5}}},
			},
			"gen_ai.output.messages": []any{object{"role": "ai", "parts": []any{object{"type": "thinking", "content": "Hm"}}}},
		}), "instructions One.\nTwo.\n> user: other(uri) other(compaction)\n> tool: result(c 1.5)\n< assistant: thinks(Hm)"},
		{"the oldest strings", span(model, attrs{"gen_ai.prompt": "Hi"}, event("gen_ai.content.completion", attrs{"gen_ai.completion": "Ho"})),
			"> user: 'Hi'\n< assistant: 'Ho'"},
		{"one key in several events", span(model, nil,
			event(details, attrs{"gen_ai.input.messages": `[{"role":"user","content":"A"}]`}),
			event(details, attrs{"gen_ai.input.messages": `[{"role":"user","content":"B"}]`}),
		), "> user: 'A'\n> user: 'B'"},
		{"choices by index", span(model, nil,
			logged("gen_ai.choice", object{"index": int64(1), "message": object{"content": "B"}}),
			logged("gen_ai.choice", object{"index": int64(0), "message": object{"content": "A"}}),
		), "< assistant: 'A'\n< assistant: 'B'"},
		{"Ballerina's agent, whose user types JSON", span(agent, attrs{
			"span.type": "ai", "gen_ai.input.messages": `[1, 2]`, "gen_ai.output.messages": "3", "gen_ai.system_instructions": "Add.",
		}), "instructions Add.\n> user: '[1, 2]'\n< assistant: '3'"},
		{"Ballerina's typed result", span(model, attrs{
			"span.type": "ai", "gen_ai.input.messages": `{"role":"user","content":"Rate it"}`, "gen_ai.output.messages": `{"content":"ok","stars":4}`,
		}), "> user: 'Rate it'\n" + `< assistant: '{"content":"ok","stars":4}'`},
		{"OpenInference completions", span(model, attrs{"llm.prompts.0.prompt.text": "2+2=", "llm.choices.0.completion.text": "4"}),
			"> user: '2+2='\n< assistant: '4'"},
		{"a graph's state", span("x", attrs{
			"openinference.span.kind": "CHAIN", "llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "Old",
			"input.value":  `{"messages":[{"type":"human","data":{"content":"Old"}},{"lc":1,"type":"constructor","kwargs":{"type":"human","content":"New"}}]}`,
			"output.value": `{"messages":[{"type":"human","data":{"content":"New"}},{"type":"ai","data":{"content":"Yes"}}]}`,
		}), "> user: 'Old'\n> user: 'New'\n< assistant: 'Yes'"},
		{"Vercel's outer span", span("x", attrs{
			"ai.operationId": "ai.generateObject", "ai.prompt": `{"system":"Be brief.","prompt":"A colour"}`, "ai.response.object": `{"colour":"red"}`,
		}), "instructions Be brief.\n> user: 'A colour'\n" + `< assistant: '{"colour":"red"}'`},
		{"Google ADK's request", span(model, attrs{
			"gcp.vertex.agent.llm_request": `{"model":"g","config":{"system_instruction":"Be brief.",
				"tools":[{"function_declarations":[{"name":"stock","description":"Units on hand","parameters":{"type":"object"}}]}]},
				"contents":[{"role":"model","parts":[{"text":null,"function_call":{"name":"stock","args":{"n":1}}}]},
				{"role":"user","parts":[{"function_response":{"name":"stock","response":{"units":4}}}]}]}`,
			"gcp.vertex.agent.llm_response": `{"content":{"role":"model","parts":[{"text":"Hm","thought":true},{"text":"Four."},{"inline_data":{"data":"AA"}}]}}`,
		}), "instructions Be brief.\n" + `> assistant: call( stock {"n":1})` + "\n" + `> tool: result( {"units":4})` +
			"\n< assistant: thinks(Hm) 'Four.' other(inline_data)" + offer},
		{"tools by name alone", span(agent, attrs{"gen_ai.agent.tools": `["stock"]`}), "offers stock||null"},
		{"calls that Elasticsearch made columns of are not paired by guess", span(model, nil,
			logged("gen_ai.assistant.message", object{"tool_calls": object{
				"id": []any{"c1", "c2"}, "function": object{"name": "stock", "arguments": []any{`{"a":1}`, `{"a":2}`}},
			}}),
		), "> assistant: other(tool_calls)"},
		{"a message under dotted keys", span(model, attrs{
			"gen_ai.input.messages.role": "user", "gen_ai.input.messages.parts.type": "text", "gen_ai.input.messages.parts.content": "Hi",
		}), "> user: 'Hi'"},
	})
}

func TestToolSpansGiveOneShape(t *testing.T) {
	const arguments, result = `{"item":"kettle"}`, `{"price":34.90,"serial":12345678901234567890123}`
	const want = "arguments " + arguments + "\nresult " + result
	cases := []shapeCase{
		{"Strands", span(tool, nil,
			event("gen_ai.tool.message", attrs{"content": arguments, "id": "c1"}),
			event("gen_ai.choice", attrs{"message": `[{"text":` + asJSON(result) + `}]`}),
		), want},
		{"Strands, opted in", span(tool, nil,
			event(details, attrs{"gen_ai.input.messages": `[{"role":"tool","parts":[{"type":"tool_call","name":"stock","arguments":` + arguments + `}]}]`}),
			event(details, attrs{"gen_ai.output.messages": `[{"role":"tool","parts":[{"type":"tool_call_response","response":[{"json":` + result + `}]}]}]`}),
		), want},
		{"OpenLLMetry", span(tool, attrs{
			"traceloop.entity.input": `{"args":[],"kwargs":` + arguments + `}`, "traceloop.entity.output": asJSON(result),
		}), want},
		{"LangChain", span(tool, attrs{"input.value": arguments, "output.value": `{"type":"tool","data":{"content":` + asJSON(result) + `}}`}), want},
		{"structured", span(tool, attrs{"gen_ai.tool.call.arguments": object{"item": "kettle"}, "gen_ai.tool.call.result": result}), want},
		{"dotted", span(tool, attrs{"gen_ai.tool.call.arguments.item": "kettle", "gen_ai.tool.call.result": result}), want},
		{"empty values are values", span(tool, attrs{"gen_ai.tool.call.arguments": "{}", "gen_ai.tool.call.result": "[]"}), "arguments {}\nresult []"},
		{"text and numbers", span(tool, attrs{"input.value": "KET-BLUE", "output.value": "4"}), "arguments \"KET-BLUE\"\nresult 4"},
	}
	for _, keys := range [][2]string{
		{"gen_ai.tool.call.arguments", "gen_ai.tool.call.result"}, {"gen_ai.tool.arguments", "gen_ai.tool.output"},
		{"ai.toolCall.args", "ai.toolCall.result"}, {"tool_arguments", "tool_response"}, {"input.value", "output.value"},
		{"gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.tool_response"},
	} {
		cases = append(cases, shapeCase{keys[0], spanFrom("pydantic-ai", tool, attrs{keys[0]: arguments, keys[1]: result}), want})
	}
	checkShapes(t, cases)
}
