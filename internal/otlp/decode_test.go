package otlp

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

func read(text string) (store.Batch, Rejected, error) {
	decoder := NewDecoder("", Limits{})
	err := decoder.JSON([]byte(text))
	payload := decoder.Take()
	return *payload.batch(store.DefaultSpace), payload.Rejected, err
}

const everyField = `{"resourceSpans":[{
	"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}},{"key":"data_stream.dataset","value":{"stringValue":"x"}}]},
	"scopeSpans":[{"scope":{"name":"sdk","version":"2"},"spans":[{
		"traceId":"0AF7651916CD43DD8448EB211C80319C","spanId":"b7ad6b7169203331","parentSpanId": null,"name":"caf` + "\xe9" + `","kind":3,
		"startTimeUnixNano":1772452800000000001,"endTimeUnixNano":"1772452801000000000","traceState":"a=b","droppedAttributesCount":2,"later":{"field":[1]},
		"status":{"code":2,"message":"no"},
		"attributes":[
			{"key":"big","value":{"intValue":9007199254740993}},{"key":"round","value":{"doubleValue":2}},{"key":"off","value":{"boolValue":false}},
			{"key":"nan","value":{"doubleValue":"NaN"}},{"key":"low","value":{"doubleValue":"-Infinity"}},{"key":"bytes","value":{"bytesValue":"AP8="}},
			{"key":"none","value":{}},{"key":"blank","value":{"stringValue":""}},{"key":"quote","value":{"stringValue":"\\\":null,  {["}},
			{"key":"list","value":{"arrayValue":{"values":[{"arrayValue":{}},{"kvlistValue":{"values":[{"key":"k","value":{"intValue":"0"}}]}}]}}},
			{"key":"elasticsearch.index","value":{"stringValue":"x"}}],
		"events":[{"timeUnixNano":"1772452800500000000","name":"retry"}],
		"links":[{"traceId":"0af7651916cd43dd8448eb211c80319d","spanId":"b7ad6b7169203332"}]}]}]}],
	"resourceLogs":[{"scopeLogs":[{"logRecords":[
		{"traceId":"0af7651916cd43dd8448eb211c80319c","spanId":"b7ad6b7169203331","observedTimeUnixNano":"1772452800600000000",
			"attributes":[{"key":"event.name","value":{"stringValue":"older"}}],"body":{"stringValue":"hello"}}]}]}]}`

func TestEveryFieldIsRead(t *testing.T) {
	noon := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	want := store.Batch{Space: "default", Records: []trace.Record{{
		TraceID: traceID, SpanID: spanID, Name: "caf\uFFFD", OtelKind: "CLIENT", Start: noon.Add(1), End: noon.Add(time.Second),
		Status: trace.StatusError, StatusMessage: "no", TraceState: "a=b", DroppedAttributes: 2,
		Attributes: trace.Attributes{
			"big": int64(9007199254740993), "round": 2.0, "off": false, "nan": "NaN", "low": "-Infinity", "bytes": "00ff", "none": nil, "blank": "",
			"quote": `\":null,  {[`, "list": []any{[]any{}, map[string]any{"k": int64(0)}},
		},
		Resource: trace.Attributes{"service.name": "shop"}, Scope: trace.Scope{Name: "sdk", Version: "2"},
		Events: []trace.Event{{Name: "retry", Time: noon.Add(500 * time.Millisecond)}},
		Links:  []trace.Link{{TraceID: "0af7651916cd43dd8448eb211c80319d", SpanID: "b7ad6b7169203332"}},
	}}, Logs: []trace.Log{{TraceID: traceID, SpanID: spanID, Event: trace.Event{
		Name: "older", Time: noon.Add(600 * time.Millisecond), Body: "hello",
	}}}}
	got, rejected, err := read(everyField)
	if err != nil || !reflect.DeepEqual(got, want) || rejected != (Rejected{}) {
		t.Errorf("%+v, %v\ngot  %#v\nwant %#v", rejected, err, got, want)
	}
}

// pdata is the reference for what it can read.
func TestRecordingsAreReadAsPdataReadsThem(t *testing.T) {
	for _, path := range check(filepath.Glob("../../testdata/recorded/*.traces.jsonl")) {
		for line := range strings.Lines(string(check(os.ReadFile(path)))) {
			own, reference := NewDecoder("", Limits{}), NewDecoder("", Limits{})
			check(0, own.JSON([]byte(line)))
			check(0, reference.Protobuf([]byte(asProtobuf(line))))
			if got, want := own.Take(), reference.Take(); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s:\ngot  %+v\nwant %+v", path, got, want)
			}
		}
	}
}

func TestOtherSpellings(t *testing.T) {
	want, _, _ := read(`{"resourceSpans":[{"resource":{"attributes":[{"key":"a","value":{"intValue":"100"}}]},"scopeSpans":[{"scope":{"name":"s"},"spans":[` +
		spanText(`"kind":3,"status":{"code":2}`) + `]}]}]}`)
	span := `{"trace_id":"CvdlGRbNQ92ESOshHIAxnA==","span_id":"t61rcWkgMzE","parent_span_id":"0000000000000000","start_time_unix_nano":1e3,` +
		`"kind":"SPAN_KIND_CLIENT","status":{"code":"STATUS_CODE_ERROR"}}`
	got, _, err := read(`{"batches":[{"instrumentationLibrarySpans":[{"spans":[` + span + `],"instrumentationLibrary":{"name":"s"}}],` +
		`"resource":{"attributes":[{"value":{"int_value":100.0},"key":"a"}]}}]}`)
	if err != nil || len(got.Records) != 1 || !reflect.DeepEqual(got, want) {
		t.Errorf("%v\ngot  %+v\nwant %+v", err, got, want)
	}
	old := NewDecoder("", Limits{})
	if err := old.Protobuf([]byte(field(1, field(1000, spanField(1, 1))))); err != nil || len(old.Take().Batches) != 1 {
		t.Errorf("spans in protobuf's old field were not read: %v", err)
	}
}

func TestBadDocuments(t *testing.T) {
	for text, want := range map[string]string{
		`{"resourceSpans":[{"spans":[` + spanText() + `]}]}`:                `the field "spans" holds spans`,
		`{"resourceSpans":[{"scopeSpans":[{"span":` + spanText() + `}]}]}`:  `the field "span" holds spans`,
		`{"resourceSpans":[],"more":[` + spanText() + `]}`:                  `the field "more" holds spans`,
		documentText(spanText(`"parentSpanId":"abc"`)):                      `"parentSpanId": "abc" is not an id of 8 bytes`,
		documentText(spanText(`"name":7`)):                                  `"name": it is of the wrong type`,
		documentText(spanText(`"endTimeUnixNano":-1`)):                      `"-1" is not a positive number`,
		documentText(spanText(`"attributes":[{"value":{"intValue":1.5}}]`)): `"1.5" is not a whole number`,
		documentText(spanText()) + "}":                                      "not valid JSON",
		documentText(spanText()) + " x }":                                   "not valid JSON",
		`[1]`:                                                               "not OTLP",
	} {
		if _, _, err := read(text); err == nil || !strings.Contains(fault.Of(err).Message, want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestWhatCannotBeKeptIsCounted(t *testing.T) {
	ids := `"traceId":"` + traceID + `","spanId":"` + spanID + `"`
	for text, want := range map[string]Rejected{
		documentText(`{"traceId":"` + traceID + `","spanId":"0000000000000000"}`): {Spans: 1, Reason: "a span has no span id"},
		documentText(`{` + ids + `}`):                                           {Spans: 1, Reason: "a span has no start time"},
		documentText(spanText(`"endTimeUnixNano":"18446744073709551615"`)):      {Spans: 1, Reason: "after the year 2262"},
		inSpace("Sales", documentText(spanText(), spanText())):                  {Spans: 2, Reason: `"Sales" is not a space id`},
		`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"a"}]}]}]}`: {Logs: 1, Reason: "belongs to no span"},
	} {
		kept, got, err := read(text)
		if err != nil || len(kept.Records)+len(kept.Logs) != 0 || got.Spans != want.Spans || got.Logs != want.Logs || !strings.Contains(got.Reason, want.Reason) {
			t.Errorf("%s: %+v, %v", text, got, err)
		}
	}
}

func TestExportIsReadBackAsTheSameTraces(t *testing.T) {
	batches := []store.Batch{}
	add := func(lines ...string) {
		decoder := NewDecoder(store.DefaultSpace, Limits{})
		for _, line := range lines {
			check(0, decoder.JSON([]byte(line)))
		}
		batches = append(batches, decoder.Take().Batches...)
	}
	add(everyField)
	for _, path := range check(filepath.Glob("../../testdata/recorded/*.traces.jsonl")) {
		logs, _ := os.ReadFile(strings.Replace(path, ".traces.", ".logs.", 1)) // most have none
		add(slices.Collect(strings.Lines(string(check(os.ReadFile(path))) + string(logs)))...)
	}
	if len(batches) < 2 {
		t.Fatal("no recordings")
	}
	for _, batch := range batches {
		expectRoundTrip(t, batch)
	}
}

func resolve(batch store.Batch) (traces []*trace.Trace) {
	var order []string
	records, logs := map[string][]trace.Record{}, map[string][]trace.Log{}
	for _, record := range batch.Records {
		if records[record.TraceID] == nil {
			order = append(order, record.TraceID)
		}
		records[record.TraceID] = append(records[record.TraceID], record)
	}
	for _, log := range batch.Logs {
		logs[log.TraceID] = append(logs[log.TraceID], log)
	}
	slices.Sort(order)
	for _, id := range order {
		traces = append(traces, trace.Rules{Dialects: dialect.Builtin}.Resolve(batch.Space, records[id], logs[id]))
	}
	return traces
}

func expectRoundTrip(t *testing.T, batch store.Batch) {
	t.Helper()
	before := resolve(batch)
	again, _, err := read(string(check(Export(before))))
	after := resolve(again)
	if err != nil || len(after) != len(before) {
		t.Fatalf("%d traces became %d: %v", len(before), len(after), err)
	}
	for i := range before {
		if !reflect.DeepEqual(before[i].Summary, after[i].Summary) {
			t.Fatalf("%+v became %+v", before[i].Summary, after[i].Summary)
		}
		for j, span := range before[i].Spans {
			was, is := *span.Record, *after[i].Spans[j].Record
			was.Events, is.Events = span.Events, after[i].Spans[j].Events
			if !reflect.DeepEqual(was, is) {
				t.Errorf("%+v\nbecame %+v", was, is)
			}
		}
	}
}

// FuzzJSON checks that an error is one for the user, and that what is read can be exported and read again.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{everyField, nested(3), `{"resourceSpans":[null]}`, `]"\`, "\xff\xfe{\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		batch, _, err := read(text)
		switch {
		case err == nil && json.Valid([]byte(text)):
			expectRoundTrip(t, batch)
		case err == nil || fault.Of(err).Code != fault.BadUserInput:
			t.Fatal(err)
		}
	})
}

// FuzzProtobuf checks that nothing gets past the scale: every record that is decoded was weighed.
func FuzzProtobuf(f *testing.F) {
	for _, seed := range []string{asProtobuf(nested(3)), asProtobuf(documentText(spanText(), "{}")), "\x0b\x0c", "\x0a\xff\xff\xff\xff\x0f"} {
		f.Add([]byte(seed), false)
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, data []byte, asLogs bool) {
		request, converted := traceRequest, NewDecoder("a", Limits{})
		if asLogs {
			request = logRequest
		}
		checked, err := protobufDocument(data, request, Limits{})
		if err == nil {
			err = checked.decode(converted)
		}
		if err != nil && fault.Of(err).Code != fault.BadUserInput {
			t.Fatal(err)
		}
		batch := converted.payload.batch("a")
		if count := len(batch.Records) + len(batch.Logs) + converted.payload.Rejected.Spans + converted.payload.Rejected.Logs; int64(count)*recordWeight > checked.weight {
			t.Errorf("%d records weighed %d", count, checked.weight)
		}
	})
}
