package otlp

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

func read(t testing.TB, text string, limits Limits) (store.Batch, Imported, error) {
	kept := &recorder{}
	imported, err := File{Name: "in.json", Content: strings.NewReader(text), Limits: limits}.Import(t.Context(), kept)
	return kept.in(store.DefaultSpace), imported, err
}

func pretty(document string) string {
	var text bytes.Buffer
	check(0, json.Indent(&text, []byte(document), "", "    "))
	return text.String()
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
	got, imported, err := read(t, everyField, Limits{})
	if err != nil || !reflect.DeepEqual(got, want) || imported != (Imported{Spans: 1, Logs: 1}) {
		t.Errorf("%+v, %v\ngot  %#v\nwant %#v", imported, err, got, want)
	}
}

func TestFormsOfAFile(t *testing.T) {
	span := spanText(`"name":"café 😀"`)
	line, whole := documentText(span), documentText(span, span)
	lines := line + "\r\n\r\n  \r\n" + line + "\r\n"
	utf16 := func(order unicode.Endianness) string {
		return check(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(lines))
	}
	for name, text := range map[string]string{
		"lines": line + "\n" + line, "CRLF and blank lines": lines, "pretty": pretty(whole), "two pretty": pretty(line) + pretty(line),
		"BOM": "\uFEFF" + lines, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"gzip": gzipped(lines), "joined gzip": gzipped(line) + gzipped(line), "gzipped UTF-16": gzipped(utf16(unicode.LittleEndian)),
	} {
		if got, _, err := read(t, text, Limits{}); err != nil || len(got.Records) != 2 || got.Records[1].Name != "café 😀" {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestBadFiles(t *testing.T) {
	good := documentText(spanText()) + "\n"
	for name, c := range map[string]struct {
		text, want string
		stored     int
	}{
		"empty":              {"", "line 1: the file is empty", 0},
		"blank":              {"\uFEFF\r\n\n", "line 1: the file is empty", 0},
		"prose":              {good + "hello there\n" + good, "line 2: not valid JSON: invalid character 'h'", 1},
		"other JSON":         {good + "\n" + `{"data":{"resourceSpans":[]}}`, "line 3: JSON, but not OTLP", 1},
		"a list":             {"[" + good + "]", "line 1: JSON, but not OTLP", 0},
		"metrics":            {`{"resourceMetrics":[]}`, "line 1: JSON, but not OTLP", 0},
		"empty field name":   {`{"":1,` + good[1:], "line 1: JSON, but not OTLP", 0},
		"cut in a string":    {good + good[:70] + "\n" + good, "line 2: not valid JSON: the document that starts here is cut off", 1},
		"cut in a list":      {good + good[:18] + "\n" + good, "line 2: not valid JSON: the document that starts here is cut off", 1},
		"cut in a long file": {good + good[:19] + "\n" + strings.Repeat(good, 100), "line 2: not valid JSON: the document that starts here is cut off", 1},
		"pretty with a typo": {strings.Replace(pretty(good), `"spanId":`, `"spanId"`, 1), "line 9: not valid JSON", 0},
		"base64 id":          {good + strings.Replace(good, spanID, "t61rcWkgMzE=", 1), "line 2: a field is not valid OTLP", 1},
		"cut-off gzip":       {gzipped(good)[:30], "line 1: unexpected EOF", 0},
		"too large":          {good + documentText(spanText(`"name":"`+strings.Repeat("a", 5000)+`"`)), "line 2: over the OTLP size limit of 5000", 1},
		"too deep":           {nested(33), "line 1: a value is nested deeper", 0},
	} {
		got, imported, err := read(t, c.text, Limits{MaxBytes: 5000})
		if err == nil || !strings.HasPrefix(fault.Of(err).Message, "in.json: "+c.want) || len(got.Records) != c.stored || imported.Spans != c.stored {
			t.Errorf("%s: %d stored, %v", name, len(got.Records), err)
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
		_, got, err := read(t, text, Limits{})
		if err != nil || got.Spans+got.Logs != 0 || got.Rejected.Spans != want.Spans || got.Rejected.Logs != want.Logs || !strings.Contains(got.Rejected.Reason, want.Reason) {
			t.Errorf("%s: %+v, %v", text, got, err)
		}
	}
}

func TestLongFileIsWrittenInParts(t *testing.T) {
	line := documentText(spanText(`"name":"`+strings.Repeat("a", importBytes/4)+`"`)) + "\n"
	kept := &recorder{}
	imported, err := File{Content: strings.NewReader(strings.Repeat(line, 9)), Space: "sales"}.Import(t.Context(), kept)
	if err != nil || imported.Spans != 9 || len(kept.batches) != 3 || len(kept.in("sales").Records) != 9 {
		t.Errorf("%+v in %d writes, %v", imported, len(kept.batches), err)
	}
}

func TestExportIsReadBackAsTheSameTraces(t *testing.T) {
	texts := []string{everyField}
	for _, path := range check(filepath.Glob("../../testdata/recorded/*.traces.jsonl")) {
		logs, _ := os.ReadFile(strings.Replace(path, ".traces.", ".logs.", 1)) // most have none
		texts = append(texts, string(check(os.ReadFile(path)))+string(logs))
	}
	if len(texts) < 2 {
		t.Fatal("no recordings")
	}
	for _, text := range texts {
		batch, _, err := read(t, text, Limits{})
		check(0, err)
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
	again, _, err := read(t, string(check(Export(before))), Limits{})
	after := resolve(again)
	if err != nil || len(after) != len(before) {
		t.Fatalf("%d traces became %d: %v", len(before), len(after), err)
	}
	for i := range before {
		if before[i].Summary != after[i].Summary {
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

// FuzzFile checks that an error is one for the user, and that what is read can be exported and read again.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{everyField, nested(3), pretty(documentText(spanText())), gzipped(everyField), `{"resourceSpans":[null]}`, `]"\`, "\xff\xfe{\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		batch, _, err := read(t, text, Limits{MaxBytes: 1 << 16})
		if err != nil && !strings.HasPrefix(fault.Of(err).Message, "in.json: line ") {
			t.Fatal(err)
		}
		expectRoundTrip(t, batch)
	})
}

// FuzzProtobuf checks that nothing gets past the scale: every record that is decoded was weighed.
func FuzzProtobuf(f *testing.F) {
	for _, seed := range []string{asProtobuf(nested(3)), asProtobuf(documentText(spanText(), "{}")), "\x0b\x0c", "\x0a\xff\xff\xff\xff\x0f"} {
		f.Add([]byte(seed), false)
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, data []byte, asLogs bool) {
		request, converted := traceRequest, newConverter("a", Limits{})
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
		batch := converted.batch("a")
		if count := len(batch.Records) + len(batch.Logs) + converted.Rejected.Spans + converted.Rejected.Logs; int64(count)*recordWeight > checked.weight {
			t.Errorf("%d records weighed %d", count, checked.weight)
		}
	})
}
