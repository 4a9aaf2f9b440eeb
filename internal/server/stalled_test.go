package server_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"spangraph/internal/server"
)

// stallGRPC begins an export whose message never comes. It returns once the server has seen it, with a
// function that waits for its end.
func (r *running) stallGRPC() (end func() codes.Code) {
	connection := must(grpc.NewClient("passthrough:///"+r.OTLPGRPC, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	r.Cleanup(func() { _ = connection.Close() })
	ctx, giveUp := context.WithCancel(r.Context())
	time.AfterFunc(patience, giveUp) // a deadline would reach the server, and end the call there
	stream := must(connection.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, "/opentelemetry.proto.collector.trace.v1.TraceService/Export"))
	later := connection.Invoke(ctx, "/absent/Method", &emptypb.Empty{}, &emptypb.Empty{})
	r.want("a later call on the connection", status.Code(later), codes.Unimplemented)
	return func() codes.Code { return status.Code(stream.RecvMsg(&emptypb.Empty{})) }
}

func TestAStalledOTLPBodyTimesOut(t *testing.T) {
	r := start(t, func(c *server.Config) { c.Dev, c.OTLPLimits.BodyTimeout = true, 200*time.Millisecond })
	for _, encoding := range []string{"identity", "gzip"} {
		stalled, sender := io.Pipe()
		time.AfterFunc(patience, func() { _ = sender.Close() })
		got := r.send(http.MethodPost, "http://"+r.OTLPHTTP+"/v1/traces", io.MultiReader(strings.NewReader("{"), stalled), "Content-Encoding: "+encoding)
		r.want("the status with "+encoding, got.status, http.StatusServiceUnavailable)
		r.wantIn("the refusal", got.body, "ran out of time; retry")
	}

	// As many as are read at a time.
	for _, end := range []func() codes.Code{r.stallGRPC(), r.stallGRPC(), r.stallGRPC()} {
		r.want("over gRPC", end(), codes.Unavailable)
	}
	r.eventually("their places are free again", func() bool { return r.exportGRPC(nil) == "OK" })
}

func TestADrainThatExpiresCutsWhatIsLeft(t *testing.T) {
	r := start(t, func(c *server.Config) {
		c.Dev, c.DrainTimeout = true, 50*time.Millisecond
		c.Limits.Timeout, c.OTLPLimits.BodyTimeout = time.Hour, time.Hour
	})
	arrived, cancelled := make(chan struct{}), make(chan struct{}, 2)
	r.fail(func(ctx context.Context) error {
		arrived <- struct{}{}
		<-ctx.Done()
		cancelled <- struct{}{}
		return ctx.Err()
	})
	socket := r.ready(r.token)
	socket.subscribe("a", spacesQuery)
	<-arrived
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, r.url, strings.NewReader(bodyOf(spacesQuery))))
	request.Header = r.headers([]string{"Content-Type: application/json"})
	go (&http.Client{Transport: r.client.Transport}).Do(request) //nolint:errcheck // it never gives up, so only the server can end it
	<-arrived
	exportEnd := r.stallGRPC()
	silent := must(net.Dial("tcp", r.OTLPGRPC))
	defer silent.Close()
	must(silent.Read(make([]byte, 1))) // the server has begun its handshake

	ended := make(chan error, 1)
	go func() { ended <- r.drain() }()
	r.eventually("Run returns", func() bool { return len(ended) == 1 })
	r.eventually("both queries are cancelled", func() bool { return len(cancelled) == 2 })
	r.wantIn("the socket", socket.next(), "closed")
	r.want("the export, which its sender retries", exportEnd(), codes.Unavailable)
	r.wantIn("the log", r.log.String(), "the drain timeout cut some requests short")
}
