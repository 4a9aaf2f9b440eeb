package access

import (
	"testing"

	"spangraph/auth"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

func TestSecrecyOfKeys(t *testing.T) {
	closed, open := NewPolicy(dialect.Builtin, nil, nil), NewPolicy(dialect.Builtin, []string{"*"}, nil)
	for _, test := range []struct {
		keys                  []string
		byDefault, whenOpened secrecy
	}{
		{[]string{"gen_ai.request.model", "gen_ai.usage.input_tokens", "user.hash", "session.id", "service.name", "error.type", "gen_ai.prompt.name", "gen_ai.prompt.version", "mcp.method.name"}, 0, 0},
		{[]string{"app.variant", "url.full", "host.name", "gen_ai.request.model.x", "x.gen_ai.usage.y", ""}, holdsEither, 0},
		{[]string{
			"gen_ai.input.messages", "llm.input_messages.12.message.content", "input.value", "exception.message",
			"elastic.conversation.title", "gen_ai.tool.description", "gen_ai.tool.call.arguments.city",
		}, holdsContent, holdsContent},
		{[]string{
			"user.id", "user.name", "user.email", "enduser.id", "ai.telemetry.metadata.userId", "ai.settings.context.email",
			"traceloop.association.properties.user_id",
		}, holdsIdentity, holdsIdentity},
		{[]string{"llm.invocation_parameters", "llm.invocation_parameters.user", "user.id.keyword"}, holdsEither, holdsEither},
		{[]string{"embedding.invocation_parameters", "message", "message.from", "content.author"}, holdsEither, holdsEither},
		{[]string{"user", "error", "metadata", "input", "ai.telemetry.metadata", "gen_ai.input"}, holdsEither, holdsEither},
	} {
		for _, key := range test.keys {
			if got := closed.secrecyOf(key); got != test.byDefault {
				t.Errorf("%q by default: got %d, want %d", key, got, test.byDefault)
			}
			if got := open.secrecyOf(key); got != test.whenOpened {
				t.Errorf("%q under --open-attribute '*': got %d, want %d", key, got, test.whenOpened)
			}
		}
	}
}

func TestOnlyTheStarHasAMeaningInPatterns(t *testing.T) {
	policy := NewPolicy(dialect.Builtin, []string{"app.*", "case(1)|x"}, nil)
	for key, want := range map[string]bool{
		"app.variant": true, "app.a.b": true, "case(1)|x": true,
		"app": false, "appXvariant": false, "my.app.variant": false, "case1": false, "x": false,
	} {
		if got := policy.secrecyOf(key) == 0; got != want {
			t.Errorf("%q is open: %t, want %t", key, got, want)
		}
	}
}

func TestShortKeysAreContentOnlyInAMessageEvent(t *testing.T) {
	fields := trace.Attributes{"message": "said", "content.0.text": "said", "role": "user"}
	reader := NewPolicy(dialect.Builtin, nil, nil).Bind(nil, auth.Grant{Scopes: []auth.Scope{auth.TracesRead, auth.ContentRead}})
	shown := newRedactor(reader).events([]trace.Event{{Name: "gen_ai.choice", Attributes: fields}, {Name: "login", Attributes: fields}}, reader.policy.secrecyOf)
	if len(shown[0].Attributes) != 3 || len(shown[1].Attributes) != 0 {
		t.Errorf("got %v", shown)
	}
}
