package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

const (
	traceID = "0af7651916cd43dd8448eb211c80319c"
	spanID  = "b7ad6b7169203331"
)

// spanText is a span in JSON, with more fields if given.
func spanText(fields ...string) string {
	return `{` + strings.Join(append([]string{`"traceId":"` + traceID + `","spanId":"` + spanID + `","startTimeUnixNano":"1000"`}, fields...), ",") + `}`
}

func documentText(spans ...string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

func inSpace(space, document string) string {
	return strings.Replace(document, `{"scopeSpans"`,
		`{"resource":{"attributes":[{"key":"data_stream.namespace","value":{"stringValue":"`+space+`"}}]},"scopeSpans"`, 1)
}

// nested is a document whose deepest value is in this many maps.
func nested(depth int) string {
	value := strings.Repeat(`{"kvlistValue":{"values":[{"key":"k","value":`, depth) + `{"intValue":1}` + strings.Repeat(`}]}}`, depth)
	return documentText(spanText(`"events":[{"attributes":[{"key":"deep","value":` + value + `}]}]`))
}

func check[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func asProtobuf(document string) string {
	traces := check(new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(document)))
	return string(check(new(ptrace.ProtoMarshaler).MarshalTraces(traces)))
}

func gzipped(text string) string {
	var packed bytes.Buffer
	zipper := check(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	check(io.WriteString(zipper, text))
	_ = zipper.Close()
	return packed.String()
}

// recorder is a store.Writer that keeps what it is given, after failing with each of its failures.
type recorder struct {
	mutex    sync.Mutex
	batches  []store.Batch
	failures []error
	receipt  store.Receipt
}

func (r *recorder) Write(_ context.Context, batches []store.Batch) (store.Receipt, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.failures) > 0 {
		err := r.failures[0]
		r.failures = r.failures[1:]
		return store.Receipt{}, err
	}
	r.batches = append(r.batches, batches...)
	return r.receipt, nil
}

// in gives all that a space was sent.
func (r *recorder) in(space string) store.Batch {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	all := store.Batch{Space: space}
	for _, batch := range r.batches {
		if batch.Space == space {
			all.Records, all.Logs = append(all.Records, batch.Records...), append(all.Logs, batch.Logs...)
		}
	}
	return all
}

// onlySales lets the token "secret" write the space "sales".
func onlySales(_ context.Context, token string) (func(string) error, error) {
	if token != "secret" {
		return nil, fault.New(fault.Unauthenticated, "send a token")
	}
	return func(space string) error {
		if space != "sales" {
			return fault.New(fault.Forbidden, "not granted %s", space)
		}
		return nil
	}, nil
}

// listen serves a receiver on loopback, and gives its HTTP and gRPC addresses.
func listen(t testing.TB, config Config) (httpAddress, grpcAddress string) {
	config.Logger = slog.New(slog.DiscardHandler)
	receiver := NewReceiver(config)
	web := httptest.NewServer(receiver)
	t.Cleanup(web.Close)
	listener := check(net.Listen("tcp", "127.0.0.1:0"))
	rpc := receiver.GRPCServer()
	go func() { _ = rpc.Serve(listener) }()
	t.Cleanup(rpc.Stop)
	return web.Listener.Addr().String(), listener.Addr().String()
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (a answer) String() string { return fmt.Sprintf("%d %.300q", a.status, a.body) }

// post takes headers as names and values in turn.
func post(t testing.TB, address, mediaType, body string, headers ...string) answer {
	t.Helper()
	request := check(http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+tracesPath, strings.NewReader(body)))
	request.Header.Set("Content-Type", mediaType)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return answer{}
	}
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(check(io.ReadAll(response.Body)))}
}
