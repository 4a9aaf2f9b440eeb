package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/auth"
	"spangraph/internal/fault"
)

const (
	socketProtocol = "graphql-transport-ws"
	initTimeout    = 10 * time.Second
	maxInitBytes   = 64 << 10 // all that a caller without a token can make us hold
)

// The protocol's close codes. Its clients give up after 4401, and after 4403 connect again with a fresh token.
const (
	closeBadRequest     websocket.StatusCode = 4400
	closeUnauthorized   websocket.StatusCode = 4401
	closeForbidden      websocket.StatusCode = 4403
	closeBadSubprotocol websocket.StatusCode = 4406
	closeInitTimeout    websocket.StatusCode = 4408
	closeDuplicateID    websocket.StatusCode = 4409
	closeSecondInit     websocket.StatusCode = 4429
)

type socketMessage struct {
	Type    string          `json:"type"`
	ID      string          `json:"id,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// socket is one connection that speaks graphql-transport-ws.
type socket struct {
	server     *Server
	connection *websocket.Conn

	mutex  sync.Mutex
	active map[string]*context.CancelFunc
	// Each operation holds running for reading, so that a drain can wait for those under way.
	running sync.RWMutex
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.sockets.Add(1) // before the hijack, while Shutdown still waits for this request
	defer s.sockets.Done()
	connection, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols:       []string{socketProtocol},
		InsecureSkipVerify: s.allowsOrigin(r), // otherwise only the server's own pages pass
	})
	if err != nil {
		return // Accept has answered
	}
	defer connection.CloseNow() //nolint:errcheck // it fails only when already closed
	socket := &socket{server: s, connection: connection, active: map[string]*context.CancelFunc{}}
	if connection.Subprotocol() != socketProtocol {
		socket.close(closeBadSubprotocol, "use the subprotocol "+socketProtocol)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.overdue, cancel)() // net/http does not close hijacked connections
	if grant, ok := socket.initialise(ctx); ok {
		socket.serve(auth.WithGrant(ctx, grant))
	}
}

// initialise waits for connection_init, whose token wins over the upgrade request's.
func (s *socket) initialise(ctx context.Context) (auth.Grant, bool) {
	s.connection.SetReadLimit(maxInitBytes)
	defer time.AfterFunc(initTimeout, func() { s.close(closeInitTimeout, "connection_init did not arrive in time") }).Stop()
	defer context.AfterFunc(s.server.draining, func() { s.close(websocket.StatusGoingAway, errDraining.Error()) })()

	message, ok := s.read(ctx)
	if !ok {
		return auth.Grant{}, false
	}
	if message.Type != "connection_init" {
		s.close(closeUnauthorized, "send connection_init first")
		return auth.Grant{}, false
	}
	// Field names match in any case. Some clients nest what they would have sent as headers.
	var payload struct {
		Authorization string
		Headers       struct{ Authorization string }
	}
	if message.Payload != nil && json.Unmarshal(message.Payload, &payload) != nil {
		s.close(closeBadRequest, `the payload of connection_init must be like {"Authorization": "Bearer TOKEN"}`)
		return auth.Grant{}, false
	}
	grant := auth.GrantOf(ctx)
	if authorization := cmp.Or(payload.Authorization, payload.Headers.Authorization); authorization != "" || grant.Subject == "" {
		var err error
		if grant, err = s.server.config.Verifier.VerifyHeader(ctx, authorization); err != nil {
			s.server.executor.refuse(ctx, err)
			known, code := fault.Of(err), closeUnauthorized
			if known.Code == fault.Unavailable {
				code = websocket.StatusTryAgainLater
			}
			s.close(code, string(known.Code)+": "+known.Message)
			return auth.Grant{}, false
		}
	}
	s.connection.SetReadLimit(s.server.config.Limits.RequestBytes)
	s.send(socketMessage{Type: "connection_ack"})
	return grant, true
}

func (s *socket) serve(ctx context.Context) {
	ctx, hangUp := context.WithCancel(ctx)
	valid, stop := s.server.whileValid(ctx)
	defer stop()
	defer keepAlive(ctx, func() { s.ping(ctx) })()
	defer hangUp()
	context.AfterFunc(valid, func() {
		switch cause := context.Cause(valid); {
		case errors.Is(cause, errTokenEnded):
			s.close(closeForbidden, string(fault.Unauthenticated)+": "+cause.Error())
		case errors.Is(cause, errDraining):
			s.running.Lock()
			defer s.running.Unlock()
			s.close(websocket.StatusGoingAway, cause.Error())
		}
	})

	for {
		message, ok := s.read(ctx)
		if !ok {
			return
		}
		switch {
		case message.Type == "subscribe" && message.ID != "":
			s.begin(ctx, valid, message)
		case message.Type == "complete":
			s.end(message.ID, nil)
		case message.Type == "connection_init":
			s.close(closeSecondInit, "connection_init was sent twice")
			return
		default:
			s.close(closeBadRequest, "not a message that a client sends in "+socketProtocol)
			return
		}
	}
}

// begin starts an operation. A subscription ends with valid; a query may finish during a drain.
func (s *socket) begin(ctx, valid context.Context, message socketMessage) {
	executor := s.server.executor
	params, err := paramsOfJSON(message.Payload)
	if err != nil {
		s.close(closeBadRequest, "the payload of subscribe must be a GraphQL request")
		return
	}
	operation, refused := executor.prepare(ctx, params)
	if refused == nil && operation.Operation.Operation == ast.Subscription {
		ctx = valid
	}
	ctx, cancel := context.WithCancel(ctx)
	s.mutex.Lock()
	_, taken := s.active[message.ID]
	s.active[message.ID] = &cancel
	s.mutex.Unlock()
	if taken {
		s.close(closeDuplicateID, "an operation with this id is running")
		return
	}

	var results iter.Seq[*Result]
	switch {
	case refused != nil:
		// Answered before the next message is read, so that a flood of refused requests piles nothing up.
		s.deliver(ctx, message.ID, &cancel, only(refused))
		return
	case operation.Operation.Operation == ast.Subscription:
		// Started here, so that it is listening by the time any later message is answered.
		if results, refused = executor.subscribe(ctx, operation); refused != nil {
			results = only(refused)
		}
	default:
		results = func(yield func(*Result) bool) { yield(executor.answer(ctx, operation)) }
	}
	s.running.RLock()
	go func() {
		defer s.running.RUnlock()
		s.deliver(ctx, message.ID, &cancel, results)
	}()
}

func (s *socket) deliver(ctx context.Context, id string, cancel *context.CancelFunc, results iter.Seq[*Result]) {
	last := socketMessage{Type: "complete", ID: id}
	for result := range results {
		switch {
		case ctx.Err() != nil:
		case result.Data == nil:
			last.Type = "error"
			last.Payload, _ = json.Marshal(result.Errors)
		default:
			s.sendResult(id, result)
		}
	}
	wanted := ctx.Err() == nil
	s.end(id, cancel) // first, since the client may use the id again as soon as it has the last message
	if wanted {
		s.send(last)
	}
}

// end cancels the operation with this id. If which is given, it does so only while the id is that one's.
func (s *socket) end(id string, which *context.CancelFunc) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if cancel := s.active[id]; cancel != nil && (which == nil || which == cancel) {
		(*cancel)()
		delete(s.active, id)
	}
}

// read gives the next message that is neither ping nor pong.
func (s *socket) read(ctx context.Context) (socketMessage, bool) {
	for {
		var message socketMessage
		_, text, err := s.connection.Read(ctx)
		if err != nil {
			return message, false
		}
		if json.Unmarshal(text, &message) != nil {
			s.close(closeBadRequest, "a message must be a JSON object with a type")
			return message, false
		}
		switch message.Type {
		case "ping":
			s.send(socketMessage{Type: "pong"})
		case "pong":
		default:
			return message, true
		}
	}
}

// send closes the connection when it fails, which ends the loop that reads.
func (s *socket) send(message socketMessage) {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	if wsjson.Write(ctx, s.connection, message) != nil {
		_ = s.connection.CloseNow()
	}
}

func (s *socket) sendResult(id string, result *Result) {
	defer result.sent()
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	quoted, _ := json.Marshal(id) // a text always can be
	w, err := s.connection.Writer(ctx, websocket.MessageText)
	if err != nil || s.server.executor.outbox.send(w, cancel, `{"type":"next","id":`+string(quoted)+`,"payload":`, result, "}") != nil || w.Close() != nil {
		_ = s.connection.CloseNow()
	}
}

// ping finds the peers that vanished without a word, whose subscriptions would stay taken.
func (s *socket) ping(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if s.connection.Ping(ctx) != nil {
		_ = s.connection.CloseNow()
	}
}

func (s *socket) close(code websocket.StatusCode, reason string) {
	const maxReasonBytes = 123
	_ = s.connection.Close(code, strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], ""))
}
