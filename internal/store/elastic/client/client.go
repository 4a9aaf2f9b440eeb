// Package client speaks HTTP, the Query DSL and ES|QL to Elasticsearch. A failed or partial reply is always an error.
package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/elastic/go-elasticsearch/v8"
	jsoniter "github.com/json-iterator/go"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

const (
	maxAttempts  = 4
	firstBackoff = 100 * time.Millisecond
)

// Config says where the cluster is. Give either URL or CloudID.
type Config struct {
	URL      string
	CloudID  string
	APIKey   string
	Username string
	Password string
	CAFile   string
}

// Client is safe for concurrent use.
type Client struct {
	base        *elasticsearch.BaseClient
	connections *http.Transport
	// preference sends all searches to the same copy of each shard. Copies refresh at different moments.
	preference string
}

// New does not wait for the cluster, which may be down.
func New(config Config) (*Client, error) {
	connections := http.DefaultTransport.(*http.Transport).Clone()
	connections.MaxIdleConnsPerHost = 64
	settings := elasticsearch.Config{
		CloudID: config.CloudID, APIKey: config.APIKey, Username: config.Username, Password: config.Password,
		Transport: connections, DisableRetry: true, // its retries know nothing of a failure inside a 200
	}
	if (config.URL == "") == (config.CloudID == "") { // with neither, the library would pick an address
		return nil, errors.New("give either an Elasticsearch URL or a cloud id")
	}
	if config.URL != "" {
		if address, err := url.Parse(config.URL); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return nil, errors.New("the Elasticsearch URL must look like https://host:9200")
		}
		settings.Addresses = []string{config.URL}
		// A cluster without TLS is near, and compressing its replies takes longer than sending them.
		connections.DisableCompression = strings.HasPrefix(config.URL, "http:")
	}
	if config.CAFile != "" {
		var err error
		if settings.CACert, err = os.ReadFile(config.CAFile); err != nil {
			return nil, fmt.Errorf("reading the Elasticsearch CA file: %w", err)
		}
	}
	base, err := elasticsearch.NewBaseClient(settings)
	if err != nil {
		return nil, fmt.Errorf("setting up the Elasticsearch client: %w", err)
	}
	return &Client{base: base, connections: connections, preference: rand.Text()}, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.connections.CloseIdleConnections() }

// refusal is an error that Elasticsearch reported. Its reasons can quote a caller's search text, so
// they are not kept.
type refusal struct {
	Status int `json:"status"`
	Cause  struct {
		Type  string `json:"type"`
		Roots []struct {
			IndexUUID string `json:"index_uuid"`
		} `json:"root_cause"`
	} `json:"error"`
}

func (r *refusal) Error() string { return fmt.Sprintf("status %d %s", r.Status, r.Cause.Type) }

// ErrPartial stands for a reply that lacks the data of some shards.
var ErrPartial = errors.New("shards failed or timed out")

// Only Elasticsearch's own types of error say what is wrong. A proxy can answer with any status.

// IsAbsent reports whether Elasticsearch has no such stream or index.
func IsAbsent(err error) bool { return refusedAs(err, "index_not_found_exception") }

// IsForbidden reports whether the credentials may not read something.
func IsForbidden(err error) bool {
	return refusedWith(err, http.StatusForbidden) && refusedAs(err, "security_exception")
}

// IsInvalid reports whether Elasticsearch cannot do what a request asks.
func IsInvalid(err error) bool { return refusedWith(err, http.StatusBadRequest) && !refusedAs(err, "") }

// IsOutOfMemory reports whether Elasticsearch stopped a request for the memory that it would take.
func IsOutOfMemory(err error) bool { return refusedAs(err, "circuit_breaking_exception") }

func refusedAs(err error, cause string) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.Cause.Type == cause
}

func refusedWith(err error, status int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.Status == status
}

// Request is one call. Its path is made of checked names alone.
type Request struct {
	Method, Path string
	Body         []any // one JSON document, or the lines of a multi-search
}

// Call sends the request and decodes the reply, which check may refuse.
func Call[Reply any](ctx context.Context, c *Client, r Request, check func(*Reply) error) (*Reply, error) {
	return call(ctx, c, r, func(text []byte) (*Reply, error) {
		reply := new(Reply)
		if decoder.Unmarshal(text, reply) != nil {
			return nil, errUnreadable
		} else if check != nil {
			return reply, check(reply)
		}
		return reply, nil
	})
}

// call retries what may pass.
func call[Reply any](ctx context.Context, c *Client, r Request, read func([]byte) (*Reply, error)) (*Reply, error) {
	var body bytes.Buffer
	for _, line := range r.Body {
		if err := json.NewEncoder(&body).Encode(line); err != nil {
			return nil, fmt.Errorf("encoding a request to Elasticsearch: %w", err)
		}
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = firstBackoff, 2
	reply, err := backoff.Retry(ctx, func() (reply *Reply, err error) {
		if err = c.send(ctx, r, body.Bytes(), func(text []byte) (err error) {
			reply, err = read(text)
			return err
		}); err != nil && !MayPass(err) {
			err = backoff.Permanent(err)
		}
		return reply, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxAttempts))
	if err != nil {
		return nil, explain(ctx, err)
	}
	return reply, nil
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// send passes the reply to read, which must not keep it.
func (c *Client) send(ctx context.Context, r Request, body []byte, read func([]byte) error) error {
	outgoing, err := http.NewRequestWithContext(ctx, r.Method, r.Path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	outgoing.Header.Set("Content-Type", "application/json")
	if len(r.Body) > 1 {
		outgoing.Header.Set("Content-Type", "application/x-ndjson")
	}
	store.TallyOf(ctx).Requests.Add(1)
	response, err := c.base.Perform(outgoing)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	text := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(text)
	text.Reset()
	if _, err := text.ReadFrom(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		refused := new(refusal)
		_ = decoder.Unmarshal(text.Bytes(), refused) // a proxy's error page says nothing of use
		refused.Status = response.StatusCode
		return refused
	}
	return read(text.Bytes())
}

// decoder reads documents in half the time of encoding/json, and keeps the digits of a long.
var decoder = jsoniter.Config{UseNumber: true}.Froze()

// errUnreadable replaces the decoder's error, which quotes the reply and so maybe content.
var errUnreadable = errors.New("the reply is not the expected JSON")

// MayPass reports whether asking again could help.
func MayPass(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return !ok || refused.Status == http.StatusTooManyRequests || refused.Status >= http.StatusInternalServerError
}

func explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case refusedWith(err, http.StatusUnauthorized):
		return fault.Wrap(err, fault.Unavailable, "Elasticsearch refuses this server's credentials; ask its operator to renew them")
	case refusedWith(err, http.StatusForbidden):
		return fault.Wrap(err, fault.Unavailable,
			"this server's Elasticsearch credentials may not read the space; ask its operator to grant read on its traces and logs streams")
	case refusedWith(err, http.StatusTooManyRequests):
		return fault.Wrap(err, fault.Unavailable, "Elasticsearch is overloaded; try again shortly, or narrow the range")
	default:
		return fault.Wrap(err, fault.Unavailable, "Elasticsearch gave no complete answer; try again shortly")
	}
}
