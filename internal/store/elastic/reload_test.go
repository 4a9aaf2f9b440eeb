package elastic_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/trace"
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
func (p plainIndex) put(id, user, model string) {
	p.do("PUT", "/_create/"+id+"?refresh=true", fmt.Sprintf(`{"@timestamp":"2026-03-02T01:00:00Z","trace_id":%q,"span_id":"1","duration":1,
		"attributes":{"gen_ai.operation.name":"chat","gen_ai.request.model":%q,"gen_ai.usage.input_tokens":5,"user.id":%q}}`, id, model, user))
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
			p.put("1", "user", "m")
			p.put("2", "user", model)
			p.put("3", "user", "m")
			p.expectModels(s, map[string]int64{"m": 10, model: 5})
			p.do("DELETE", "", "")
			p.create()
		}
	})
}

func TestAnIndexThatIsRestoredAndGrowsAgain(t *testing.T) {
	onEveryKindOfIndex(t, func(t *testing.T, s *elastic.Store, writer indexer.Indexer, space string) {
		p, repository := newPlainIndex(t, writer, space), writer.URL+"/_snapshot/"+space
		p.put("1", "user", "m")
		admin(t, "PUT", repository, fmt.Sprintf(`{"type":"fs","settings":{"location":%q}}`, space))
		admin(t, "PUT", repository+"/early?wait_for_completion=true", fmt.Sprintf(`{"indices":%q,"include_global_state":false}`, p.name))
		restore := func() {
			p.do("POST", "/_close", "")
			admin(t, "POST", repository+"/early/_restore?wait_for_completion=true", "")
		}
		p.put("2", "user", "lost")
		p.expectModels(s, map[string]int64{"m": 5, "lost": 5})

		restore()
		p.put("3", "user", "later")
		p.expectModels(s, map[string]int64{"m": 5, "later": 5})

		p.do("PUT", "/_create/4?refresh=true", `{"@timestamp":"2026-03-05T01:00:00Z","trace_id":"4","span_id":"1","duration":1}`)
		p.expectModels(s, map[string]int64{"m": 5, "later": 5})
		restore()
		p.put("5", "user", "last") // which leaves the index short of where it was
		p.expectModels(s, map[string]int64{"m": 5, "last": 5})
	})
}

func TestAUserWhoIsErasedFromADocumentThatKeepsItsID(t *testing.T) {
	onEveryKindOfIndex(t, func(t *testing.T, s *elastic.Store, writer indexer.Indexer, space string) {
		p := newPlainIndex(t, writer, space)
		for _, user := range []string{"user-1", "erased"} {
			p.put("1", user, "m")
			if got := inputByUser(t, s, space, hours(0, 24)); !maps.Equal(got, map[string]int64{trace.Hash(user): 5}) {
				t.Errorf("got %v for %s", got, user)
			}
			p.do("DELETE", "/_doc/1?refresh=true", "")
			time.Sleep(300 * time.Millisecond) // the cluster's clock ticks five times a second
		}
	})
}
