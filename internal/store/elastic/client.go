package elastic

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v8"
	jsoniter "github.com/json-iterator/go"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

const (
	maxAttempts  = 4
	firstBackoff = 100 * time.Millisecond
)

type client struct {
	base        *elasticsearch.BaseClient
	connections *http.Transport
}

func newClient(config Config) (*client, error) {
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
	return &client{base: base, connections: connections}, nil
}

// refusal is an error that Elasticsearch reported. Its reasons can quote a caller's search text, so
// only its type is kept.
type refusal struct {
	Status int `json:"status"`
	Cause  struct {
		Type string `json:"type"`
	} `json:"error"`
}

func (r *refusal) Error() string { return fmt.Sprintf("status %d %s", r.Status, r.Cause.Type) }

// errPartial stands for a reply that lacks the data of some shards.
var errPartial = errors.New("shards failed or timed out")

func refusedWith(err error, statuses ...int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, refused.Status)
}

// request is one call. Its path is made of checked names alone.
type request struct {
	method, path string
	body         []any // one JSON document, or the lines of a multi-search
}

// call sends the request and decodes the reply, which check may refuse. What may pass is retried.
func call[Reply any](ctx context.Context, c *client, r request, check func(*Reply) error) (*Reply, error) {
	var body bytes.Buffer
	for _, line := range r.body {
		if err := json.NewEncoder(&body).Encode(line); err != nil {
			return nil, fmt.Errorf("encoding a request to Elasticsearch: %w", err)
		}
	}
	for attempt, backoff := 1, firstBackoff; ; attempt, backoff = attempt+1, backoff*2 {
		reply := new(Reply)
		err := c.send(ctx, r, body.Bytes(), reply)
		if err == nil && check != nil {
			err = check(reply)
		}
		if err == nil {
			return reply, nil
		}
		if attempt == maxAttempts || !mayPass(err) {
			return nil, explain(ctx, err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(backoff/2 + rand.N(backoff)):
		}
	}
}

func (c *client) send(ctx context.Context, r request, body []byte, reply any) error {
	outgoing, err := http.NewRequestWithContext(ctx, r.method, r.path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	outgoing.Header.Set("Content-Type", "application/json")
	if len(r.body) > 1 {
		outgoing.Header.Set("Content-Type", "application/x-ndjson")
	}
	store.TallyOf(ctx).Requests.Add(1)
	response, err := c.base.Perform(outgoing)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		refused := new(refusal)
		_ = decoder.Unmarshal(text, refused) // a proxy's error page says nothing of use
		refused.Status = response.StatusCode
		return refused
	}
	if decoder.Unmarshal(text, reply) != nil {
		return errUnreadable
	}
	return nil
}

// decoder reads rows in half the time of encoding/json, and keeps the digits of a long.
var decoder = jsoniter.Config{UseNumber: true}.Froze()

// errUnreadable replaces the decoder's error, which quotes the reply and so maybe content.
var errUnreadable = errors.New("the reply is not the expected JSON")

func mayPass(err error) bool {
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
