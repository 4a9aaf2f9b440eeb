package stream

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"spangraph/internal/trace"
)

func sourceOf(t *testing.T, text string) (source map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&source); err != nil {
		t.Fatal(err)
	}
	return source
}

// These have the form that Elasticsearch 9.5.3 gives in the index mode logsdb_columnar.
func TestTheFlatSourceOfAColumnarIndex(t *testing.T) {
	at := time.UnixMilli(1790000000123).UTC()
	span := sourceOf(t, `{"@timestamp":"2026-09-21T14:13:20.123Z","attributes.error":"e","attributes.error.type":"t","attributes.gen_ai.usage.input_tokens":5,
		"data_stream.namespace":"shop","duration":7,"kind":"Client","links.attributes.k":1,"links.span_id":["a","y"],"links.trace_id":["z","b"],"name":"chat",
		"resource.attributes.service.name":"k","scope.attributes.a.b":1,"scope.name":"s","scope.version":"1","span_id":"2","status.code":"Error",
		"status.message":"bad","trace_id":"9"}`)
	want := trace.Record{
		TraceID: "9", SpanID: "2", Name: "chat", OtelKind: "CLIENT", Start: at, End: at.Add(7), Status: trace.StatusError, StatusMessage: "bad",
		Attributes: trace.Attributes{"error": "e", "error.type": "t", "gen_ai.usage.input_tokens": int64(5)}, Resource: trace.Attributes{"service.name": "k"},
		Scope: trace.Scope{Name: "s", Version: "1", Attributes: trace.Attributes{"a.b": int64(1)}},
		Links: []trace.Link{{TraceID: "z", SpanID: "a"}, {TraceID: "b", SpanID: "y"}},
	}
	if got := RecordAt(span, at); !reflect.DeepEqual(got, want) || NamespaceOf(span) != "shop" {
		t.Errorf("in %q\n   got %+v\n  want %+v", NamespaceOf(span), got, want)
	}

	log := LogAt(sourceOf(t, `{"attributes.a":1,"body.structured":{"content":"hi"},"event_name":"e","trace_id":"9"}`), at)
	if want := (trace.Event{Name: "e", Time: at, Attributes: trace.Attributes{"a": int64(1)}, Body: map[string]any{"content": "hi"}}); !reflect.DeepEqual(log.Event, want) {
		t.Errorf("got %+v", log)
	}
}
