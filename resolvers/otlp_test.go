package resolvers_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/tracefile"
)

func TestAnExportedConversationImportsAsItWas(t *testing.T) {
	document := newClient(t, shopSpace()).get(shop(`conversation(conversationId: "chat-1") { export(format: OTLP_JSON) }`), nil, "space", "conversation", "export")
	encoded, _ := json.Marshal(document)
	c := newClient(t)
	if _, err := (tracefile.File{Content: bytes.NewReader(encoded), Space: "lab"}).Import(t.Context(), c.store); err != nil {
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

func TestAnEvalsetPastItsLimitIsRefused(t *testing.T) {
	// Each call borrows the MiB that the span around it holds, so a small trace stands for a large export.
	batch := store.Batch{Space: "shop"}
	borrowing := func(id, calls int, conversation string, lent attrs) {
		r := run{id, now.Add(-time.Hour)}
		batch.Records = append(batch.Records, r.span(1, 0, "chat large", 0, 1000, lent,
			attrs{"gen_ai.operation.name": "chat", "gen_ai.request.model": "large", "gen_ai.conversation.id": conversation}))
		for i := range calls {
			batch.Records = append(batch.Records, r.span(2+i, 1, "chat large", i, i+1, chat("large", 1, 1)))
		}
	}
	mebibyte := strings.Repeat("a", 1<<20)
	borrowing(1, 256, "over", attrs{"gen_ai.prompt": mebibyte})
	borrowing(2, 254, "together", attrs{"app.padding": mebibyte}) // weighed like a prompt, and cheap to export
	borrowing(3, 2, "together", attrs{"gen_ai.prompt": mebibyte})
	c := newClient(t, batch)

	export := func(id int, format string) string {
		return shop(`trace(traceId: "` + traceID(id) + `") { export(format: ` + format + `) }`)
	}
	c.refused(export(1, "EVALSET"), fault.LimitExceeded, "limit of 256 MiB")
	c.get(export(1, "OTLP_JSON"), nil)
	if calls := c.get(export(2, "EVALSET"), nil, "space", "trace", "export", "threads", 0, "traces", 0, "iterations"); len(calls.([]any)) != 254 {
		t.Errorf("just within the limit, %d calls were exported", len(calls.([]any)))
	}
	c.refused(shop(`conversation(conversationId: "together") { export(format: EVALSET) }`), fault.LimitExceeded, "limit of 256 MiB")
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
