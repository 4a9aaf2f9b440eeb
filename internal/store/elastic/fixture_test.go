package elastic_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

var midnight = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func hours(from, to float64) query.Range {
	return query.Range{From: midnight.Add(time.Duration(from * float64(time.Hour))), To: midnight.Add(time.Duration(to * float64(time.Hour)))}
}

// messy is three days of Agent Builder traffic from midnight on, which tests share and do not change.
var messy struct {
	once   sync.Once
	space  string
	ledger []corpus.Round
	err    error
}

func messySpace(t *testing.T) string {
	t.Helper()
	messy.once.Do(func() {
		messy.space = testenv.Space(t)
		options := corpus.Options{Space: messy.space, Spans: 9000, Days: 3, End: midnight.AddDate(0, 0, 3), Seed: 5, Messy: true}
		messy.ledger, messy.err = corpus.Write(t.Context(), indexer.Indexer{URL: testenv.Elasticsearch(t)}, options)
	})
	if messy.err != nil {
		t.Fatal(messy.err)
	}
	return messy.space
}

func tokensByModel(space string, within query.Range) query.Aggregate {
	return query.Aggregate{
		Subject: query.Spans, Spaces: []string{space}, Range: within, Filter: query.Is(query.Kind, trace.KindModel),
		GroupBy: query.Grouping{Fields: []query.Field{query.Model}}, Measures: query.Measures{Usage: true},
	}
}

// inputByGroup gives the input tokens of an aggregate with one field.
func inputByGroup(t *testing.T, reader store.Reader, a query.Aggregate) (map[string]int64, *store.Tally) {
	t.Helper()
	ctx, tally := store.WithTally(t.Context())
	results, err := reader.Aggregate(ctx, []query.Aggregate{a})
	if err != nil {
		t.Fatal(err)
	}
	sums := map[string]int64{}
	for _, cell := range results[0] {
		sums[cell.Group.Value(0)] += cell.Usage.Input
	}
	return sums, tally
}

func ledgerInput(within query.Range) map[string]int64 {
	sums := map[string]int64{}
	for _, round := range messy.ledger {
		for _, call := range round.Calls {
			if within.Contains(call.Start.Truncate(time.Millisecond)) {
				sums[call.Model] += call.Input
			}
		}
	}
	return sums
}

// admin calls Elasticsearch directly, to set a scene.
func admin(t *testing.T, method, url, body string) map[string]any {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	var reply map[string]any
	if err := json.Unmarshal(text, &reply); err != nil || response.StatusCode >= 300 || reply["errors"] == true {
		t.Fatalf("%s: %s", method, text)
	}
	return reply
}

// call makes the root of trace n: a model call n minutes after midnight.
func call(n int, attributes trace.Attributes) trace.Record {
	attributes["gen_ai.operation.name"], attributes["gen_ai.request.model"] = "chat", "m"
	start := midnight.Add(time.Duration(n) * time.Minute)
	return trace.Record{
		TraceID: fmt.Sprintf("%032x", n), SpanID: fmt.Sprintf("%016x", n), Name: "chat m", OtelKind: "CLIENT",
		Start: start, End: start.Add(time.Second), Status: trace.StatusOK, Attributes: attributes,
	}
}

func tokens(input any) trace.Attributes {
	return trace.Attributes{"gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": int64(1)}
}

func index(t *testing.T, with indexer.Indexer, space string, records ...trace.Record) {
	t.Helper()
	if _, err := with.Write(t.Context(), []store.Batch{{Space: space, Records: records}}); err != nil {
		t.Fatal(err)
	}
}

func streamOf(t *testing.T, space string) string {
	return testenv.Elasticsearch(t) + "/traces-agent_builder.otel-" + space
}

func rollOver(t *testing.T, space string) { admin(t, "POST", streamOf(t, space)+"/_rollover", "{}") }

// rewrite updates in place the documents of a span, or deletes them if edit is nil.
func rewrite(t *testing.T, space, spanID string, edit func(attributes map[string]any)) {
	t.Helper()
	found := admin(t, "POST", streamOf(t, space)+"/_search", fmt.Sprintf(`{"seq_no_primary_term":true,"query":{"term":{"span_id":%q}}}`, spanID))
	for _, item := range found["hits"].(map[string]any)["hits"].([]any) {
		hit := item.(map[string]any)
		url := fmt.Sprintf("%s/%s/_doc/%s?refresh=true&if_seq_no=%v&if_primary_term=%v",
			testenv.Elasticsearch(t), hit["_index"], hit["_id"], hit["_seq_no"], hit["_primary_term"])
		if edit == nil {
			admin(t, "DELETE", url, "")
			continue
		}
		edit(hit["_source"].(map[string]any)["attributes"].(map[string]any))
		source, _ := json.Marshal(hit["_source"])
		admin(t, "PUT", url, string(source))
	}
}

// below makes a record a child in another's trace.
func below(parent, child trace.Record) trace.Record {
	child.TraceID, child.ParentID = parent.TraceID, parent.SpanID
	return child
}

// run makes the root of trace n: an agent's run n minutes after midnight.
func run(n int, user string) trace.Record {
	record := call(n, trace.Attributes{})
	record.Name, record.Attributes = "invoke_agent a", trace.Attributes{"gen_ai.operation.name": "invoke_agent", "user.id": user}
	return record
}

func inputByUser(t *testing.T, reader store.Reader, space string, within query.Range) map[string]int64 {
	t.Helper()
	a := tokensByModel(space, within)
	a.Subject, a.Filter, a.GroupBy.Fields = query.Traces, nil, []query.Field{query.User}
	sums, _ := inputByGroup(t, reader, a)
	return sums
}

func tracesOn(t *testing.T, reader store.Reader, page query.Page) (ids []string, tally *store.Tally) {
	t.Helper()
	ctx, tally := store.WithTally(t.Context())
	hits, err := reader.FindTraces(ctx, page)
	if err != nil {
		t.Fatal(err)
	}
	for _, hit := range hits {
		ids = append(ids, hit.Item.TraceID)
	}
	return ids, tally
}

func loadOne(t *testing.T, reader store.Reader, space, id string, detail store.Detail) *trace.Trace {
	t.Helper()
	found, err := reader.Traces(t.Context(), trace.RefsOf(space, []string{id}), detail)
	if err != nil || len(found) != 1 {
		t.Fatalf("loading %s: %v, %v", id, found, err)
	}
	return found[trace.Ref{Space: space, TraceID: id}]
}

func warns(t *trace.Trace, code string) bool {
	return slices.ContainsFunc(t.Warnings, func(w trace.Warning) bool { return w.Code == code })
}
