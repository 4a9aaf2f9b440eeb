package bench

import (
	"bytes"
	"encoding/hex"
	"io"
	"iter"
	"net/http"
	"slices"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"spangraph/internal/corpus"
	"spangraph/internal/trace"
)

// batchSize is the default of OpenTelemetry's batch processor.
const batchSize = 512

// batchesOf yields a corpus in full batches, but for the last, and adds to the ledger as it goes.
func batchesOf(options corpus.Options, ledger *[]corpus.Round) iter.Seq[[]trace.Record] {
	return func(yield func([]trace.Record) bool) {
		var pending []trace.Record
		for batch, rounds := range corpus.Batches(options) {
			*ledger = append(*ledger, rounds...)
			for pending = slices.Concat(pending, batch.Records); len(pending) >= batchSize; pending = pending[batchSize:] {
				if !yield(pending[:batchSize]) {
					return
				}
			}
		}
		if len(pending) > 0 {
			yield(pending)
		}
	}
}

// protobufOf encodes what the corpus's records have, as an SDK's exporter would.
func protobufOf(tb testing.TB, records []trace.Record, resource trace.Attributes) []byte {
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	traces := ptrace.NewTraces()
	owner := traces.ResourceSpans().AppendEmpty()
	must(owner.Resource().Attributes().FromRaw(resource))
	scope := owner.ScopeSpans().AppendEmpty()
	scope.Scope().SetName(records[0].Scope.Name)
	for _, record := range records {
		ids, err := hex.DecodeString(record.TraceID + record.SpanID + record.ParentID)
		must(err)
		span := scope.Spans().AppendEmpty()
		span.SetTraceID(pcommon.TraceID(ids[:16]))
		span.SetSpanID(pcommon.SpanID(ids[16:24]))
		if record.ParentID != "" {
			span.SetParentSpanID(pcommon.SpanID(ids[24:]))
		}
		span.SetName(record.Name)
		span.SetKind(ptrace.SpanKind(slices.Index(trace.OtelKinds, record.OtelKind)))
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(record.Start))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(record.End))
		span.Status().SetCode(map[trace.Status]ptrace.StatusCode{trace.StatusOK: ptrace.StatusCodeOk, trace.StatusError: ptrace.StatusCodeError}[record.Status])
		span.Status().SetMessage(record.StatusMessage)
		must(span.Attributes().FromRaw(record.Attributes))
	}
	body, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	must(err)
	return body
}

func export(tb testing.TB, url, token string, body []byte) {
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodPost, url+"/v1/traces", bytes.NewReader(body))
	if err != nil {
		tb.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/x-protobuf"}, "Authorization": {"Bearer " + token}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		tb.Fatal(err)
	}
	defer response.Body.Close()
	if reply, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		tb.Fatalf("export: %v %s %q", err, response.Status, reply)
	}
}
