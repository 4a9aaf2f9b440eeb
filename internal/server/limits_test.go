package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"spangraph/internal/server"
)

func TestRequestSize(t *testing.T) {
	const limit = 2000
	r := start(t, func(c *server.Config) { c.Limits.RequestBytes = limit })
	padded := func(text, padding string, size int) string { return text + strings.Repeat(padding, size-len(text)) }
	for size, want := range map[int]string{limit: "200 " + viewerData, limit + 1: "413 LIMIT_EXCEEDED"} {
		body := padded(bodyOf(viewerQuery), " ", size)
		r.want("a declared length", r.do(http.MethodPost, r.url, body), want)
		r.want("chunks", r.send(http.MethodPost, r.url, io.MultiReader(strings.NewReader(body))), want)
		r.want("a URL", r.do(http.MethodGet, r.url+"?"+padded("query="+url.QueryEscape(viewerQuery), "+", size), ""), want)
	}
	r.wantIn("the refusal", r.query(padded(viewerQuery, " ", limit)).body, "size limit of 2000 bytes")

	for size, want := range map[int]string{limit: "pong", limit + 1: "closed 1009"} {
		socket := r.ready(r.token)
		socket.send(padded(`{"type":"ping"}`, " ", size))
		r.want("a message", socket.next(), want)
	}
}

func TestTheParsersOwnLimitHasTheSameCode(t *testing.T) {
	r := start(t)
	r.want("deep nesting", r.query(strings.Repeat("{a", 2000), "Accept: "+graphQLJSON), "400 LIMIT_EXCEEDED")
}

func TestTimeout(t *testing.T) {
	r := start(t, func(c *server.Config) { c.Limits.Timeout = time.Second })
	stream := r.events(watchQuery)
	r.want("a quick query", r.query(viewerQuery), "200 "+viewerData)
	r.fail(func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	r.wantIn("a slow query", r.query(spacesQuery).String(), " TIMEOUT")

	r.write("sales", "late")
	r.want("a subscription outlives the timeout", stream.next(), `next {"traceUpdated":{"name":"late"}}`)

	stalled, _ := io.Pipe()
	defer stalled.Close()
	r.want("a body that never ends", r.send(http.MethodPost, r.url, io.MultiReader(strings.NewReader("{"), stalled)), "400 BAD_USER_INPUT")
}

func TestRate(t *testing.T) {
	r := start(t, func(c *server.Config) { c.Limits.Rate, c.Limits.Burst = 0.001, 3 })
	for range 3 {
		r.want("within the burst", r.query(viewerQuery).status, 200)
	}
	got := r.query(viewerQuery)
	r.want("past it", got, "429 LIMIT_EXCEEDED")
	r.want("the advice", got.header.Get("Retry-After"), "1")
	r.wantIn("the refusal", got.body, "rate limit of 0.001 requests a second")

	socket := r.ready(r.sign(map[string]any{"jti": "another token"}))
	socket.subscribe("a", viewerQuery)
	r.want("the same subject on a socket", socket.next(), "error a LIMIT_EXCEEDED")
	r.want("another subject", r.query(viewerQuery, "Authorization: Bearer "+r.sign(map[string]any{"sub": "reader-2"})).status, 200)
}

func TestEachMCPMessageIsChargedOnce(t *testing.T) {
	const burst = 3
	r := start(t, func(c *server.Config) { c.Limits.Rate, c.Limits.Burst = 0.001, burst })
	post := func(body, token string) string {
		return r.do(http.MethodPost, "http://"+r.API+"/mcp", body, token, "Accept: application/json, text/event-stream").body
	}
	call := func(tool, arguments string) string {
		return `"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}`
	}
	for name, test := range map[string]struct{ message, answer string }{
		"a list":          {`"method":"tools/list"`, "explain_trace"},
		"a good call":     {call("graphql", bodyOf(viewerQuery)), "viewer"},
		"a bad query":     {call("graphql", bodyOf("{")), "BAD_USER_INPUT"},
		"another space":   {call("describe_space", `{"space":"ops"}`), "FORBIDDEN"},
		"bad arguments":   {call("graphql", `{}`), "missing properties"},
		"an unknown tool": {call("absent", `{}`), "unknown tool"},
	} {
		message := func(id int) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,%s}`, id, test.message) }
		token := "Authorization: Bearer " + r.sign(map[string]any{"sub": name})
		r.wantIn(name, post(message(1), token), test.answer)
		for i, want := range []int{200, 200, 429} {
			r.want(fmt.Sprint("query ", i, " after ", name), r.query(viewerQuery, token).status, want)
		}

		var batch []string
		for id := range burst + 2 {
			batch = append(batch, message(id))
		}
		replies := post("["+strings.Join(batch, ",")+"]", "Authorization: Bearer "+r.sign(map[string]any{"sub": name + " in a batch"}))
		r.want("answers in a batch of "+name, strings.Count(replies, test.answer), burst)
		r.want("refusals in a batch of "+name, strings.Count(replies, "over the rate limit"), 2)
	}
}

func TestSubscriptionsPerSubject(t *testing.T) {
	r := start(t, func(c *server.Config) { c.Limits.Subscriptions = 2 })
	stream, socket := r.events(watchQuery), r.ready(r.token)
	socket.subscribe("a", watchQuery)
	socket.settle()

	socket.subscribe("b", watchQuery)
	r.want("a third on the socket", socket.next(), "error b LIMIT_EXCEEDED")
	got := r.query(watchQuery, acceptEvents)
	r.want("a third as a stream", got, "429 LIMIT_EXCEEDED")
	r.wantIn("the refusal", got.body, "limit of 2 open subscriptions")
	r.events(watchQuery, "Authorization: Bearer "+r.sign(map[string]any{"sub": "reader-2"}))

	for _, end := range []func() error{stream.close, socket.connection.CloseNow} {
		_ = end()
		r.eventually("the place is free again", func() bool {
			return r.open(http.MethodPost, r.url, strings.NewReader(bodyOf(watchQuery)), acceptEvents).status == http.StatusOK
		})
	}
}
