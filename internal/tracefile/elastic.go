package tracefile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"spangraph/internal/otlp"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
)

// convertElastic reads the _source of a span, a span event or a log record.
func convertElastic(decoder *otlp.Decoder, data []byte) error {
	var source map[string]any
	if err := unmarshal(data, "Elasticsearch document", &source); err != nil {
		return err
	}
	at, err := parseTimestamp(fmt.Sprint(source[client.TimestampField]))
	if err != nil {
		return err
	}
	var id ids
	namespace := stream.NamespaceOf(source)
	if source[stream.Name] == nil && source[stream.Duration] == nil && source[stream.Kind] == nil {
		log := stream.LogAt(source, at)
		log.TraceID, log.SpanID = id.trace(log.TraceID), id.span(log.SpanID)
		return cmp.Or(id.err, decoder.AddLog(namespace, log))
	}
	if duration := source[stream.Duration]; duration != nil { // a tool that saved it may know only doubles, or quote long numbers
		nanoseconds, err := strconv.ParseFloat(fmt.Sprint(duration), 64)
		if err != nil {
			return fmt.Errorf("%s is %.40q, which is not a number of nanoseconds", stream.Duration, fmt.Sprint(duration))
		}
		source[stream.Duration] = json.Number(strconv.FormatFloat(nanoseconds, 'f', 0, 64))
	}
	record := stream.RecordAt(source, at)
	record.TraceID, record.SpanID, record.ParentID = id.trace(record.TraceID), id.span(record.SpanID), id.span(record.ParentID)
	return cmp.Or(id.err, decoder.AddSpan(namespace, record))
}

// parseTimestamp reads a date, or milliseconds with or without a fraction.
func parseTimestamp(text string) (time.Time, error) {
	if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return at.UTC(), nil
	}
	whole, fraction, _ := strings.Cut(text, ".")
	millis, err := strconv.ParseInt(whole, 10, 64)
	rest, restErr := time.ParseDuration("0." + fraction + "0ms")
	if err != nil || restErr != nil {
		return time.Time{}, fmt.Errorf("%s is %.40q, which is neither a date nor milliseconds", client.TimestampField, text)
	}
	return time.UnixMilli(millis).Add(rest).UTC(), nil
}
