package main

import (
	"net/http"
	"strings"
	"testing"

	"spangraph/internal/testenv"
)

func TestDevOnElasticsearchNamesAClassicAPMStream(t *testing.T) {
	m, url, space := newMachine(t), testenv.Elasticsearch(t), testenv.Space(t)
	stream := "traces-apm-" + space
	send := func(method, path, body string) {
		request := must(http.NewRequest(method, url+path, strings.NewReader(body)))
		request.Header.Set("Content-Type", "application/json")
		response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // on the next line
		defer response.Body.Close()
		if response.StatusCode >= http.StatusMultipleChoices {
			t.Fatalf("%s %s: %s", method, path, response.Status)
		}
	}
	send(http.MethodPut, "/_index_template/"+stream, `{"index_patterns": ["`+stream+`"], "data_stream": {}, "priority": 500}`)
	send(http.MethodPost, "/"+stream+"/_doc", `{"@timestamp": "2026-03-02T12:00:00Z", "trace": {"id": "0af7651916cd43dd8448eb211c80319c"}}`)

	dev := m.start("dev", "--elasticsearch", url)
	dev.await(`Found, but not read: .*traces-apm-.* classic APM .* mapping mode otel, and pass --dataset generic`)
	const ask = `{ unreadStreams { name advice } }`
	wantIn(t, "the unread streams", dev.query(m.succeed("token", "--space", space), ask), `[{"name":"`+stream+`","advice":"The mappings of classic APM`)
	want(t, "those of another space", dev.query(m.succeed("token", "--space", testenv.Space(t)), ask), `{"unreadStreams":[]}`)
}
