package acceptance

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

func TestTraceUpdated(t *testing.T) {
	t.Parallel()
	space := testenv.Space(t)
	const subscription = `subscription { traceUpdated(filter: {totalTokens: {gt: 0}}) { traceId hasRoot spanCount user { userId } } }`
	harness.EachStore(t, nil, func(t *testing.T, backend *harness.Backend) {
		client := backend.Reader(t, space)
		listeners := []harness.Subscription{client.Socket(t, subscription), client.Stream(t, subscription)}
		probes := awaitListening(t, backend, space, listeners)
		expect := func(want object) {
			t.Helper()
			for _, next := range listeners {
				update := next().Get("traceUpdated")
				for probes[update.Get("traceId").Str] {
					update = next().Get("traceUpdated")
				}
				harness.Expect(t, update, want)
			}
		}

		start := time.Now().Add(-2 * time.Second)
		unmatched, r := newRun("no tokens", start), oneCall("live", start, trace.Attributes{"user.id": "user-1"})
		unmatched.add("", "CHAIN", "support", 0, 1000)
		backend.Write(t, space, unmatched.Batch)
		backend.Write(t, space, store.Batch{Records: r.Records[1:]})
		expect(object{"traceId": r.id, "hasRoot": false, "spanCount": 1, "user": nil})
		backend.Write(t, space, store.Batch{Records: r.Records[:1]})
		expect(object{"traceId": r.id, "hasRoot": true, "spanCount": 2, "user": object{"userId": "user-1"}})
	})
}

// awaitListening writes traces until each listener has heard of one, and gives their ids.
func awaitListening(t *testing.T, backend *harness.Backend, space string, listeners []harness.Subscription) map[string]bool {
	probes := map[string]bool{}
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
			probe := oneCall(fmt.Sprint("probe ", len(probes)), time.Now().Add(-time.Second), nil)
			probes[probe.id], probe.Space = true, space
			if _, err := backend.Writer.Write(t.Context(), []store.Batch{probe.Batch}); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for _, next := range listeners {
		next()
	}
	return probes
}

func TestOpenTelemetrySDKExportsToDev(t *testing.T) {
	t.Parallel()
	overGRPC, overHTTP := testenv.FreeAddress(t), testenv.FreeAddress(t)
	server := harness.Start(t, "dev", "--data-dir", t.TempDir(), "--otlp-grpc", overGRPC, "--otlp-http", overHTTP)
	for name, transport := range map[string]otlptrace.Client{
		"gRPC": otlptracegrpc.NewClient(otlptracegrpc.WithEndpointURL("http://" + overGRPC)),
		"HTTP": otlptracehttp.NewClient(otlptracehttp.WithEndpointURL("http://" + overHTTP + "/v1/traces")),
	} {
		t.Run(name, func(t *testing.T) {
			exporter, err := otlptrace.New(t.Context(), transport)
			if err != nil {
				t.Fatal(err)
			}
			provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
			ctx, root := provider.Tracer("shop").Start(t.Context(), "request over "+name)
			_, call := provider.Tracer("shop").Start(ctx, "chat small")
			call.SetAttributes(attribute.String("gen_ai.operation.name", "chat"),
				attribute.Int("gen_ai.usage.input_tokens", 100), attribute.String("gen_ai.usage.output_tokens", "25"))
			call.End()
			root.End()
			if err := provider.Shutdown(t.Context()); err != nil {
				t.Fatal(err)
			}

			got := server.Reader(t, "default").With(object{"name": "request over " + name}).
				Query(t, `query($name: String!) { space { traces(filter: {name: [$name]}) { nodes { traceId modelCallCount usage { totalTokens } } } } }`)
			harness.Expect(t, got.Get("space.traces.nodes.#.[traceId,modelCallCount,usage.totalTokens]"), [][]any{{root.SpanContext().TraceID().String(), 1, 125}})
		})
	}
}
