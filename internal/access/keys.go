package access

import (
	"slices"
	"strings"

	"spangraph/auth"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// secrecy says what a value may hold. Zero is structure, which traces:read alone may see.
type secrecy uint8

const (
	holdsContent secrecy = 1 << iota
	holdsIdentity
	holdsEither = holdsContent | holdsIdentity
)

func (s secrecy) scopes() string {
	switch s {
	case holdsContent:
		return "the scope " + string(auth.ContentRead)
	case holdsIdentity:
		return "the scope " + string(auth.IdentityRead)
	default:
		return "the scopes " + string(auth.ContentRead) + " and " + string(auth.IdentityRead)
	}
}

// secrecyOf classifies an attribute key. Whatever is not known to be structure is secret.
func (p *Policy) secrecyOf(key string) secrecy {
	if held := knownSecrecy(key); held != 0 {
		return held
	}
	// Elasticsearch can index a value again under a longer name, such as user.id.keyword.
	for i, char := range key {
		if char == '.' && knownSecrecy(key[:i]) != 0 && !structuralKeys.MatchString(key) {
			return holdsEither
		}
	}
	if structuralKeys.MatchString(key) || p.opened.MatchString(key) && !aboveSecrets[key] {
		return 0
	}
	return holdsEither
}

func knownSecrecy(key string) secrecy {
	if blobKeys.MatchString(key) || content.IsMessageField(key) { // an application's own "message" could say anything
		return holdsEither
	}
	var held secrecy
	if content.IsKey(key) {
		held |= holdsContent
	}
	if identityKeys.MatchString(key) {
		held |= holdsIdentity
	}
	return held
}

// isMessageKey knows the short keys that are part of the message in a message event. Elsewhere the same
// keys could mean anything.
func isMessageKey(eventName, key string) bool {
	return strings.HasPrefix(eventName, "gen_ai.") &&
		(content.IsMessageField(key) || slices.Contains([]string{"role", "id", "index", "finish_reason"}, key))
}

// secrecyOfBody classifies the body of a log record. An application's own log lines could say anything.
func secrecyOfBody(eventName string) secrecy {
	if strings.HasPrefix(eventName, "gen_ai.") {
		return holdsContent
	}
	return holdsEither
}

// Blobs carry whatever the application passed, user ids and prompts included.
var blobKeys = anyOf("*.invocation_parameters", "*.invocation_parameters.*")

// aboveSecrets are keys such as "user", under which an object would hold what is known to be secret.
var aboveSecrets = func() map[string]bool {
	above := map[string]bool{}
	for _, key := range slices.Concat(identityNames, content.KeyNames()) {
		for i, char := range key {
			if char == '.' {
				above[key[:i]] = true
			}
		}
	}
	return above
}()

var identityKeys = anyOf(identityNames...)

var identityNames = slices.Concat(
	trace.UserIDKeys,
	[]string{trace.UserNameKey, "user.email", "user.full_name", "enduser.name", "enduser.email", "process.owner"},
	// These frameworks leave the last part of the key to the application.
	crossed(
		[]string{"ai.telemetry.metadata.", "ai.settings.context.", "traceloop.association.properties."},
		[]string{"user", "userId", "userName", "user_name", "username", "email", "userEmail", "user_email"},
	),
)

// structuralKeys say what ran, where, for how long and with how many tokens, never what was said or
// to whom. URLs, host names and command lines are left out: they often name a person or quote input.
var structuralKeys = anyOf(slices.Concat(
	trace.RequestModelKeys, trace.ResponseModelKeys, trace.ResponseIDKeys, trace.ProviderKeys,
	trace.ToolNameKeys, trace.AgentNameKeys, trace.ConversationKeys,
	[]string{
		"service.name", "service.namespace", "service.version", "service.instance.id",
		"deployment.environment", "deployment.environment.name",
		"telemetry.sdk.language", "telemetry.sdk.name", "telemetry.sdk.version",
		"telemetry.distro.name", "telemetry.distro.version",
		"cloud.provider", "cloud.platform", "cloud.region", "os.type", "process.runtime.name", "process.runtime.version",
		"data_stream.type", "data_stream.dataset", "data_stream.namespace",
		"server.address", "server.port", "http.request.method", "http.response.status_code", "http.route",
		"rpc.system", "rpc.service", "rpc.method", "db.system", "db.system.name", "db.operation.name",
		"error.type", "exception.type", "exception.escaped", "event.name",
		trace.UserHashKey, "span.type",
	},
	crossed([]string{"gen_ai."}, []string{
		"operation.name", "workflow.name", "data_source.id",
		"agent.id", "agent.version", "agent.call.id",
		"tool.type", "tool.status", "tool.call.id",
		"request.temperature", "request.top_p", "request.top_k", "request.max_tokens", "request.seed",
		"request.frequency_penalty", "request.presence_penalty", "request.choice.count", "request.stream",
		"response.finish_reasons", "response.time_to_first_chunk",
		"usage.*", "aggregated_usage.*", "output.type", "is_streaming", "embeddings.dimension.count",
		"client.operation.duration", "client.operation.time_to_first_chunk", "client.operation.time_per_output_chunk",
		"server.time_to_first_token", "execute_tool.duration", "event.start_time", "event.end_time",
		"evaluation.name", "evaluation.score.value", "evaluation.score.label",
	}),
	// Agent Builder
	[]string{"elastic.inference.span.kind", "kibana.inference.root", "elastic.workflow.id", "elastic.workflow.execution_id"},
	// OpenInference
	[]string{
		"openinference.span.kind", "graph.node.id", "tool.id", "input.mime_type", "output.mime_type",
		"llm.finish_reason", "llm.token_count.*", "llm.cost.*",
	},
	// OpenLLMetry
	[]string{
		"traceloop.span.kind", "traceloop.entity.name", "traceloop.workflow.name",
		"llm.request.type", "llm.is_streaming", "llm.usage.*",
	},
	// Vercel
	crossed([]string{"ai."}, []string{
		"operationId", "toolCall.id", "usage.*",
		"settings.temperature", "settings.maxOutputTokens", "settings.maxRetries",
		"response.finishReason", "response.timestamp",
		"response.msToFirstChunk", "response.msToFinish", "response.avgOutputTokensPerSecond", "stream.msToFirstChunk",
	}),
	// Pydantic AI and Google ADK
	[]string{
		"operation.cost", "agent_name", "model_name",
		"gcp.vertex.agent.invocation_id", "gcp.vertex.agent.event_id",
	},
)...)

func crossed(prefixes, suffixes []string) []string {
	var keys []string
	for _, prefix := range prefixes {
		for _, suffix := range suffixes {
			keys = append(keys, prefix+suffix)
		}
	}
	return keys
}
