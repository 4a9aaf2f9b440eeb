package otlp

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

// SpaceHeader names the space of all that a request holds.
const SpaceHeader = "X-Spangraph-Space"

const (
	// grpcWait is short of an exporter's usual deadline, so that it hears in time that it should retry.
	grpcWait = 5 * time.Second
	// grpcReads bounds the gRPC messages being read, whose size is only known afterwards. The library
	// reports no progress either, so a stalled sender keeps its place until the body's timeout.
	grpcReads = 3
)

// Authorizer checks a request's bearer token, which is empty if it has none, before the body is read.
// The function that it returns is then asked about each space that the request would write.
type Authorizer func(ctx context.Context, token string) (func(space string) error, error)

// Config sets up a Receiver.
type Config struct {
	Writer    store.Writer
	Authorize Authorizer // nil lets anyone write any space
	Limits    Limits
	Logger    *slog.Logger
}

// Receiver takes traces and logs over OTLP/HTTP, as an http.Handler, and over gRPC.
type Receiver struct {
	config Config

	// The limits bound one request. These bound all of them together.
	bodies  *semaphore.Weighted // bytes read and not yet answered
	decoded *semaphore.Weighted // weight decoded and not yet stored
	reading *semaphore.Weighted // gRPC messages

	tellGo rate.Sometimes // that metrics are not kept
}

// NewReceiver makes a receiver. Use one for both transports, so that they share their memory.
func NewReceiver(config Config) *Receiver {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	return &Receiver{
		config:  config,
		bodies:  semaphore.NewWeighted(max(config.Limits.Bytes(), DefaultMaxBytes) * 3 / 2),
		decoded: semaphore.NewWeighted(config.Limits.maxWeight()),
		reading: semaphore.NewWeighted(grpcReads),
		tellGo:  rate.Sometimes{Interval: 24 * time.Hour},
	}
}

// hold accounts for bytes of a body. It fails and does not wait, since half-read bodies would wait for each other.
func (r *Receiver) hold(bytes int64) error {
	if !r.bodies.TryAcquire(bytes) {
		return fault.New(fault.Unavailable, "too many large requests at once; retry")
	}
	return nil
}

func (r *Receiver) release(bytes int64) {
	r.bodies.Release(bytes)
}

// pass is what a request's headers entitle it to.
type pass struct {
	space     string
	userAgent string
	mayWrite  func(space string) error
}

func (r *Receiver) admit(ctx context.Context, header func(name string) string) (pass, error) {
	space := header(SpaceHeader)
	admitted := pass{space: space, userAgent: header("User-Agent"), mayWrite: func(string) error { return nil }}
	if r.config.Authorize != nil {
		scheme, token, _ := strings.Cut(header("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			token = ""
		}
		var err error
		if admitted.mayWrite, err = r.config.Authorize(ctx, strings.TrimSpace(token)); err != nil {
			return pass{}, err
		}
	}
	if space == "" {
		return admitted, nil
	}
	if err := store.CheckSpace(space); err != nil {
		return pass{}, err
	}
	return admitted, admitted.mayWrite(space)
}

// receive takes a request's body. If any of its spaces is refused, it stores nothing.
func (r *Receiver) receive(ctx context.Context, admitted pass, signal shape, data []byte, isJSON bool) (_ Rejected, err error) {
	var checked document
	switch {
	case isJSON:
		checked = jsonDocument(data, r.config.Limits)
	case signal == metricRequest:
		checked, _ = protobufDocument(data, requestIn(data, 0), r.config.Limits) // only to find misdirected spans
	default:
		checked, err = protobufDocument(data, signal, r.config.Limits)
	}
	if err == nil {
		err = r.decoded.Acquire(ctx, checked.weight)
	}
	if err != nil {
		return Rejected{}, err
	}
	defer r.decoded.Release(checked.weight)
	decoder := NewDecoder(admitted.space, r.config.Limits)
	if checked.decode != nil {
		err = checked.decode(decoder)
	}
	payload := decoder.Take()
	if signal == metricRequest {
		return r.passOverMetrics(admitted.userAgent, payload)
	}
	if err != nil || len(payload.Batches) == 0 {
		return payload.Rejected, err
	}
	for _, batch := range payload.Batches {
		if err := admitted.mayWrite(batch.Space); err != nil {
			return Rejected{}, err
		}
	}
	receipt, err := r.config.Writer.Write(ctx, payload.Batches)
	payload.Rejected.Add(Rejected{Spans: receipt.RejectedSpans, Logs: receipt.RejectedLogs, Reason: receipt.Reason})
	return payload.Rejected, err
}

type reply interface {
	MarshalProto() ([]byte, error)
	MarshalJSON() ([]byte, error)
}

func replyTo(request shape, rejected Rejected) reply {
	if request == metricRequest {
		response := pmetricotlp.NewExportResponse()
		response.PartialSuccess().SetErrorMessage(rejected.Reason)
		return response
	}
	if request == logRequest {
		response := plogotlp.NewExportResponse()
		response.PartialSuccess().SetRejectedLogRecords(int64(rejected.Logs))
		response.PartialSuccess().SetErrorMessage(rejected.Reason)
		return response
	}
	response := ptraceotlp.NewExportResponse()
	response.PartialSuccess().SetRejectedSpans(int64(rejected.Spans))
	response.PartialSuccess().SetErrorMessage(rejected.Reason)
	return response
}

// refusal is an error in the terms of both transports.
type refusal struct {
	status  int
	code    codes.Code
	message string
}

// Senders retry 503 and UNAVAILABLE, and drop their batch on any of the others.
var refusals = map[fault.Code]refusal{
	fault.Unauthenticated: {status: http.StatusUnauthorized, code: codes.Unauthenticated},
	fault.Forbidden:       {status: http.StatusForbidden, code: codes.PermissionDenied},
	fault.BadUserInput:    {status: http.StatusBadRequest, code: codes.InvalidArgument},
	fault.LimitExceeded:   {status: http.StatusRequestEntityTooLarge, code: codes.ResourceExhausted},
	fault.Unavailable:     {status: http.StatusServiceUnavailable, code: codes.Unavailable},
	fault.Timeout:         {status: http.StatusServiceUnavailable, code: codes.Unavailable, message: "the request ran out of time; retry"},
	fault.Internal:        {status: http.StatusInternalServerError, code: codes.Internal},
}

func (r *Receiver) refuse(ctx context.Context, err error) refusal {
	known := fault.Of(err)
	if known.Code == fault.Internal || known.Code == fault.Unavailable {
		r.config.Logger.ErrorContext(ctx, "an OTLP request was not stored", "error", err)
	}
	refused := refusals[known.Code]
	refused.message = cmp.Or(refused.message, known.Message)
	return refused
}
