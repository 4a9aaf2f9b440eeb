package resolvers_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"spangraph/internal/otlp"
)

func TestAnExportedConversationImportsAsItWas(t *testing.T) {
	document := newClient(t, shopSpace()).get(shop(`conversation(conversationId: "chat-1") { export(format: OTLP_JSON) }`), nil, "space", "conversation", "export")
	encoded, _ := json.Marshal(document)
	c := newClient(t)
	if _, err := (otlp.File{Content: bytes.NewReader(encoded), Space: "lab"}).Import(t.Context(), c.store); err != nil {
		t.Fatal(err)
	}
	c.expect(lab(`conversation(conversationId: "chat-1") { title usage { totalTokens } traces { nodes { spanCount output } } }`),
		`Cups 1815  2 null  7 Four, at the Café  5 null`)
}

func TestExports(t *testing.T) {
	got := newClient(t, shopSpace()).get(short.Replace(traceA(`otlp: export(format: OTLP_JSON) evalset: export(format: EVALSET)
		conversation { export(format: EVALSET) }`)), nil, "space", "trace")
	for i, test := range [][2]any{
		{len(dig(got, "otlp", "resourceSpans", 0, "scopeSpans", 0, "spans").([]any)), 7},
		{dig(got, "evalset", "threads", 0, "traces", 0, "userMessage", "content"), "Any kettles?"},
		{dig(got, "conversation", "export", "threads", 0, "traces", 2, "id"), traceID(0xb)},
	} {
		if test[0] != test[1] {
			t.Errorf("check %d: got %v, want %v", i, test[0], test[1])
		}
	}
}

func TestFindingsAndWarningsAreInWords(t *testing.T) {
	c := newClient(t, shopSpace())
	if message := c.get(short.Replace(traceA(`findings { message }`)), nil, "space", "trace", "findings", 0, "message"); !strings.Contains(message.(string), "chat large") {
		t.Errorf("the slowest step is not named in %q", message)
	}
	warning := c.get(short.Replace(shop(`trace(traceId: "#e") { warnings { code message } }`)), nil, "space", "trace", "warnings", 0).(vars)
	if warning["code"] != "MISSING_PARENT" || !strings.Contains(warning["message"].(string), "parent") {
		t.Errorf("got %v", warning)
	}
}
