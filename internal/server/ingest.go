package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"spangraph/internal/access"
	"spangraph/internal/otlp"
	"spangraph/internal/store"
)

// newReceiver gives nil when no OTLP port is asked for.
func (s *Server) newReceiver() (*otlp.Receiver, error) {
	if s.config.Listen.OTLPHTTP == "" && s.config.Listen.OTLPGRPC == "" {
		return nil, nil
	}
	writer, ok := s.config.Store.(store.Writer)
	if !ok {
		return nil, errors.New("OTLP needs the embedded store: spangraph only reads from Elasticsearch, so send spans there directly")
	}
	config := otlp.Config{Writer: countingWriter{writer, s.metrics}, Limits: s.config.OTLPLimits, Logger: s.config.Logger}
	if !s.config.Dev {
		config.Authorize = s.authorizeWrite
	}
	return otlp.NewReceiver(config), nil
}

func (s *Server) authorizeWrite(ctx context.Context, token string) (func(space string) error, error) {
	grant, err := s.config.Verifier.Verify(ctx, token)
	if err != nil {
		return nil, err
	}
	return func(space string) error { return access.CheckWrite(grant, space) }, access.CheckWriter(grant)
}

func (s *Server) otlpHTTPService(receiver *otlp.Receiver) service {
	return s.httpService(s.metrics.measure("otlp", s.withCORS(receiver)), s.config.Certificate)
}

func (s *Server) otlpGRPCService(receiver *otlp.Receiver) service {
	var options []grpc.ServerOption
	if s.config.Certificate != nil {
		options = append(options, grpc.Creds(credentials.NewServerTLSFromCert(s.config.Certificate)))
	}
	if s.config.Dev {
		options = append(options, grpc.InTapHandle(s.checkLocalCall))
	}
	server := receiver.GRPCServer(options...)
	serve := func(listener net.Listener) error { return server.Serve(cuttingListener{listener, s.overdue}) }
	return service{serve: serve, stop: func(ctx context.Context) {
		if !within(ctx, server.GracefulStop) {
			server.Stop()
		}
	}}
}

// cuttingListener closes its connections when overdue ends. Even gRPC's Stop would wait two minutes for
// one that is silent in its handshake.
type cuttingListener struct {
	net.Listener
	overdue context.Context
}

func (l cuttingListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return cuttableConn{connection, context.AfterFunc(l.overdue, func() { _ = connection.Close() })}, nil
}

type cuttableConn struct {
	net.Conn
	forget func() bool
}

func (c cuttableConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

func (s *Server) checkLocalCall(ctx context.Context, call *tap.Info) (context.Context, error) {
	request := &http.Request{Host: strings.Join(call.Header.Get(":authority"), ""), Header: http.Header{"Origin": call.Header.Get("origin")}}
	if err := s.checkLocal(request); err != nil {
		return ctx, status.Error(codes.PermissionDenied, err.Error())
	}
	return ctx, nil
}

type countingWriter struct {
	store.Writer
	metrics *metrics
}

func (w countingWriter) Write(ctx context.Context, batches []store.Batch) (store.Receipt, error) {
	spans := 0
	for _, batch := range batches {
		spans += len(batch.Records)
	}
	receipt, err := w.Writer.Write(ctx, batches)
	if err != nil {
		w.metrics.spans.WithLabelValues("failed").Add(float64(spans))
		return receipt, err
	}
	w.metrics.spans.WithLabelValues("stored").Add(float64(spans - receipt.RejectedSpans))
	w.metrics.spans.WithLabelValues("rejected").Add(float64(receipt.RejectedSpans))
	return receipt, nil
}
