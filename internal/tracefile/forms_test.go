package tracefile

import (
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"spangraph/internal/otlp"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// One span, as each tool saves it.
const (
	otlpText = `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},"scopeSpans":[{"spans":[{
		"traceId":"00000000000000008448eb211c80319c","spanId":"b7ad6b7169203331","parentSpanId":"00ad6b7169203330","name":"chat","kind":3,
		"startTimeUnixNano":"1772452800000250000","endTimeUnixNano":"1772452801000250000","status":{"code":2,"message":"no"},
		"attributes":[{"key":"tokens","value":{"intValue":"7"}},{"key":"share","value":{"doubleValue":0.5}},{"key":"ok","value":{"boolValue":true}}]}]}]}]}`
	consoleText = `{
    "name": "chat",
    "context": {"trace_id": "0x00000000000000008448eb211c80319c", "span_id": "0xb7ad6b7169203331", "trace_state": "[]"},
    "kind": "SpanKind.CLIENT", "parent_id": "0x00ad6b7169203330",
    "start_time": "2026-03-02T12:00:00.000250Z", "end_time": "2026-03-02T12:00:01.000250Z",
    "status": {"status_code": "ERROR", "description": "no"},
    "attributes": {"tokens": 7, "share": 0.5, "ok": true}, "events": [], "links": [],
    "resource": {"attributes": {"service.name": "shop"}, "schema_url": ""}
}
`
	elasticText = `{"_index":"x","_source":{"@timestamp":"1772452800000.25","trace_id":"00000000000000008448eb211c80319c","span_id":"b7ad6b7169203331",` +
		`"parent_span_id":"00ad6b7169203330","name":"chat","kind":"Client","duration":1000000000,"status":{"code":"Error","message":"no"},` +
		`"attributes":{"tokens":7,"share":0.5,"ok":true},"resource":{"attributes":{"service.name":"shop"}}}}`
	jaegerText = `{"traceID":"8448eb211c80319c","processes":{"p1":{"serviceName":"shop"}},"spans":[{
		"traceID":"8448eb211c80319c","spanID":"b7ad6b7169203331","operationName":"chat","processID":"p1","startTime":1772452800000250,"duration":1000000,
		"references":[{"refType":"CHILD_OF","traceID":"8448eb211c80319c","spanID":"ad6b7169203330"}],
		"tags":[{"key":"tokens","type":"int64","value":7},{"key":"share","type":"float64","value":0.5},{"key":"ok","type":"bool","value":true},
			{"key":"span.kind","type":"string","value":"client"},{"key":"error","type":"bool","value":true},
			{"key":"otel.status_code","type":"string","value":"ERROR"},{"key":"otel.status_description","type":"string","value":"no"}]}]}`
)

func TestEveryFormGivesTheSameSpan(t *testing.T) {
	start := time.Date(2026, time.March, 2, 12, 0, 0, 250_000, time.UTC)
	want := []trace.Record{{
		TraceID: "00000000000000008448eb211c80319c", SpanID: "b7ad6b7169203331", ParentID: "00ad6b7169203330", Name: "chat", OtelKind: "CLIENT",
		Start: start, End: start.Add(time.Second), Status: trace.StatusError, StatusMessage: "no",
		Attributes: trace.Attributes{"tokens": int64(7), "share": 0.5, "ok": true}, Resource: trace.Attributes{"service.name": "shop"},
	}}
	metrics := pmetric.NewMetrics()
	gauge := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	gauge.SetName("requests")
	gauge.SetEmptyGauge().DataPoints().AppendEmpty().SetIntValue(1)
	binary := asProtobuf(otlpText)
	for name, text := range map[string]string{
		"OTLP":                   otlpText,
		"protobuf":               binary,
		"gzipped protobuf":       gzipped(binary),
		"Collector, protobuf":    prefixed(string(check(new(pmetric.ProtoMarshaler).MarshalMetrics(metrics)))) + prefixed(binary),
		"Collector, zstd":        prefixed(zstandard(binary)),
		"Collector, zstd JSON":   prefixed(zstandard(otlpText)),
		"Jaeger's UI":            `{"data":[` + jaegerText + `],"errors":null}`,
		"Jaeger's API":           `{"result":` + otlpText + `}`,
		"Tempo 1":                strings.Replace(otlpText, "resourceSpans", "batches", 1),
		"Tempo 2":                `{"trace":` + otlpText + `,"metrics":{}}`,
		"console":                consoleText,
		"console and prints":     "[INFO] starting {\n{'a': 1}\n" + consoleText + `{"level":"info","span_id":"b7ad"}` + "\nBye \"\n",
		"a dump":                 elasticText,
		"OTLP through doubles":   strings.NewReplacer(`"kind":3`, `"kind":3.0`, `"code":2`, `"code":2.0`).Replace(otlpText),
		"a dump through doubles": strings.Replace(elasticText, "1000000000,", "1.0E9,", 1),
		"a dump with quotes":     strings.Replace(elasticText, "1000000000,", `"1000000000",`, 1),
		"hits":                   `{"took":1,"hits":{"hits":[` + strings.Replace(elasticText, "1772452800000.25", "2026-03-02T13:00:00.00025+01:00", 1) + `]}}`,
	} {
		if got, _, err := read(t, text, otlp.Limits{}); err != nil || !reflect.DeepEqual(got.Records, want) {
			t.Errorf("%s: %v\ngot  %+v\nwant %+v", name, err, got.Records, want)
		}
	}
}

func TestEveryFormGivesTheSameLogRecord(t *testing.T) {
	const ids = `"0af7651916cd43dd8448eb211c80319c"`
	inOTLP := `{"resourceLogs":[{"resource":{"attributes":[{"key":"data_stream.namespace","value":{"stringValue":"lab"}}]},"scopeLogs":[{"logRecords":[{
		"traceId":` + ids + `,"spanId":"b7ad6b7169203331","timeUnixNano":"1000000000","eventName":"said","body":{"stringValue":"hi"}}]}]}]}`
	want := store.Batch{Space: "lab", Logs: []trace.Log{{
		TraceID: ids[1:33], SpanID: "b7ad6b7169203331", Event: trace.Event{Name: "said", Time: time.Unix(1, 0).UTC(), Body: "hi"},
	}}}
	for _, text := range []string{
		inOTLP,
		string(check(new(plog.ProtoMarshaler).MarshalLogs(check(new(plog.JSONUnmarshaler).UnmarshalLogs([]byte(inOTLP)))))),
		`{"body":"hi","severity_number":9,"attributes":null,"timestamp":null,"observed_timestamp":"1970-01-01T00:00:01.000000Z","trace_id":"0x` + ids[1:] +
			`,"span_id":"0xb7ad6b7169203331","event_name":"said","resource":{"attributes":{"data_stream.namespace":"lab"}}}`,
		`{"@timestamp":1000,"trace_id":` + ids + `,"span_id":"b7ad6b7169203331","event_name":"said","body":{"text":"hi"},"data_stream":{"namespace":"lab"}}`,
	} {
		if got, _, err := read(t, text, otlp.Limits{}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

func TestAListOrAMessageMayBeLargerThanTheLimit(t *testing.T) {
	for _, text := range []string{"[" + strings.Repeat(otlpText+",", 99) + otlpText + "]", strings.Repeat(asProtobuf(otlpText), 100)} {
		if _, imported, err := read(t, text, otlp.Limits{MaxBytes: 1000}); err != nil || imported.Spans != 100 {
			t.Errorf("%+v, %v", imported, err)
		}
	}
}

func TestAnEscapeMayEndABuffer(t *testing.T) {
	for shift := range 2 {
		name := strings.Repeat("a", shift) + strings.Repeat(`"`, readBuffer)
		got, _, err := read(t, documentText(spanText(`"name":`+strconv.Quote(name))), otlp.Limits{})
		if err != nil || got.Records[0].Name != name {
			t.Error(err)
		}
	}
}
