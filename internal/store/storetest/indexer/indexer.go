// Package indexer writes spans into Elasticsearch as the OpenTelemetry Collector's exporter does in its
// OTel mapping mode. Spangraph itself only reads Elasticsearch; this feeds its tests and benchmarks.
package indexer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"spangraph/internal/store"
)

// bulkBytes keeps a request small enough for a test server's heap.
const bulkBytes = 4 << 20

// Indexer is a store.Writer, except that a second write of a span leaves a copy, as a sender's retry does.
type Indexer struct {
	URL     string // may hold a user and password
	Dataset string // agent_builder when empty
}

// Write indexes the batches and refreshes the streams that gained documents.
func (x Indexer) Write(ctx context.Context, batches []store.Batch) (store.Receipt, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	streams := map[string]bool{}
	for _, batch := range batches {
		for signal, document := range documents(batch) {
			dataset := cmp.Or(x.Dataset, "agent_builder") + ".otel"
			stream := signal + "-" + dataset + "-" + batch.Space
			streams[stream] = true
			document["data_stream"] = object{"type": signal, "dataset": dataset, "namespace": batch.Space}
			fmt.Fprintf(&body, "{\"create\":{\"_index\":%q}}\n", stream)
			if err := encoder.Encode(document); err != nil {
				return store.Receipt{}, fmt.Errorf("encode a document of trace %v: %w", document["trace_id"], err)
			}
			if body.Len() >= bulkBytes {
				if err := x.bulk(ctx, &body); err != nil {
					return store.Receipt{}, err
				}
			}
		}
	}
	if err := x.bulk(ctx, &body); err != nil || len(streams) == 0 {
		return store.Receipt{}, err
	}
	_, err := x.post(ctx, "/"+strings.Join(slices.Sorted(maps.Keys(streams)), ",")+"/_refresh", nil)
	return store.Receipt{}, err
}

// bulk sends the body and empties it.
func (x Indexer) bulk(ctx context.Context, body *bytes.Buffer) error {
	if body.Len() == 0 {
		return nil
	}
	defer body.Reset()
	reply, err := x.post(ctx, "/_bulk?filter_path=items.*.error", body.Bytes())
	if err != nil {
		return err
	}
	var refused struct {
		Items []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(reply, &refused); err != nil {
		return fmt.Errorf("read the bulk reply: %w", err)
	}
	if len(refused.Items) > 0 {
		return fmt.Errorf("%d documents were refused; the first: %s", len(refused.Items), refused.Items[0])
	}
	return nil
}

func (x Indexer) post(ctx context.Context, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, x.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-ndjson")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("POST %s: %s: %s", path, response.Status, reply)
	}
	return reply, err
}
