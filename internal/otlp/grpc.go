package otlp

import (
	"cmp"
	"context"
	"math"

	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // OTLP servers must take gzip
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

var requestOf = map[string]shape{
	"opentelemetry.proto.collector.trace.v1.TraceService":     traceRequest,
	"opentelemetry.proto.collector.logs.v1.LogsService":       logRequest,
	"opentelemetry.proto.collector.metrics.v1.MetricsService": metricRequest,
}

// GRPCServer makes a server with the services of OTLP. It can hold no others.
func (r *Receiver) GRPCServer(options ...grpc.ServerOption) *grpc.Server {
	own := []grpc.ServerOption{grpc.ForceServerCodecV2(rawCodec{}), grpc.MaxRecvMsgSize(int(min(r.config.Limits.Bytes(), math.MaxInt32)))}
	server := grpc.NewServer(append(own, options...)...)
	for name, signal := range requestOf {
		// On the wire a stream of one message is a unary call, but its handler runs before the message is read.
		export := grpc.StreamDesc{StreamName: "Export", Handler: func(_ any, stream grpc.ServerStream) error {
			err := r.receiveGRPC(stream, signal)
			if _, isStatus := status.FromError(err); isStatus {
				return err
			}
			refused := r.refuse(stream.Context(), err)
			return status.Error(refused.code, refused.message)
		}}
		server.RegisterService(&grpc.ServiceDesc{ServiceName: name, Streams: []grpc.StreamDesc{export}}, nil)
	}
	return server
}

func (r *Receiver) receiveGRPC(stream grpc.ServerStream, signal shape) error {
	ctx := stream.Context()
	admitted, err := r.admit(ctx, func(name string) string { return cmp.Or(metadata.ValueFromIncomingContext(ctx, name)...) })
	if err != nil {
		return err
	}
	data, err := r.readMessage(stream)
	if err != nil {
		return err
	}
	if err := r.hold(int64(len(data))); err != nil {
		return err
	}
	defer r.release(int64(len(data)))
	rejected, err := r.receive(ctx, admitted, signal, data, false)
	if err != nil {
		return err
	}
	var body []byte
	if rejected.Reason != "" {
		if body, err = replyTo(signal, rejected).MarshalProto(); err != nil {
			return err
		}
	}
	return stream.SendMsg(body)
}

func (r *Receiver) readMessage(stream grpc.ServerStream) ([]byte, error) {
	waiting, stop := context.WithTimeout(stream.Context(), grpcWait)
	defer stop()
	if err := r.reading.Acquire(waiting, 1); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(stream.Context(), r.config.Limits.bodyTimeout())
	defer cancel()
	var data []byte
	done := make(chan error, 1)
	go func() { // RecvMsg has no deadline, but ends with the handler
		defer r.reading.Release(1)
		done <- stream.RecvMsg(&data)
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// rawCodec hands messages over as bytes, so that they are weighed before they are decoded.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(message.([]byte))}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, into any) error {
	*into.(*[]byte) = data.Materialize()
	return nil
}
