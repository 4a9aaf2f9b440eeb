package otlp

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

// export sends bytes as a gRPC request, with headers as names and values in turn.
func export(t testing.TB, address, message string, headers ...string) ([]byte, *status.Status) {
	conn := check(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	var reply []byte
	err := conn.Invoke(metadata.AppendToOutgoingContext(t.Context(), headers...), "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
		[]byte(message), &reply, grpc.ForceCodecV2(rawCodec{}), grpc.UseCompressor("gzip"))
	return reply, status.Convert(err)
}

// Each case is sent as JSON, as protobuf and over gRPC.
func TestStatuses(t *testing.T) {
	one := documentText(spanText())
	token := []string{"Authorization", "bearer secret"}
	twoSpaces := strings.TrimSuffix(inSpace("sales", one), "]}") + "," + strings.TrimPrefix(inSpace("sales-eu", one), `{"resourceSpans":[`)
	for name, c := range map[string]struct {
		config   Config
		failure  error
		document string
		headers  []string
		status   int
		code     codes.Code
		message  string
	}{
		"granted":        {config: Config{Authorize: onlySales}, document: inSpace("sales", one), headers: token, status: 200},
		"header wins":    {config: Config{Authorize: onlySales}, document: inSpace("hr", one), headers: append(token, SpaceHeader, "sales"), status: 200},
		"no token":       {config: Config{Authorize: onlySales}, document: one, status: 401, code: codes.Unauthenticated},
		"default space":  {config: Config{Authorize: onlySales}, document: one, headers: token, status: 403, code: codes.PermissionDenied, message: "default"},
		"one of two":     {config: Config{Authorize: onlySales}, document: twoSpaces, headers: token, status: 403, code: codes.PermissionDenied, message: "sales-eu"},
		"bad space":      {document: one, headers: []string{SpaceHeader, "a,*"}, status: 400, code: codes.InvalidArgument, message: "not a space id"},
		"deep enough":    {document: nested(32), status: 200},
		"too deep":       {document: nested(33), status: 400, code: codes.InvalidArgument, message: "limit of 32"},
		"far too deep":   {document: nested(500), status: 400, code: codes.InvalidArgument, message: "limit of 32"},
		"own depth":      {config: Config{Limits: Limits{MaxDepth: 2}}, document: nested(3), status: 400, code: codes.InvalidArgument, message: "limit of 2"},
		"store down":     {failure: fault.New(fault.Unavailable, "disk full"), document: one, status: 503, code: codes.Unavailable, message: "disk full"},
		"store is wrong": {failure: errors.New("/secret/path"), document: one, status: 500, code: codes.Internal, message: "internal error"},
	} {
		t.Run(name, func(t *testing.T) {
			kept := &recorder{}
			if c.failure != nil {
				kept.failures = []error{c.failure, c.failure, c.failure}
			}
			c.config.Writer = kept
			web, rpc := listen(t, c.config)
			expect := func(how string, code codes.Code, message string) {
				if code != c.code || !strings.Contains(message, c.message) || strings.Contains(message, "/secret") {
					t.Errorf("%s: %v %q", how, code, message)
				}
			}
			for mediaType, form := range map[string]struct {
				body      string
				unmarshal func([]byte, proto.Message) error
			}{jsonType: {c.document, protojson.Unmarshal}, protobufType: {asProtobuf(c.document), proto.Unmarshal}} {
				got := post(t, web, mediaType, form.body, c.headers...)
				var refused statuspb.Status // a full success has no fields, so it reads as code OK
				if got.status != c.status || got.header.Get("Content-Type") != mediaType || form.unmarshal([]byte(got.body), &refused) != nil {
					t.Errorf("%s: %v", mediaType, got)
				}
				expect(mediaType, codes.Code(refused.Code), refused.Message)
			}
			_, got := export(t, rpc, asProtobuf(c.document), c.headers...)
			expect("gRPC", got.Code(), got.Message())
			if stored := len(kept.batches); c.status == 200 && stored != 3 || c.status != 200 && stored != 0 {
				t.Errorf("%d batches were stored", stored)
			}
		})
	}
}

func TestSizeLimitFromBothSides(t *testing.T) {
	message := asProtobuf(documentText(spanText(`"name":"` + strings.Repeat("a", 5<<20) + `"`))) // over gRPC's own default
	for _, c := range []struct {
		limit, status int
		code          codes.Code
	}{{len(message), 200, codes.OK}, {len(message) - 1, 413, codes.ResourceExhausted}} {
		web, rpc := listen(t, Config{Writer: &recorder{}, Limits: Limits{MaxBytes: int64(c.limit)}})
		if got := post(t, web, protobufType, gzipped(message), "Content-Encoding", "gzip"); got.status != c.status {
			t.Errorf("gzipped under %d: %v", c.limit, got)
		}
		if got := post(t, web, protobufType, message); got.status != c.status {
			t.Errorf("plain under %d: %v", c.limit, got)
		}
		if _, got := export(t, rpc, message); got.Code() != c.code || len(got.Details()) > 0 {
			t.Errorf("gRPC under %d: %v", c.limit, got)
		}
	}
}

func TestPartialSuccess(t *testing.T) {
	kept := &recorder{receipt: store.Receipt{RejectedSpans: 1, Reason: "too many spans"}}
	web, rpc := listen(t, Config{Writer: kept})
	document := documentText(spanText(), `{"spanId":"`+spanID+`"}`, spanText())
	overJSON, overProtobuf, overGRPC := ptraceotlp.NewExportResponse(), ptraceotlp.NewExportResponse(), ptraceotlp.NewExportResponse()
	check(0, overJSON.UnmarshalJSON([]byte(post(t, web, jsonType, document).body)))
	check(0, overProtobuf.UnmarshalProto([]byte(post(t, web, protobufType, asProtobuf(document)).body)))
	reply, _ := export(t, rpc, asProtobuf(document))
	check(0, overGRPC.UnmarshalProto(reply))
	for i, response := range []ptraceotlp.ExportResponse{overJSON, overProtobuf, overGRPC} {
		if partial := response.PartialSuccess(); partial.RejectedSpans() != 2 || partial.ErrorMessage() != "a span has no trace id" {
			t.Errorf("reply %d: %d rejected, %q", i, partial.RejectedSpans(), partial.ErrorMessage())
		}
	}
	if got := len(kept.in(store.DefaultSpace).Records); got != 6 {
		t.Errorf("%d spans reached the store, want 6", got)
	}
}

func TestHTTPBodies(t *testing.T) {
	one := documentText(spanText())
	web, _ := listen(t, Config{Writer: &recorder{}})
	for name, c := range map[string]struct {
		mediaType, body, encoding string
		status                    int
	}{
		"empty protobuf":   {protobufType, "", "", 200},
		"empty JSON":       {jsonType, "{ }", "", 200},
		"charset and BOM":  {jsonType + "; charset=utf-8", "\uFEFF" + one, "", 200},
		"gzipped JSON":     {jsonType, gzipped(one), "gzip", 200},
		"two documents":    {jsonType, one + "\n" + one, "", 400},
		"unrelated JSON":   {jsonType, `{"spans":[]}`, "", 400},
		"JSON as protobuf": {protobufType, one, "", 400},
		"cut-off protobuf": {protobufType, asProtobuf(one)[:20], "", 400},
		"not gzip":         {jsonType, one, "gzip", 400},
		"cut-off gzip":     {jsonType, gzipped(one)[:40], "gzip", 400},
		"other encoding":   {jsonType, one, "br", 415},
		"form":             {"text/plain", one, "", 415},
	} {
		if got := post(t, web, c.mediaType, c.body, "Content-Encoding", c.encoding); got.status != c.status {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestRefusalsComeBeforeTheBody(t *testing.T) {
	receiver := NewReceiver(Config{Writer: &recorder{}, Authorize: onlySales})
	for _, c := range []struct {
		method, path, token, space string
		length                     int64
		status                     int
	}{
		{http.MethodPost, tracesPath, "wrong", "sales", 1, 401},
		{http.MethodPost, logsPath, "secret", "hr", 1, 403},
		{http.MethodPost, tracesPath, "secret", "sales", DefaultMaxBytes + 1, 413},
		{http.MethodGet, tracesPath, "secret", "sales", 1, 405},
		{http.MethodPost, "/v1/profiles", "secret", "sales", 1, 404},
	} {
		request := httptest.NewRequest(c.method, c.path, iotest.ErrReader(io.ErrNoProgress)) // reading it gives 400
		request.ContentLength = c.length
		request.Header = http.Header{"Content-Type": {jsonType}, "Authorization": {"Bearer " + c.token}, SpaceHeader: {c.space}}
		got := httptest.NewRecorder()
		if receiver.ServeHTTP(got, request); got.Code != c.status {
			t.Errorf("%+v: %d %s", c, got.Code, got.Body)
		}
	}
}
