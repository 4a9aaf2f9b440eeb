package otlp

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdkresource "go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"spangraph/internal/fault"
	"spangraph/internal/trace"
)

// The first write fails as on a full disk, so the spans arrive only if the SDK is told to retry.
func TestOpenTelemetrySDK(t *testing.T) {
	headers := map[string]string{"Authorization": "Bearer secret", SpaceHeader: "sales"}
	soon, patience := time.Millisecond, time.Minute
	for name, exporters := range map[string]func(web, rpc string) (sdktrace.SpanExporter, sdklog.Exporter){
		"HTTP": func(web, _ string) (sdktrace.SpanExporter, sdklog.Exporter) {
			return check(otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL("http://"+web+tracesPath), otlptracehttp.WithHeaders(headers),
					otlptracehttp.WithCompression(otlptracehttp.GzipCompression),
					otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: true, InitialInterval: soon, MaxInterval: soon, MaxElapsedTime: patience}))),
				check(otlploghttp.New(t.Context(), otlploghttp.WithEndpointURL("http://"+web+logsPath), otlploghttp.WithHeaders(headers)))
		},
		"gRPC": func(_, rpc string) (sdktrace.SpanExporter, sdklog.Exporter) {
			return check(otlptracegrpc.New(t.Context(), otlptracegrpc.WithEndpointURL("http://"+rpc), otlptracegrpc.WithHeaders(headers),
					otlptracegrpc.WithCompressor("gzip"),
					otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: true, InitialInterval: soon, MaxInterval: soon, MaxElapsedTime: patience}))),
				check(otlploggrpc.New(t.Context(), otlploggrpc.WithEndpointURL("http://"+rpc), otlploggrpc.WithHeaders(headers)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			kept := &recorder{failures: []error{fault.New(fault.Unavailable, "the disk is full")}}
			spans, logs := exporters(listen(t, Config{Writer: kept, Authorize: onlySales}))
			tracing := sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans), sdktrace.WithResource(sdkresource.NewSchemaless(attribute.String("service.name", "shop"))))
			logging := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewSimpleProcessor(logs)))

			ctx, root := tracing.Tracer("agent").Start(t.Context(), "run")
			ctx, chat := tracing.Tracer("agent").Start(ctx, "chat")
			chat.SetAttributes(attribute.Int("gen_ai.usage.input_tokens", 12))
			chat.SetStatus(codes.Error, "refused")
			chat.End()
			var said log.Record
			said.SetEventName("gen_ai.user.message")
			logging.Logger("agent").Emit(ctx, said)
			root.End()
			check(0, tracing.Shutdown(ctx))
			check(0, logging.Shutdown(ctx))

			got := kept.in("sales")
			if len(got.Records) != 2 || len(got.Logs) != 1 {
				t.Fatalf("got %+v", got)
			}
			record, chatID := got.Records[0], chat.SpanContext().SpanID().String()
			if record.TraceID != root.SpanContext().TraceID().String() || record.SpanID != chatID || record.ParentID != root.SpanContext().SpanID().String() ||
				record.Attributes["gen_ai.usage.input_tokens"] != int64(12) || record.Status != trace.StatusError ||
				record.Resource["service.name"] != "shop" || record.Scope.Name != "agent" || record.OtelKind != "INTERNAL" {
				t.Errorf("the span is %+v", record)
			}
			if event := got.Logs[0]; event.SpanID != chatID || event.Name != "gen_ai.user.message" || event.Time.Before(record.Start) {
				t.Errorf("the log is %+v", event)
			}
		})
	}
}

func TestMetricsAreAcceptedAndNotKept(t *testing.T) {
	kept := &recorder{}
	web, rpc := listen(t, Config{Writer: kept})
	overHTTP := check(otlpmetrichttp.New(t.Context(), otlpmetrichttp.WithEndpointURL("http://"+web+metricsPath)))
	overGRPC := check(otlpmetricgrpc.New(t.Context(), otlpmetricgrpc.WithEndpointURL("http://"+rpc)))
	metrics := &metricdata.ResourceMetrics{Resource: sdkresource.Empty(), ScopeMetrics: []metricdata.ScopeMetrics{{Metrics: []metricdata.Metrics{{
		Name: "requests", Data: metricdata.Gauge[int64]{DataPoints: []metricdata.DataPoint[int64]{{Value: 1}}},
	}}}}}
	if err := overHTTP.Export(t.Context(), metrics); err == nil || !strings.Contains(err.Error(), metricsNotKept) {
		t.Errorf("the first reply says %v", err)
	}
	if err := errors.Join(overHTTP.Export(t.Context(), metrics), overGRPC.Export(t.Context(), metrics), overGRPC.Shutdown(t.Context())); err != nil {
		t.Errorf("later replies say %v", err)
	}
	for body, want := range map[string]answer{
		`{"resourceMetrics":[{}]}`: {status: http.StatusOK, body: metricsNotKept},
		documentText(spanText()):   {status: http.StatusBadRequest, body: "send them to /v1/traces"},
	} {
		response, err := http.Post("http://"+web+metricsPath, jsonType, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		if said := string(check(io.ReadAll(response.Body))); response.StatusCode != want.status || !strings.Contains(said, want.body) {
			t.Errorf("%s: %s %s", body, response.Status, said)
		}
		response.Body.Close()
	}
	if len(kept.batches) > 0 {
		t.Errorf("kept %+v", kept.batches)
	}
}

func TestZstdWithinTheSizeLimit(t *testing.T) {
	kept := &recorder{}
	web, rpc := listen(t, Config{Writer: kept, Limits: Limits{MaxBytes: 5000}})
	for size, want := range map[int]int{4000: http.StatusOK, 1 << 20: http.StatusRequestEntityTooLarge} {
		packed := check(zstd.NewWriter(nil)).EncodeAll([]byte(documentText(spanText(`"name":"`+strings.Repeat("a", size)+`"`))), nil)
		if got := post(t, web, jsonType, string(packed), "Content-Encoding", "zstd"); got.status != want {
			t.Errorf("%d bytes: %v", size, got)
		}
	}
	connection := check(grpc.NewClient(rpc, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.UseCompressor("zstd"))))
	defer connection.Close()
	request := ptraceotlp.NewExportRequest()
	check(0, request.UnmarshalJSON([]byte(documentText(spanText()))))
	if _, err := ptraceotlp.NewGRPCClient(connection).Export(t.Context(), request); err != nil || len(kept.batches) != 2 {
		t.Errorf("%d writes, %v", len(kept.batches), err)
	}
}
