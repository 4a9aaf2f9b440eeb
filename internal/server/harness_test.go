package server_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"spangraph/auth"
	"spangraph/auth/authtest"
	"spangraph/internal/access"
	"spangraph/internal/pricing"
	"spangraph/internal/server"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

const (
	anyPort      = "127.0.0.1:0"
	viewerQuery  = `{viewer{subject}}`
	viewerData   = `{"viewer":{"subject":"reader-1"}}`
	spacesQuery  = `{spaces{id}}` // goes through faulty.Spaces
	watchQuery   = `subscription{traceUpdated(space:"sales"){name}}`
	graphQLJSON  = "application/graphql-response+json"
	patience     = 30 * time.Second
	acceptEvents = "Accept: text/event-stream"
)

// faulty is the real store, except for a fault that a test puts into listing spaces and readiness.
type faulty struct {
	*embedded.Store
	fault atomic.Pointer[func(context.Context) error]
}

func (f *faulty) Ready(ctx context.Context) error {
	if fault := f.fault.Load(); fault != nil {
		return (*fault)(ctx)
	}
	return f.Store.Ready(ctx)
}

func (f *faulty) Spaces(ctx context.Context) ([]string, error) {
	if err := f.Ready(ctx); err != nil {
		return nil, err
	}
	return f.Store.Spaces(ctx)
}

type syncBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(text []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(text)
}

func (b *syncBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}

// running is a server with a caller, who may read the space sales.
type running struct {
	*testing.T
	server.Addresses
	server   *server.Server
	provider *authtest.Provider
	store    *faulty
	log      *syncBuffer
	client   *http.Client
	url      string
	token    string
	drain    func() error
}

func configure(t *testing.T, changes ...func(*server.Config)) (*running, server.Config) {
	r := &running{T: t, provider: authtest.NewProvider(t), log: &syncBuffer{}, client: &http.Client{Transport: &http.Transport{}, Timeout: patience}}
	r.store = &faulty{Store: must(embedded.Open(embedded.Config{Dir: t.TempDir(), Rules: trace.Rules{Dialects: dialect.Builtin, Pricer: must(pricing.Load(""))}}))}
	t.Cleanup(func() { r.store.Close() })
	r.token = r.sign(nil)

	logger := slog.New(slog.NewTextHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	config := server.Config{
		Listen:   server.Addresses{API: anyPort, OTLPHTTP: anyPort, OTLPGRPC: anyPort, Metrics: anyPort},
		Store:    r.store,
		Policy:   access.NewPolicy(dialect.Builtin, nil, logger),
		Verifier: must(auth.NewVerifier(t.Context(), auth.Config{JWKSURL: r.provider.URL, Issuer: authtest.Issuer}, logger)),
		Limits:   server.Limits{RequestBytes: 1 << 20, Timeout: patience, Rate: 1000, Burst: 1000, Subscriptions: 100},
		Logger:   logger, DrainTimeout: patience,
	}
	for _, change := range changes {
		change(&config)
	}
	return r, config
}

func start(t *testing.T, changes ...func(*server.Config)) *running {
	r, config := configure(t, changes...)
	r.server = must(server.Listen(config))
	r.Addresses = r.server.Addresses()
	r.url = "http://" + r.API + "/graphql"

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- r.server.Run(ctx) }()
	r.drain = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	t.Cleanup(func() {
		r.client.CloseIdleConnections()
		r.want("the end of Run", r.drain(), nil)
		if strings.Contains(r.log.String(), "eyJ") {
			t.Errorf("the log holds a token:\n%s", r.log)
		}
	})
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *running) want(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (r *running) wantIn(what, text, part string) {
	r.Helper()
	if !strings.Contains(text, part) {
		r.Errorf("%s lacks %q:\n%s", what, part, text)
	}
}

func (r *running) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("it never came about that %s", what)
		}
	}
}

func (r *running) sign(claims map[string]any) string {
	return r.provider.Sign("EdDSA", "EdDSA", authtest.Claims(claims))
}

func (r *running) fail(fault func(context.Context) error) { r.store.fault.Store(&fault) }

func (r *running) write(space, name string) {
	now := time.Now().UTC()
	must(r.store.Write(r.Context(), []store.Batch{{Space: space, Records: []trace.Record{{
		TraceID: fmt.Sprintf("%032x", now.UnixNano()), SpanID: "00000000000000a1", Name: name, OtelKind: "INTERNAL", Status: trace.StatusOK,
		Start: now, End: now, Attributes: trace.Attributes{"gen_ai.request.model": "small"},
	}}}}))
}

func bodyOf(query string) string {
	return string(must(json.Marshal(map[string]string{"query": query})))
}

// open sends JSON with the caller's token. Headers such as "Accept: x" replace those, and "Accept: " removes one.
func (r *running) open(method, url string, body io.Reader, headers ...string) opened {
	r.Helper()
	request := must(http.NewRequestWithContext(r.Context(), method, url, body))
	request.Header = r.headers(append([]string{"Content-Type: application/json"}, headers...))
	request.Host = request.Header.Get("Host")
	response, err := r.client.Do(request)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { response.Body.Close() })
	return opened{reply{status: response.StatusCode, header: response.Header}, response.Body}
}

func (r *running) headers(lines []string) http.Header {
	header := http.Header{"Authorization": {"Bearer " + r.token}}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		if header.Set(name, value); value == "" {
			header.Del(name)
		}
	}
	return header
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (r *running) do(method, url, body string, headers ...string) reply {
	r.Helper()
	return r.send(method, url, strings.NewReader(body), headers...)
}

func (r *running) send(method, url string, body io.Reader, headers ...string) reply {
	r.Helper()
	response := r.open(method, url, body, headers...)
	response.body = string(must(io.ReadAll(response.stream)))
	return response.reply
}

// opened is a reply whose body is still to be read.
type opened struct {
	reply
	stream io.ReadCloser
}

func (r *running) query(query string, headers ...string) reply {
	r.Helper()
	return r.do(http.MethodPost, r.url, bodyOf(query), headers...)
}

// String gives the status, then the gist.
func (r reply) String() string { return fmt.Sprint(r.status, " ", gist(r.body)) }

// gist gives a result's data if it has any, then the codes of its errors.
func gist(text string) string {
	var result server.Result
	if json.Unmarshal([]byte(text), &result) != nil {
		return strings.TrimSpace(text)
	}
	words := []string{strings.ReplaceAll(string(result.Data), "\n", "")}
	for _, err := range result.Errors {
		words = append(words, fmt.Sprint(err.Extensions["code"]))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

type events struct {
	lines *bufio.Scanner
	close func() error
}

func (r *running) events(query string, headers ...string) events {
	r.Helper()
	response := r.open(http.MethodPost, r.url, strings.NewReader(bodyOf(query)), append(headers, acceptEvents)...)
	r.want("the stream's type", response.header.Get("Content-Type"), "text/event-stream; charset=utf-8")
	return events{bufio.NewScanner(response.stream), response.stream.Close}
}

// next gives the next event's name and gist, or "closed".
func (e events) next() string {
	var name string
	for e.lines.Scan() {
		switch field, value, _ := strings.Cut(e.lines.Text(), ":"); field {
		case "event":
			name = value
		case "data":
			return strings.TrimSpace(name + " " + gist(value))
		}
	}
	return "closed"
}

type socket struct {
	*running
	connection *websocket.Conn
}

// dial gives the status of the upgrade too.
func (r *running) dial(headers ...string) (socket, int) {
	r.Helper()
	connection, response, err := websocket.Dial(r.Context(), r.url, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		HTTPClient: r.client, HTTPHeader: r.headers(headers), Subprotocols: []string{"graphql-transport-ws"},
	})
	if response == nil {
		r.Fatal(err)
	}
	if err == nil {
		r.Cleanup(func() { _ = connection.CloseNow() })
	}
	return socket{r, connection}, response.StatusCode
}

// socket connects as a browser does, with its token in connection_init.
func (r *running) socket(token string) socket {
	r.Helper()
	s, _ := r.dial("Authorization: ")
	s.send(`{"type":"connection_init","payload":{"authorization":"Bearer ` + token + `"}}`)
	return s
}

func (r *running) ready(token string) socket {
	r.Helper()
	s := r.socket(token)
	r.want("the answer to connection_init", s.next(), "connection_ack")
	return s
}

func (s socket) send(text string) {
	_ = s.connection.Write(s.Context(), websocket.MessageText, []byte(text)) // next shows a closed connection
}

func (s socket) subscribe(id, query string) {
	s.send(`{"type":"subscribe","id":"` + id + `","payload":` + bodyOf(query) + `}`)
}

// settle returns once the server has dealt with all that was sent, and has sent nothing else.
func (s socket) settle() {
	s.Helper()
	s.send(`{"type":"ping"}`)
	s.want("the answer to ping", s.next(), "pong")
}

// next gives the next message's type, id and gist, or the close code.
func (s socket) next() string {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	var message struct {
		Type, ID string
		Payload  json.RawMessage
	}
	if err := wsjson.Read(ctx, s.connection, &message); err != nil {
		return fmt.Sprint("closed ", int(websocket.CloseStatus(err)))
	}
	payload := string(message.Payload)
	if message.Type == "error" {
		payload = `{"errors":` + payload + `}`
	}
	return strings.TrimSpace(message.Type + " " + message.ID + " " + gist(payload))
}
