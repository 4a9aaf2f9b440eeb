package harness

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"
)

// Token signs a token as an identity provider would. Each has a subject, and so a rate limit, of its own.
func Token(t testing.TB, spaces []string, scopes ...string) string {
	t.Helper()
	return sign(t, jwt.MapClaims{"spaces": spaces}, scopes)
}

// UserToken is limited to one user's traces.
func UserToken(t testing.TB, space, userID string, scopes ...string) string {
	t.Helper()
	return sign(t, jwt.MapClaims{"spaces": []string{space}, "user": userID}, scopes)
}

func sign(t testing.TB, claims jwt.MapClaims, scopes []string) string {
	t.Helper()
	maps.Copy(claims, jwt.MapClaims{"sub": "test-" + rand.Text(), "aud": "spangraph", "exp": time.Now().Add(time.Hour).Unix(), "scope": strings.Join(scopes, " ")})
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

// Variables are those of a GraphQL request.
type Variables = map[string]any

// Client posts GraphQL requests with a token.
type Client struct {
	URL       string
	Token     string
	Operation string    // chooses among several in one document
	Variables Variables // sent with every request
}

// Reader gives a client that may read all of these spaces, content and identity included.
func (s *Server) Reader(t testing.TB, spaces ...string) Client {
	t.Helper()
	return Client{URL: s.URL + "/graphql", Token: Token(t, spaces, "traces:read", "content:read", "identity:read")}
}

// With gives a client that also sends these variables.
func (c Client) With(variables Variables) Client {
	merged := Variables{}
	maps.Copy(merged, c.Variables)
	maps.Copy(merged, variables)
	c.Variables = merged
	return c
}

// Post gives the whole reply, with its errors and extensions.
func (c Client) Post(t testing.TB, query string) gjson.Result {
	t.Helper()
	reply := c.Send(t, query)
	if !json.Valid(reply) {
		t.Fatalf("the reply is no JSON: %.300s", reply)
	}
	return gjson.ParseBytes(reply)
}

// Send gives the reply unread, for callers that time it.
func (c Client) Send(t testing.TB, query string) []byte {
	t.Helper()
	body := c.send(t, query, "application/json")
	defer body.Close()
	reply, err := io.ReadAll(body)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// Query gives the data of a reply that must have no errors.
func (c Client) Query(t testing.TB, query string) gjson.Result {
	t.Helper()
	return Data(t, c.Post(t, query))
}

// Data gives the data of a reply that must have no errors.
func Data(t testing.TB, reply gjson.Result) gjson.Result {
	t.Helper()
	if errors := reply.Get("errors"); errors.Exists() {
		t.Fatalf("errors: %.1000s", errors.Raw)
	}
	return reply.Get("data")
}

func (c Client) params(query string) map[string]any {
	params := map[string]any{"query": query, "variables": c.Variables}
	if c.Operation != "" {
		params["operationName"] = c.Operation
	}
	return params
}

func (c Client) send(t testing.TB, query, accept string) io.ReadCloser {
	t.Helper()
	body, err := json.Marshal(c.params(query))
	if err != nil {
		t.Fatal(err)
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.URL, bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.Token}, "Content-Type": {"application/json"}, "Accept": {accept}}
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	return response.Body
}

// Export gives the status and the whole body of a GET /export.
func (c Client) Export(t testing.TB, parameters string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSuffix(c.URL, "graphql")+"export?"+parameters, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var body strings.Builder
	if _, err := io.Copy(&body, response.Body); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, body.String()
}
