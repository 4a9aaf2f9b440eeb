package harness

import (
	"bufio"
	"context"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"
)

// Subscription waits for the data of the next result.
type Subscription func() gjson.Result

// Stream subscribes over server-sent events.
func (c Client) Stream(t testing.TB, query string) Subscription {
	t.Helper()
	body := c.send(t, query, "text/event-stream")
	t.Cleanup(func() { body.Close() })
	lines := bufio.NewScanner(body)
	return func() gjson.Result {
		t.Helper()
		for lines.Scan() {
			if result, found := strings.CutPrefix(lines.Text(), "data: "); found {
				return Data(t, gjson.Parse(result))
			}
		}
		t.Fatalf("the event stream ended: %v", lines.Err())
		return gjson.Result{}
	}
}

// Socket subscribes over graphql-transport-ws. The protocol does not confirm a subscription, so spans
// that are written straight away may be missed.
func (c Client) Socket(t testing.TB, query string) Subscription {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	connection, _, err := websocket.Dial(ctx, c.URL, &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}) //nolint:bodyclose // Dial does
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = connection.CloseNow() })
	send := func(message map[string]any) {
		if err := wsjson.Write(ctx, connection, message); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(messageType string) gjson.Result {
		t.Helper()
		_, message, err := connection.Read(ctx)
		if err != nil || gjson.GetBytes(message, "type").Str != messageType {
			t.Fatalf("waiting for %s: %v %s", messageType, err, message)
		}
		return gjson.GetBytes(message, "payload")
	}

	send(map[string]any{"type": "connection_init", "payload": map[string]string{"Authorization": "Bearer " + c.Token}})
	expect("connection_ack")
	send(map[string]any{"type": "subscribe", "id": "1", "payload": c.params(query)})
	return func() gjson.Result { return Data(t, expect("next")) }
}
