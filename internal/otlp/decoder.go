package otlp

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

const spaceAttribute = "data_stream.namespace"

// routing holds the attributes that steer a record to its index. Elasticsearch's writers do not store them.
var routing = map[string]bool{
	spaceAttribute: true, "data_stream.dataset": true, "data_stream.type": true,
	"elasticsearch.index": true, "elasticsearch.mapping.hints": true,
	"elasticsearch.document_id": true, "elasticsearch.ingest_pipeline": true,
}

// statuses lists the status codes in the order of their OTLP numbers.
var statuses = []trace.Status{trace.StatusUnset, trace.StatusOK, trace.StatusError}

var (
	epoch  = time.Unix(0, 0).UTC()
	latest = time.Unix(0, math.MaxInt64)
)

// Rejected counts what was left out for good, and gives the first reason.
type Rejected struct {
	Spans  int
	Logs   int
	Reason string
}

// Add counts more.
func (r *Rejected) Add(other Rejected) {
	r.Spans += other.Spans
	r.Logs += other.Logs
	r.Reason = cmp.Or(r.Reason, other.Reason)
}

// Payload is the decoded content of documents, with one batch for each space.
type Payload struct {
	Batches  []store.Batch
	Rejected Rejected

	batchOf map[string]int
}

// Add appends another payload.
func (p *Payload) Add(other Payload) {
	for _, batch := range other.Batches {
		into := p.batch(batch.Space)
		into.Records, into.Logs = append(into.Records, batch.Records...), append(into.Logs, batch.Logs...)
	}
	p.Rejected.Add(other.Rejected)
}

func (p *Payload) batch(space string) *store.Batch {
	index, ok := p.batchOf[space]
	if !ok {
		if p.batchOf == nil {
			p.batchOf = map[string]int{}
		}
		index = len(p.Batches)
		p.batchOf[space] = index
		p.Batches = append(p.Batches, store.Batch{Space: space})
	}
	return &p.Batches[index]
}

// Decoder gathers a payload from documents. After an error, what it has gathered is not to be stored.
type Decoder struct {
	payload Payload
	space   string
	limits  Limits
	tooDeep bool
	json    jsonReader
}

// NewDecoder takes the space for everything, or none to go by each resource's data_stream.namespace.
func NewDecoder(space string, limits Limits) *Decoder {
	return &Decoder{space: space, limits: limits}
}

// Take gives what was gathered, and starts anew.
func (d *Decoder) Take() (taken Payload) {
	taken, d.payload, d.tooDeep = d.payload, Payload{}, false
	return taken
}

// AddSpan takes a span of another format, whose sender names a space or none.
func (d *Decoder) AddSpan(namespace string, span trace.Record) error {
	values := []any{map[string]any(span.Attributes), map[string]any(span.Resource), map[string]any(span.Scope.Attributes)}
	for _, event := range span.Events {
		values = append(values, map[string]any(event.Attributes))
	}
	for _, link := range span.Links {
		values = append(values, map[string]any(link.Attributes))
	}
	d.add(namespace, []trace.Record{span}, nil)
	return d.checkDepth(values...)
}

// AddLog does the same for a log record.
func (d *Decoder) AddLog(namespace string, log trace.Log) error {
	d.add(namespace, nil, []trace.Log{log})
	return d.checkDepth(map[string]any(log.Attributes), []any{log.Body})
}

// checkDepth takes maps or lists of values.
func (d *Decoder) checkDepth(holders ...any) error {
	if depthOf(holders) > d.limits.maxDepth()+2 {
		return d.limits.tooDeep()
	}
	return nil
}

func depthOf(value any) (depth int) {
	var elements iter.Seq[any]
	switch v := value.(type) {
	case []any:
		elements = slices.Values(v)
	case map[string]any:
		elements = maps.Values(v)
	default:
		return 0
	}
	for element := range elements {
		depth = max(depth, depthOf(element))
	}
	return depth + 1
}

// add counts what cannot be kept.
func (d *Decoder) add(namespace string, records []trace.Record, logs []trace.Log) {
	space, badSpace := cmp.Or(d.space, namespace, store.DefaultSpace), ""
	if err := store.CheckSpace(space); err != nil {
		badSpace = "resource attribute " + spaceAttribute + ": " + fault.Of(err).Message
	}
	for i := range records {
		if reason := cmp.Or(badSpace, flawOf(&records[i])); reason != "" {
			d.payload.Rejected.Add(Rejected{Spans: 1, Reason: reason})
			continue
		}
		batch := d.payload.batch(space)
		batch.Records = append(batch.Records, records[i])
	}
	for i := range logs {
		if reason := cmp.Or(badSpace, flawOfLog(&logs[i])); reason != "" {
			d.payload.Rejected.Add(Rejected{Logs: 1, Reason: reason})
			continue
		}
		batch := d.payload.batch(space)
		batch.Logs = append(batch.Logs, logs[i])
	}
}

// TakeNamespace gives the space that a resource names, and removes the attributes that only steer it there.
func TakeNamespace(resource trace.Attributes) string {
	namespace := resource.Text(spaceAttribute)
	maps.DeleteFunc(resource, func(key string, _ any) bool { return routing[key] })
	return namespace
}

// flawOf tells why a span cannot be kept. A missing or early end is no such reason: it gets a warning.
func flawOf(span *trace.Record) string {
	switch {
	case span.TraceID == "":
		return "a span has no trace id"
	case span.SpanID == "":
		return "a span has no span id"
	case span.Start.After(latest) || span.End.After(latest):
		return "a span has a time after the year 2262"
	case !span.Start.After(epoch):
		return "a span has no start time"
	}
	return ""
}

func flawOfLog(log *trace.Log) string {
	if log.TraceID != "" && log.SpanID != "" {
		return ""
	}
	if _, isScore := dialect.ScoreIn(log); isScore {
		return ""
	}
	return "a log record names no trace id and span id, so it belongs to no span"
}

func timeOf(nanoseconds uint64) time.Time {
	const second = uint64(time.Second)
	return time.Unix(int64(nanoseconds/second), int64(nanoseconds%second)).UTC()
}

// byNumber gives an enum's value, or its first for a number from a later OTLP.
func byNumber[T any](values []T, number int) T {
	if number < 0 || number >= len(values) {
		return values[0]
	}
	return values[number]
}

// finite turns the numbers that JSON lacks into text.
func finite(number float64) any {
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	}
	return number
}

func repair(text string) string {
	if utf8.ValidString(text) { // many times faster than ToValidUTF8's own check
		return text
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError))
}
