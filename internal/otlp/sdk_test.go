package otlp

import (
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkresource "go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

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
