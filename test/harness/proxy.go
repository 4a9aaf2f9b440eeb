package harness

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// Meter stands between a server and Elasticsearch, so that tests need not take the server's word for its work.
type Meter struct {
	URL             string
	requests, bytes atomic.Int64
}

// Traffic is the requests about data that a Meter passed on, and the size of their replies.
type Traffic struct{ Requests, Bytes int64 }

// NewMeter passes requests on to the target until the test ends.
func NewMeter(t testing.TB, target string) *Meter {
	t.Helper()
	address, err := url.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	meter, proxy := &Meter{}, httputil.NewSingleHostReverseProxy(address)
	proxy.ModifyResponse = func(response *http.Response) error {
		// A server lists the streams by itself, at a moment of its own soon after it starts.
		if path := response.Request.URL.Path; !strings.HasPrefix(path, "/_resolve/") || !strings.Contains(path, "*") {
			meter.requests.Add(1)
			response.Body = meteredBody{response.Body, &meter.bytes}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	meter.URL = server.URL
	return meter
}

// During gives the traffic while work runs.
func (m *Meter) During(work func()) Traffic {
	requests, bytes := m.requests.Load(), m.bytes.Load()
	work()
	return Traffic{m.requests.Load() - requests, m.bytes.Load() - bytes}
}

type meteredBody struct {
	io.ReadCloser
	bytes *atomic.Int64
}

func (b meteredBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.bytes.Add(int64(n))
	return n, err
}
