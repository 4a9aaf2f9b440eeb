package server_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"spangraph/auth/authtest"
)

func TestBadTokensOnEveryTransport(t *testing.T) {
	r := start(t)
	for _, algorithm := range []string{"RS256", "ES256", "EdDSA"} {
		token := r.provider.Sign(algorithm, algorithm, authtest.Claims(nil))
		r.want(algorithm+" over HTTP", r.query(viewerQuery, "Authorization: Bearer "+token), "200 "+viewerData)
		r.want(algorithm+" over SSE", r.events(viewerQuery, "Authorization: Bearer "+token).next(), "next "+viewerData)
		r.ready(token)
	}
	tokens := r.provider.BadTokens()
	tokens["empty"] = ""
	for name, token := range tokens {
		header := "Authorization: Bearer " + token
		got := r.query(viewerQuery, header)
		r.want(name+" over HTTP", got, "401 UNAUTHENTICATED")
		r.wantIn(name+": the challenge", got.header.Get("WWW-Authenticate"), "Bearer")
		r.want(name+" over SSE", r.query(watchQuery, header, acceptEvents), "401 UNAUTHENTICATED")
		_, status := r.dial(header)
		r.want(name+" in a WebSocket's header", status, 401)
		r.want(name+" in connection_init", r.socket(token).next(), "closed 4401")
		r.want(name+" over OTLP", r.do(http.MethodPost, "http://"+r.OTLPHTTP+"/v1/traces", "{}", header).status, 401)
	}
}

func TestSubscriptions(t *testing.T) {
	r := start(t)
	const query = `subscription{traceUpdated(space:"sales"){name root{attributes}}}`
	stream, socket := r.events(query), r.ready(r.token)
	socket.subscribe("a", query)
	socket.settle()
	for _, name := range []string{"first", "second"} {
		r.write("sales-eu", "unseen")
		r.write("sales", name)
		want := `{"traceUpdated":{"name":"` + name + `","root":{"attributes":{"gen_ai.request.model":"small"}}}}`
		r.want("an event", stream.next(), "next "+want)
		r.want("a message", socket.next(), "next a "+want)
	}

	socket.send(`{"type":"complete","id":"a"}`)
	socket.subscribe("a", viewerQuery)
	r.want("a query under a freed id", []string{socket.next(), socket.next()}, []string{"next a " + viewerData, "complete a"})
	r.write("sales", "third")
	stream.next()
	socket.settle()
}

func TestRefusedOperationsOnStreams(t *testing.T) {
	r := start(t)
	socket := r.ready(r.token)
	for query, code := range map[string]string{
		`subscription{traceUpdated(space:"ops"){name}}`:                     "FORBIDDEN",
		`subscription{traceUpdated(space:"sales",filter:{text:"x"}){name}}`: "FORBIDDEN",
		`subscription{nothing}`:                                             "BAD_USER_INPUT",
	} {
		stream := r.events(query)
		r.want(query, []string{stream.next(), stream.next(), stream.next()}, []string{"next " + code, "complete", "closed"})
		socket.subscribe("a", query)
		r.want(query, socket.next(), "error a "+code)
		socket.settle()
	}
}

func TestSocketProtocol(t *testing.T) {
	r := start(t)
	const init = `{"type":"connection_init"}`
	watch := `{"type":"subscribe","id":"a","payload":` + bodyOf(watchQuery) + `}`
	for _, test := range []struct {
		name, header string
		send         []string
		want         []string
	}{
		{"a token in the header", "", []string{init}, []string{"connection_ack"}},
		{"a token among nested headers", "Authorization: ", []string{`{"type":"connection_init","payload":{"headers":{"Authorization":"Bearer ` + r.token + `"}}}`}, []string{"connection_ack"}},
		{"no token", "Authorization: ", []string{init}, []string{"closed 4401"}},
		{"saying nothing", "", nil, []string{"closed 4408"}},
		{"subscribing first", "", []string{watch}, []string{"closed 4401"}},
		{"a second init", "", []string{init, init}, []string{"connection_ack", "closed 4429"}},
		{"an id twice", "", []string{init, watch, watch}, []string{"connection_ack", "closed 4409"}},
		{"not JSON", "", []string{init, "hello"}, []string{"connection_ack", "closed 4400"}},
		{"no payload", "", []string{init, `{"type":"subscribe","id":"a"}`}, []string{"connection_ack", "closed 4400"}},
	} {
		socket, _ := r.dial(test.header)
		for _, message := range test.send {
			socket.send(message)
		}
		for _, want := range test.want {
			r.want(test.name, socket.next(), want)
		}
	}
}

func TestSubscriptionsEndWithTheirToken(t *testing.T) {
	r := start(t)
	expiry := time.Now().Add(10 * time.Second).Truncate(time.Second)
	token := r.sign(map[string]any{"exp": expiry.Unix()})
	stream, socket := r.events(watchQuery, "Authorization: Bearer "+token), r.ready(token)
	socket.subscribe("a", watchQuery)

	r.want("the stream", []string{stream.next(), stream.next(), stream.next()}, []string{"next UNAUTHENTICATED", "complete", "closed"})
	r.want("it lasted until the expiry", time.Now().Before(expiry), false)
	r.want("the socket", socket.next(), "closed 4403")
}

func TestDrainFinishesRequestsAndEndsSubscriptions(t *testing.T) {
	r := start(t)
	r.write("sales", "first")
	arrived, proceed := make(chan struct{}), make(chan struct{})
	r.fail(func(ctx context.Context) error {
		arrived <- struct{}{}
		<-proceed
		return ctx.Err()
	})
	stream, socket, answer := r.events(watchQuery), r.ready(r.token), make(chan reply)
	socket.subscribe("live", watchQuery)
	socket.subscribe("a", spacesQuery)
	go func() { answer <- r.query(spacesQuery) }()
	<-arrived
	<-arrived

	go r.drain() //nolint:errcheck // the clean-up checks it
	r.want("the stream ends unfinished, so that its client comes back", stream.next(), "closed")
	close(proceed)
	const spaces = `{"spaces":[{"id":"sales"}]}`
	r.want("the request", <-answer, "200 "+spaces)
	r.want("the socket", []string{socket.next(), socket.next(), socket.next()}, []string{"next a " + spaces, "complete a", "closed 1001"})
}

func TestACallerWhoLeavesCancelsTheWork(t *testing.T) {
	r := start(t)
	arrived, ended := make(chan struct{}), make(chan error)
	r.fail(func(ctx context.Context) error {
		arrived <- struct{}{}
		<-ctx.Done()
		ended <- ctx.Err()
		return ctx.Err()
	})
	ctx, leave := context.WithCancel(t.Context())
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, r.url, strings.NewReader(bodyOf(spacesQuery))))
	request.Header = r.headers([]string{"Content-Type: application/json"})
	go r.client.Do(request) //nolint:errcheck // it is abandoned
	<-arrived
	leave()
	r.want("over HTTP", <-ended, context.Canceled)

	socket := r.ready(r.token)
	socket.subscribe("a", spacesQuery)
	<-arrived
	_ = socket.connection.CloseNow()
	r.want("over WebSocket", <-ended, context.Canceled)
}
