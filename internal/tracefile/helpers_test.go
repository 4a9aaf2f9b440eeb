package tracefile

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"spangraph/internal/otlp"
	"spangraph/internal/store"
)

func check[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type recorder struct{ batches []store.Batch }

func (r *recorder) Write(_ context.Context, batches []store.Batch) (store.Receipt, error) {
	r.batches = append(r.batches, batches...)
	return store.Receipt{}, nil
}

func read(t testing.TB, text string, limits otlp.Limits) (all store.Batch, _ Imported, _ error) {
	kept := &recorder{}
	imported, err := File{Name: "in.json", Content: strings.NewReader(text), Limits: limits}.Import(t.Context(), kept)
	for _, batch := range kept.batches {
		all = store.Batch{Space: batch.Space, Records: append(all.Records, batch.Records...), Logs: append(all.Logs, batch.Logs...)}
	}
	return all, imported, err
}

func spanText(more ...string) string {
	return `{` + strings.Join(append([]string{`"traceId":"0af7651916cd43dd8448eb211c80319c","spanId":"b7ad6b7169203331","startTimeUnixNano":"1000"`}, more...), ",") + `}`
}

func documentText(spans ...string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

func pretty(document string) string {
	var text bytes.Buffer
	check(0, json.Indent(&text, []byte(document), "", "    "))
	return text.String()
}

func gzipped(text string) string {
	var packed strings.Builder
	zipper := gzip.NewWriter(&packed)
	check(io.WriteString(zipper, text))
	check(0, zipper.Close())
	return packed.String()
}

func zstandard(text string) string {
	return string(check(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil))
}

func asProtobuf(document string) string {
	return string(check(new(ptrace.ProtoMarshaler).MarshalTraces(check(new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(document))))))
}

func prefixed(message string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(message)))) + message
}
