package otlp

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"spangraph/internal/fault"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
	tracesPath   = "/v1/traces"
	logsPath     = "/v1/logs"
	metricsPath  = "/v1/metrics"
)

var requestAt = map[string]shape{tracesPath: traceRequest, logsPath: logRequest, metricsPath: metricRequest}

// ServeHTTP serves POST /v1/traces, /v1/logs and /v1/metrics.
func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	mediaType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	compression := strings.ToLower(cmp.Or(request.Header.Get("Content-Encoding"), "identity"))
	compressor := encoding.GetCompressor(compression) // both transports take the same
	signal, served := requestAt[request.URL.Path]
	out := responder{w, mediaType == jsonType}
	switch {
	case !served:
		out.refuse(refusal{http.StatusNotFound, codes.Unimplemented, "this server takes OTLP at " + tracesPath + " and " + logsPath})
	case request.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		out.refuse(refusal{http.StatusMethodNotAllowed, codes.Unimplemented, "send OTLP with POST"})
	case mediaType != jsonType && mediaType != protobufType:
		out.refuse(refusal{http.StatusUnsupportedMediaType, codes.InvalidArgument, "set Content-Type to " + protobufType + " or " + jsonType})
	case compressor == nil && compression != "identity":
		out.refuse(refusal{http.StatusUnsupportedMediaType, codes.InvalidArgument, "compress with gzip or zstd, or not at all"})
	default:
		rejected, err := r.receiveHTTP(out, request, signal, compressor)
		if err == nil {
			err = out.accept(signal, rejected)
		}
		if err != nil {
			out.refuse(r.refuse(request.Context(), err))
		}
	}
}

func (r *Receiver) receiveHTTP(out responder, request *http.Request, signal shape, compressor encoding.Compressor) (Rejected, error) {
	ctx, limits := request.Context(), r.config.Limits
	admitted, err := r.admit(ctx, request.Header.Get)
	if err != nil {
		return Rejected{}, err
	}
	if request.ContentLength > limits.Bytes() {
		return Rejected{}, limits.TooLarge()
	}
	body := &meteredBody{receiver: r, source: http.MaxBytesReader(out, request.Body, limits.Bytes())}
	defer func() { r.release(body.held) }()
	control := http.NewResponseController(out.ResponseWriter)
	_ = control.SetReadDeadline(time.Now().Add(limits.bodyTimeout())) // a wrapped writer may not offer it
	data, err := body.readAll(compressor)
	if err != nil {
		return Rejected{}, err
	}
	_ = control.SetReadDeadline(time.Time{})

	if out.json {
		if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); isEmptyRequest(data) {
			return Rejected{}, nil
		}
	}
	return r.receive(ctx, admitted, signal, data, out.json)
}

func isEmptyRequest(data []byte) bool {
	return len(data) == 0 || data[0] == '{' && string(bytes.TrimSpace(data[1:])) == "}"
}

// meteredBody charges what it reads to the receiver.
type meteredBody struct {
	receiver *Receiver
	source   io.Reader
	held     int64
}

func (b *meteredBody) Read(into []byte) (int, error) {
	count, err := b.source.Read(into)
	if limits := b.receiver.config.Limits; b.held+int64(count) > limits.Bytes() {
		return 0, limits.TooLarge()
	}
	if err := b.receiver.hold(int64(count)); err != nil {
		return 0, err
	}
	b.held += int64(count)
	return count, err
}

func (b *meteredBody) readAll(compressor encoding.Compressor) (data []byte, err error) {
	if compressor != nil {
		b.source, err = compressor.Decompress(b.source)
	}
	if err == nil {
		data, err = io.ReadAll(b)
	}
	if _, known := errors.AsType[*fault.Error](err); known || err == nil {
		return data, err
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, b.receiver.config.Limits.TooLarge()
	}
	if _, network := errors.AsType[net.Error](err); network {
		return nil, fault.Wrap(err, fault.Timeout, "the body did not arrive")
	}
	return nil, fault.New(fault.BadUserInput, "the body cannot be read: %v", err)
}

// responder answers in the request's encoding.
type responder struct {
	http.ResponseWriter
	json bool
}

func (r responder) accept(signal shape, rejected Rejected) (err error) {
	// Full success leaves partial_success unset, and pdata always writes it.
	var body []byte
	switch {
	case rejected.Reason != "" && r.json:
		body, err = replyTo(signal, rejected).MarshalJSON()
	case rejected.Reason != "":
		body, err = replyTo(signal, rejected).MarshalProto()
	case r.json:
		body = []byte("{}")
	}
	if err == nil {
		r.send(http.StatusOK, body)
	}
	return err
}

func (r responder) refuse(refused refusal) {
	switch refused.status {
	case http.StatusUnauthorized:
		r.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		r.Header().Set("Retry-After", "1")
	}
	marshal := proto.Marshal
	if r.json {
		marshal = protojson.Marshal
	}
	body, _ := marshal(status.New(refused.code, repair(refused.message)).Proto()) // only invalid UTF-8 fails
	r.send(refused.status, body)
}

func (r responder) send(code int, body []byte) {
	mediaType := protobufType
	if r.json {
		mediaType = jsonType
	}
	r.Header().Set("Content-Type", mediaType)
	r.WriteHeader(code)
	_, _ = r.Write(body) // a sender that has left sends again
}
