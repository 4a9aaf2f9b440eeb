package elastic_test

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"testing"
	"time"

	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
)

// plainIndex stands in for a space's stream under an alias, since a stream can be neither deleted nor closed here.
type plainIndex struct {
	t                    *testing.T
	cluster, name, space string
}

func newPlainIndex(t *testing.T, writer indexer.Indexer, space string) plainIndex {
	p := plainIndex{t, writer.URL, "plain-" + space, space}
	p.create()
	return p
}

func (p plainIndex) do(method, path, body string) {
	admin(p.t, method, p.cluster+"/"+p.name+path, body)
}

// create has deleted documents' versions forgotten at once, and not after a minute.
func (p plainIndex) create() {
	p.do("PUT", "", fmt.Sprintf(`{"aliases":{"traces-agent_builder.otel-%s":{}},"settings":{"gc_deletes":"0s","number_of_replicas":0},"mappings":{
		"properties":{"@timestamp":{"type":"date"}},"dynamic_templates":[{"texts":{"match_mapping_type":"string","mapping":{"type":"keyword"}}}]}}`, p.space))
}

// put writes a call of 5 tokens, which is a trace of its own.
func (p plainIndex) put(id, model string) {
	p.do("PUT", "/_create/"+id+"?refresh=true", fmt.Sprintf(`{"@timestamp":"2026-03-02T01:00:00Z","trace_id":%q,"span_id":"1","duration":1,
		"attributes":{"gen_ai.operation.name":"chat","gen_ai.request.model":%q,"gen_ai.usage.input_tokens":5}}`, id, model))
}

func (p plainIndex) expectModels(s *elastic.Store, want map[string]int64) {
	p.t.Helper()
	if got, _ := inputByGroup(p.t, s, tokensByModel(p.space, hours(0, 24))); !maps.Equal(got, want) {
		p.t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnIndexThatIsMadeAgainWithTheSameNameAndIDs(t *testing.T) {
	onEveryKindOfIndex(t, func(t *testing.T, s *elastic.Store, writer indexer.Indexer, space string) {
		p := newPlainIndex(t, writer, space)
		for _, model := range []string{"old", "new"} {
			p.put("1", "m")
			p.put("2", model)
			p.put("3", "m")
			p.expectModels(s, map[string]int64{"m": 10, model: 5})
			p.do("DELETE", "", "")
			p.create()
		}
	})
}

func TestAnIndexThatIsRestoredAndGrowsAgain(t *testing.T) {
	onEveryKindOfIndex(t, func(t *testing.T, s *elastic.Store, writer indexer.Indexer, space string) {
		p, repository := newPlainIndex(t, writer, space), writer.URL+"/_snapshot/"+space
		p.put("1", "m")
		admin(t, "PUT", repository, fmt.Sprintf(`{"type":"fs","settings":{"location":%q}}`, space))
		admin(t, "PUT", repository+"/early?wait_for_completion=true", fmt.Sprintf(`{"indices":%q,"include_global_state":false}`, p.name))
		restore := func() {
			p.do("POST", "/_close", "")
			admin(t, "POST", repository+"/early/_restore?wait_for_completion=true", "")
		}
		p.put("2", "lost")
		p.expectModels(s, map[string]int64{"m": 5, "lost": 5})

		restore()
		p.put("3", "later")
		p.expectModels(s, map[string]int64{"m": 5, "later": 5})

		p.do("PUT", "/_create/4?refresh=true", `{"@timestamp":"2026-03-05T01:00:00Z","trace_id":"4","span_id":"1","duration":1}`)
		p.expectModels(s, map[string]int64{"m": 5, "later": 5})
		restore()
		p.put("5", "last") // which leaves the index short of where it was
		p.expectModels(s, map[string]int64{"m": 5, "last": 5})
	})
}

func TestADocumentThatComesAgainWithItsOldIDAndVersion(t *testing.T) {
	t.Parallel() // it mostly waits
	space, proxy := testenv.Space(t), newProxy(t, httptest.NewServer)
	proxy.inject(testenv.RefuseSequenceNumbers)
	p, config := newPlainIndex(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space), holding(t, elastic.Config{Config: proxy.config()})
	p.put("1", "first")
	s := open(t, config)
	p.expectModels(s, map[string]int64{"first": 5})

	p.do("DELETE", "/_doc/1?refresh=true", "")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, all := s.Progress(); all == 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the delete was never seen")
		}
	}
	p.put("1", "second")
	p.expectModels(s, map[string]int64{"second": 5})

	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	p.do("DELETE", "/_doc/1?refresh=true", "")
	time.Sleep(500 * time.Millisecond) // until the cluster's coarse clock has moved on
	p.put("1", "while it was down")
	p.expectModels(open(t, config), map[string]int64{"while it was down": 5})
}
