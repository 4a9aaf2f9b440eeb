package elastic_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/testenv"
)

// proxy stands before the real Elasticsearch, to record requests and to inject faults.
type proxy struct {
	*httptest.Server
	mutex    sync.Mutex
	requests []recorded
	fault    func(http.ResponseWriter, *http.Request) (handled bool)
}

type recorded struct {
	path string
	body []byte
}

func newProxy(t *testing.T, start func(http.Handler) *httptest.Server) *proxy {
	t.Helper()
	target, err := url.Parse(testenv.Elasticsearch(t))
	if err != nil {
		t.Fatal(err)
	}
	p, forward := new(proxy), httputil.NewSingleHostReverseProxy(target)
	p.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		p.mutex.Lock()
		p.requests = append(p.requests, recorded{r.URL.Path, body})
		fault := p.fault
		p.mutex.Unlock()
		if fault == nil || !fault(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *proxy) config() client.Config { return client.Config{URL: p.URL} }

func (p *proxy) inject(fault func(http.ResponseWriter, *http.Request) bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.fault = fault
}

// take gives the requests since it was last called.
func (p *proxy) take() []recorded {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	requests := p.requests
	p.requests = nil
	return requests
}

func bodyOf(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}
