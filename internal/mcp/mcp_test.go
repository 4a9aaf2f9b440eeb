package mcp

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// The tools are tested through the binary, in test/clients. These are the cases that it cannot bring about.

func TestFit(t *testing.T) {
	wide := object{}
	for i := range 10_000 {
		wide[fmt.Sprint("field", i)] = true
	}
	if text, err := (&answer{Data: wide}).fit(shortText); err == nil {
		t.Errorf("an object that cannot be cut gave %d bytes", len(text))
	}

	// Each of these characters takes six bytes in JSON.
	escaped := object{"a": strings.Repeat("\x01", 30_000), "list": []any{"x", "y"}, "endCursor": strings.Repeat("c", 300)}
	for _, length := range []int{shortText, maxAnswerBytes} {
		text, err := (&answer{Data: escaped}).fit(length)
		if err != nil || len(text) > maxAnswerBytes {
			t.Fatalf("%d bytes, %v", len(text), err)
		}
		for _, part := range []string{"[cut from 30000 characters]", `["x","y"]`, strings.Repeat("c", 300)} {
			if !strings.Contains(text, part) {
				t.Errorf("with texts of %d, %q is missing", length, part)
			}
		}
	}
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	var log bytes.Buffer
	handler := Handler(Config{
		Execute: func(context.Context, string, map[string]any) []byte { panic("secret") },
		Admit:   func(context.Context) error { return nil },
		Logger:  slog.New(slog.NewTextHandler(&log, nil)),
	})
	request := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"find_traces"}}`))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)

	reply := response.Body.String()
	if !strings.Contains(reply, "internal error") || !strings.Contains(log.String(), "panicked") || strings.Contains(reply+log.String(), "secret") {
		t.Errorf("reply: %s\nlog: %s", reply, &log)
	}
}
