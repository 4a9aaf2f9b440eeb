package tracefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"spangraph/internal/fault"
	"spangraph/internal/otlp"
)

const formNames = "OTLP as JSON or protobuf, downloads from Jaeger, Tempo and Grafana, the Python SDK's console output, " +
	"and Elasticsearch hits or dumps in the OpenTelemetry mapping; plain, gzip or zstd"

// form is a shape of JSON document other than OTLP.
type form struct {
	// marks are paths that all exist in such a document.
	marks []string
	// inner, unless empty, is the path of the document or list of documents that this one only wraps.
	inner   string
	convert func(*otlp.Decoder, []byte) error
}

var forms = []form{
	{marks: []string{"_source"}, inner: "_source"},
	{marks: []string{"trace_id", `\@timestamp`}, convert: convertElastic},
	{marks: []string{"context.span_id"}, convert: convertConsoleSpan},
	{marks: []string{"span_id", "severity_number", "body"}, convert: convertConsoleLog},
	{marks: []string{"spans", "processes"}, convert: convertJaeger},
	{marks: []string{"hits.hits"}, inner: "hits.hits"},
	{marks: []string{"data.#"}, inner: "data"},                 // Jaeger's UI
	{marks: []string{"result.resourceSpans"}, inner: "result"}, // Jaeger's API, version 3
	{marks: []string{"trace.resourceSpans"}, inner: "trace"},   // Tempo's API, version 2
	{marks: []string{"resourceMetrics"}, convert: passOverMetrics},
	{marks: []string{"resource_metrics"}, convert: passOverMetrics},
}

func passOverMetrics(*otlp.Decoder, []byte) error { return otlp.ErrMetrics }

// maxWrappers keeps the time for nested wrappers linear.
const maxWrappers = 3

func decodeJSON(decoder *otlp.Decoder, data []byte) error { return decodeWithin(decoder, data, 0) }

func decodeWithin(decoder *otlp.Decoder, data []byte, wrappers int) error {
	if err := decoder.JSON(data); !errors.Is(err, otlp.ErrNotOTLP) {
		return err
	}
	document := gjson.ParseBytes(data)
	for _, f := range forms {
		switch {
		case !f.fits(document) || wrappers > maxWrappers:
		case f.convert != nil:
			return f.convert(decoder, data)
		default:
			for _, inner := range document.Get(f.inner).Array() {
				if err := decodeWithin(decoder, []byte(inner.Raw), wrappers+1); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return fault.New(fault.BadUserInput, "found %s, which is in none of the forms that are read: %s", describe(document), formNames)
}

func (f form) fits(document gjson.Result) bool {
	for _, mark := range f.marks {
		if !document.Get(mark).Exists() {
			return false
		}
	}
	return document.IsObject()
}

func describe(document gjson.Result) string {
	const mostKeys = 8
	if !document.IsObject() {
		return fmt.Sprintf("the JSON value %.40q", document.Raw)
	}
	var keys []string
	for key := range document.Keys() {
		if keys = append(keys, fmt.Sprintf("%.40q", key.Str)); len(keys) == mostKeys {
			break
		}
	}
	return "a JSON object with the keys [" + strings.Join(keys, ", ") + "]"
}

// unmarshal keeps whole numbers exact.
func unmarshal(data []byte, what string, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return fault.New(fault.BadUserInput, "not a valid %s: %.300s", what, err)
	}
	return nil
}

// ids parses ids, and keeps the first error.
type ids struct{ err error }

func (p *ids) parse(text string, size int) string {
	id, err := otlp.ParseID(text, size)
	if p.err == nil {
		p.err = err
	}
	return id
}

func (p *ids) trace(text string) string { return p.parse(text, otlp.TraceIDBytes) }
func (p *ids) span(text string) string  { return p.parse(text, otlp.SpanIDBytes) }
