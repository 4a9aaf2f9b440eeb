package server

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"spangraph/auth"
)

const (
	// keepAliveEvery is well within the minute after which proxies drop a silent connection.
	keepAliveEvery = 15 * time.Second
	// writeTimeout frees what a caller who has stopped reading holds.
	writeTimeout = time.Minute
)

var (
	errTokenEnded = errors.New("the token has expired")
	errDraining   = errors.New("the server is stopping")
)

// whileValid gives a context for subscriptions, which ends with the token or when the server drains.
func (s *Server) whileValid(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	expiry := time.AfterFunc(time.Until(auth.GrantOf(ctx).ExpiresAt), func() { cancel(errTokenEnded) })
	stopDrain := context.AfterFunc(s.draining, func() { cancel(errDraining) })
	return ctx, func() {
		expiry.Stop()
		stopDrain()
		cancel(nil)
	}
}

func (s *Server) streamSubscription(w http.ResponseWriter, r *http.Request, operation *graphql.OperationContext) {
	ctx, stop := s.whileValid(r.Context())
	defer stop()
	results, refused := s.executor.subscribe(ctx, operation)
	if refused != nil {
		s.reply(w, r, refused)
		return
	}
	s.stream(w, r.WithContext(ctx), results)
}

func only(result *Result) iter.Seq[*Result] {
	return func(yield func(*Result) bool) { yield(result) }
}

// stream sends results in the "distinct connections" mode of GraphQL over server-sent events.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, results iter.Seq[*Result]) {
	w.Header().Set("Content-Type", eventStream+"; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back

	var mutex sync.Mutex
	connection := http.NewResponseController(w)
	write := func(write func() error) bool {
		mutex.Lock()
		defer mutex.Unlock()
		_ = connection.SetWriteDeadline(time.Now().Add(writeTimeout))
		return write() == nil && connection.Flush() == nil
	}
	send := func(text string) {
		write(func() error {
			_, err := io.WriteString(w, text)
			return err
		})
	}
	next := func(result *Result) bool {
		// In JSON a line break can only be padding, and in an event it would end the data.
		result.Data = slices.DeleteFunc(result.Data, func(c byte) bool { return c == '\n' })
		return write(func() error {
			return s.executor.outbox.send(w, dropper(connection), "event: next\ndata: ", result, "\n\n")
		})
	}
	send(":\n\n")
	defer keepAlive(r.Context(), func() { send(":\n\n") })()

	for result := range results {
		if !next(result) {
			return
		}
	}
	switch cause := context.Cause(r.Context()); {
	case errors.Is(cause, errDraining):
		return // without "complete", clients connect again, and reach another replica
	case errors.Is(cause, errTokenEnded):
		next(refusal(auth.Expired()))
	}
	send("event: complete\ndata:\n\n")
}

// keepAlive calls beat now and then, until ctx ends or stop returns.
func keepAlive(ctx context.Context, beat func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	beating.Go(func() {
		ticker := time.NewTicker(keepAliveEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				beat()
			}
		}
	})
	return func() {
		cancel()
		beating.Wait()
	}
}
