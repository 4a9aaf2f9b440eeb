package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spangraph/internal/testenv"
)

// AskElasticsearch sends a request, with the body as JSON unless it is nil, straight to Elasticsearch.
func AskElasticsearch(t testing.TB, method, path string, body any) gjson.Result {
	t.Helper()
	return gjson.ParseBytes(fetch(t, method, testenv.Elasticsearch(t)+path, body))
}

// Gauges reads the Prometheus metrics that have no labels from a --metrics-listen address.
func Gauges(t testing.TB, address string) map[string]float64 {
	t.Helper()
	gauges := map[string]float64{}
	for line := range strings.Lines(Scrape(t, "http://"+address+"/metrics")) {
		var name string
		var value float64
		if _, err := fmt.Sscan(line, &name, &value); err == nil {
			gauges[name] = value
		}
	}
	return gauges
}

// Scrape gives the text at a URL that takes no token.
func Scrape(t testing.TB, url string) string {
	t.Helper()
	return string(fetch(t, http.MethodGet, url, nil))
}

// PeakMemory gives the most bytes that the server has had resident, or 0 where the system does not tell.
func (s *Server) PeakMemory() int64 {
	var kibibytes int64
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(peak, &kibibytes)
	return kibibytes << 10
}

func fetch(t testing.TB, method, url string, body any) []byte {
	t.Helper()
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			t.Fatal(err)
		}
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, &encoded)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %v %s", method, url, err, reply)
	}
	return reply
}
