package server

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/auth"
	"spangraph/internal/fault"
)

// serveGraphQL speaks GraphQL over HTTP, WebSocket and server-sent events. gqlgen's own transports
// depart from these protocols in their statuses, close codes and bounds.
func (s *Server) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	isSocket := strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
	switch {
	case isSocket && r.Header.Get("Authorization") == "":
		s.serveSocket(w, r) // a browser cannot set the header, and sends its token in connection_init
	case isSocket:
		s.authenticated(http.HandlerFunc(s.serveSocket)).ServeHTTP(w, r)
	default:
		compress(s.authenticated(http.HandlerFunc(s.serveOperation))).ServeHTTP(w, r)
	}
}

// authenticated answers 401 unless the request has a good token, and passes its grant on in the context.
func (s *Server) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		grant, err := s.config.Verifier.VerifyHeader(r.Context(), r.Header.Get("Authorization"))
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(auth.WithGrant(r.Context(), grant)))
	})
}

func (s *Server) serveOperation(w http.ResponseWriter, r *http.Request) {
	mediaType, err := negotiate(r)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	if r.Method == http.MethodPost { // net/http lifts the deadline at the end of the body
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(s.config.Limits.Timeout))
	}
	params, err := s.config.Limits.readParams(w, r)
	if err != nil {
		s.refuse(w, r, err)
		return
	}

	operation, refused := s.executor.prepare(r.Context(), params)
	switch {
	case refused != nil && mediaType == eventStream && statusOf(refused, plainJSON) == http.StatusOK:
		s.stream(w, r, only(refused))
	case refused != nil:
		s.reply(w, r, refused)
	case operation.Operation.Operation == ast.Mutation && r.Method == http.MethodGet:
		w.Header().Set("Allow", http.MethodPost)
		s.refuse(w, r, withStatus(http.StatusMethodNotAllowed, fault.BadUserInput, "send mutations with POST"))
	case operation.Operation.Operation == ast.Subscription && !acceptsEvents(r):
		s.refuse(w, r, withStatus(http.StatusNotAcceptable, fault.BadUserInput, "subscribe over WebSocket, or with Accept: %s", eventStream))
	case operation.Operation.Operation == ast.Subscription:
		s.streamSubscription(w, r, operation)
	case mediaType == eventStream:
		s.stream(w, r, only(s.executor.answer(r.Context(), operation)))
	default:
		s.reply(w, r, s.executor.answer(r.Context(), operation))
	}
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	s.reply(w, r, s.executor.refuse(r.Context(), err))
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, result *Result) {
	mediaType, _ := negotiate(r)
	if mediaType == eventStream {
		mediaType = plainJSON
	}
	s.replyWith(w, result, mediaType, statusOf(result, mediaType))
}

func (s *Server) replyWith(w http.ResponseWriter, result *Result, mediaType string, status int) {
	header := w.Header()
	header.Set("Content-Type", mediaType+"; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="spangraph"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Now().Add(writeTimeout))
	w.WriteHeader(status)
	_ = s.executor.outbox.send(w, dropper(connection), "", result, "\n") // it fails only when the caller has left
}

func dropper(connection *http.ResponseController) func() {
	return func() { _ = connection.SetWriteDeadline(time.Now()) }
}

// around gives the result's JSON before and after its Data. That is JSON already, and encoding/json would scan it all again.
func (r *Result) around() (head, tail string) {
	rest, err := json.Marshal(Result{Errors: r.Errors, Extensions: r.Extensions})
	switch {
	case err != nil:
		r.Errors, r.Extensions = refusal(err).Errors, nil
		return r.around()
	case r.Data == nil:
		return string(rest), ""
	case len(rest) > len("{}"):
		return `{"data":`, "," + string(rest[1:])
	}
	return `{"data":`, "}"
}

func (r *Result) json() []byte {
	head, tail := r.around()
	return slices.Concat([]byte(head), r.Data, []byte(tail))
}
