package content

import (
	"maps"
	"slices"
	"strings"

	"spangraph/internal/trace"
)

// use says what a key's value is read as.
type use uint8

const (
	useInput use = iota
	useOutput
	useArguments
	useResult
	useInstructions
	useEventField // a field of an event that carries one message
	useDefinitions
	useDescription
	useNone // content that only has to be withheld
)

// form says how a key's value is laid out.
type form uint8

const (
	formMessages form = iota // JSON; anything else is shown raw
	formText                 // JSON, or the text of one message
	formAnything             // whatever a function took or returned; on a tool span, its arguments or result
	formData                 // never messages, such as a query or documents
	formSpecial              // read by name where its dialect needs more
)

// spread says whether a value can be spread over longer keys, such as `key.0.role`.
type spread uint8

const (
	whole   spread = iota
	dotted         // by Elasticsearch, when it meets an object under a key that it knows as text
	indexed        // by the emitter, with numbers for the places in a list
)

type key struct {
	name   string
	use    use
	form   form
	spread spread
}

// Keys that are read by name.
const (
	instructionsKey       = "gen_ai.system_instructions"
	flatInputKey          = "llm.input_messages"
	flatOutputKey         = "llm.output_messages"
	anyInputKey           = "input.value"
	anyOutputKey          = "output.value"
	vercelTextKey         = "ai.response.text"
	vercelObjectKey       = "ai.response.object"
	vercelReasoningKey    = "ai.response.reasoning"
	vercelToolCallsKey    = "ai.response.toolCalls"
	pydanticHistoryKey    = "pydantic_ai.all_messages"
	pydanticResultKey     = "final_result"
	pydanticEventsKey     = "events"
	pydanticAllEventsKey  = "all_messages_events"
	eventContentField     = "content"
	eventMessageField     = "message"
	eventToolCallsField   = "tool_calls"
	eventToolResultsField = "tool.result"

	adkPrefix = "gcp.vertex.agent."
)

// keys lists every key that holds content. Among the keys of one use, the first with a value wins.
var keys = []key{
	{"gen_ai.input.messages", useInput, formMessages, dotted},
	{"ai.prompt.messages", useInput, formMessages, dotted},
	{flatInputKey, useInput, formMessages, indexed},
	{"llm.prompts", useInput, formText, indexed},
	{"gen_ai.prompt", useInput, formText, indexed},
	{adkPrefix + "llm_request", useInput, formMessages, dotted},
	{"ai.prompt", useInput, formMessages, whole},
	{"gen_ai.input.content", useInput, formData, dotted},
	{"gen_ai.knowledge_base.retrieve.input.query", useInput, formData, whole},
	{"gen_ai.retrieval.query.text", useInput, formData, whole},
	{"ai.value", useInput, formData, whole},
	{"ai.values", useInput, formData, whole},
	{anyInputKey, useInput, formAnything, dotted},
	{"traceloop.entity.input", useInput, formAnything, dotted},
	{pydanticHistoryKey, useInput, formSpecial, dotted},
	{pydanticEventsKey, useInput, formSpecial, whole},
	{pydanticAllEventsKey, useInput, formSpecial, whole},

	{"gen_ai.output.messages", useOutput, formMessages, dotted},
	{flatOutputKey, useOutput, formMessages, indexed},
	{"llm.choices", useOutput, formText, indexed},
	{"gen_ai.completion", useOutput, formText, indexed},
	{adkPrefix + "llm_response", useOutput, formMessages, dotted},
	{"gen_ai.knowledge_base.retrieve.output", useOutput, formData, dotted},
	{"gen_ai.retrieval.documents", useOutput, formData, dotted},
	{"retrieval.documents", useOutput, formData, indexed},
	{anyOutputKey, useOutput, formAnything, dotted},
	{"traceloop.entity.output", useOutput, formAnything, dotted},
	{vercelTextKey, useOutput, formSpecial, whole},
	{vercelObjectKey, useOutput, formSpecial, dotted},
	{vercelReasoningKey, useOutput, formSpecial, whole},
	{vercelToolCallsKey, useOutput, formSpecial, dotted},
	{pydanticResultKey, useOutput, formSpecial, dotted},

	{"gen_ai.tool.call.arguments", useArguments, formData, dotted},
	{"gen_ai.tool.arguments", useArguments, formData, dotted},
	{"ai.toolCall.args", useArguments, formData, dotted},
	{"tool_arguments", useArguments, formData, dotted},
	{adkPrefix + "tool_call_args", useArguments, formData, dotted},

	{"gen_ai.tool.call.result", useResult, formData, dotted},
	{"gen_ai.tool.output", useResult, formData, dotted},
	{"ai.toolCall.result", useResult, formData, dotted},
	{"tool_response", useResult, formData, dotted},
	{adkPrefix + "tool_response", useResult, formData, dotted},

	{instructionsKey, useInstructions, formText, dotted},

	{eventContentField, useEventField, formSpecial, indexed},
	{eventMessageField, useEventField, formSpecial, indexed},
	{eventToolCallsField, useEventField, formSpecial, indexed},
	{eventToolResultsField, useEventField, formSpecial, whole},

	{"gen_ai.tool.definitions", useDefinitions, formData, dotted},
	{"gen_ai.input.tools", useDefinitions, formData, dotted},
	{"llm.tools", useDefinitions, formData, indexed},
	{"llm.request.functions", useDefinitions, formData, indexed},
	{"ai.prompt.tools", useDefinitions, formData, dotted},
	{"gen_ai.agent.tools", useDefinitions, formData, dotted},

	{"gen_ai.tool.description", useDescription, formData, whole},
	{"tool.description", useDescription, formData, whole},
}

// unreadKeys hold content that no parser reads, as do the keys below them.
var unreadKeys = []string{
	trace.TitleKey,
	"exception.message", "exception.stacktrace", "error.message", "error.stack", "error.stack_trace", "otel.status_description",
	"gen_ai.agent.description", "gen_ai.evaluation.explanation", "gen_ai.tool.json_schema", "gen_ai.prompt.variable",
	"gen_ai.knowledge_base.retrieve.input.filter", "gen_ai.knowledge_base.ingest.input",
	"tool.parameters", "tool.json_schema", "llm.function_call", "llm.prompt_template", "llm.invocation_parameters",
	"embedding.embeddings", "reranker.query", "reranker.input_documents", "reranker.output_documents",
	"ai.embedding", "ai.embeddings", "ai.documents", "ai.schema",
	"model_request_parameters", "system_prompt", adkPrefix + "data",
}

var keyByName, longestKey = func() (map[string]*key, int) {
	byName, longest := map[string]*key{}, 0
	for i := range keys {
		byName[keys[i].name] = &keys[i]
	}
	for _, name := range unreadKeys {
		byName[name] = &key{name: name, use: useNone, spread: dotted}
	}
	for name := range byName {
		longest = max(longest, len(name))
	}
	return byName, longest
}()

// lookup finds the key that an attribute's name is or lies below, and the path from there.
func lookup(name string) (found *key, path string) {
	if exact := keyByName[name]; exact != nil {
		return exact, ""
	}
	head := name[:min(len(name), longestKey+1)]
	for dot := strings.LastIndexByte(head, '.'); dot > 0; dot = strings.LastIndexByte(head[:dot], '.') {
		above := keyByName[name[:dot]]
		if above == nil || above.spread == whole {
			continue
		}
		path = name[dot+1:]
		// gen_ai.prompt.name and its like are labels, not messages.
		if path == "" || above.form == formText && above.spread == indexed && !isIndex(path[:1]) {
			break
		}
		return above, path
	}
	return nil, ""
}

// IsKey reports whether an attribute of a span or an event is known to hold content.
func IsKey(name string) bool {
	found, _ := lookup(name)
	return found != nil
}

// IsMessageField reports whether a key is one of those, such as "message", that are known to hold
// content only in MessageEvents.
func IsMessageField(name string) bool {
	found, _ := lookup(name)
	return found != nil && found.use == useEventField
}

// KeyNames lists the keys of IsKey, without those below them.
func KeyNames() []string { return slices.Collect(maps.Keys(keyByName)) }

// IsSearchedKey reports whether SearchText reads this attribute of a span or an event. It also
// reads the bodies of MessageEvents.
func IsSearchedKey(name string) bool {
	found, _ := lookup(name)
	return found != nil && found.use <= useEventField
}
