package elastic_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/cache"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

func reply(w http.ResponseWriter, status int, body string) bool {
	w.Header().Set("X-Elastic-Product", "Elasticsearch")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(body))
	return true
}

func expectCode(t *testing.T, what string, err error, want fault.Code) {
	t.Helper()
	if err == nil || fault.Of(err).Code != want {
		t.Errorf("%s: got %v, want %s", what, err, want)
	}
}

// expectEveryReadFails checks that no kind of read takes a fault for an empty space.
func expectEveryReadFails(t *testing.T, s store.Reader, space string) {
	t.Helper()
	ctx, page := t.Context(), query.Page{Space: space, Range: hours(0, 72), Order: query.Order{By: query.Start}, Limit: 5}
	errorOf := func(_ any, err error) error { return err }
	for what, err := range map[string]error{
		"aggregate":  errorOf(s.Aggregate(ctx, []query.Aggregate{tokensByModel(space, hours(0, 72))})),
		"page":       errorOf(s.FindTraces(ctx, page)),
		"figures":    errorOf(s.Traces(ctx, []trace.Ref{{Space: space, TraceID: "1"}}, store.Figures)),
		"attributes": errorOf(s.Traces(ctx, []trace.Ref{{Space: space, TraceID: "1"}}, store.Attributes)),
		"users":      errorOf(s.Users(ctx, space, []string{"k"}, nil)),
		"agents":     errorOf(s.Agents(ctx, space, []string{"k"}, nil)),
		"keys":       errorOf(s.AttributeKeys(ctx, space, query.Own)),
		"watch":      errorOf(s.Watch(ctx, space)),
	} {
		expectCode(t, what, err, fault.Unavailable)
	}
}

func TestAFailedOrPartialReplyIsNeverAnAnswerNorCached(t *testing.T) {
	space := messySpace(t)
	shards := func(reply string) string { return `{"responses":[` + reply + `]}` }
	for name, c := range map[string]struct {
		path   string
		status int
		body   string
	}{
		"overloaded":        {"/_query", 429, `{"error":{"type":"circuit_breaking_exception"}}`},
		"a gateway's page":  {"/_query", 502, `<html>`},
		"partial ES|QL":     {"/_query", 200, `{"is_partial":true,"columns":[{"name":"spans"}],"values":[[0]]}`},
		"cut off":           {"/_query", 200, `{"columns":[{"name":"spans"}],"values":[[`},
		"failed shards":     {"/_msearch", 200, shards(`{"status":200,"_shards":{"failed":1}}`)},
		"timed out":         {"/_msearch", 200, shards(`{"status":200,"timed_out":true}`)},
		"one search failed": {"/_msearch", 200, shards(`{"status":503,"error":{"type":"no_shard_available_action_exception"}}`)},
		"failed indices":    {"/_field_caps", 200, `{"indices":[],"fields":{},"failed_indices":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProxy(t, httptest.NewServer)
			s := open(t, holding(t, elastic.Config{Config: p.config(), Cache: cache.NewLocal()}))
			var attempts atomic.Int64
			p.inject(func(w http.ResponseWriter, r *http.Request) bool {
				return strings.HasSuffix(r.URL.Path, c.path) && attempts.Add(1) > 0 && reply(w, c.status, c.body)
			})
			_, err := s.Aggregate(t.Context(), []query.Aggregate{tokensByModel(space, hours(24, 48))})
			if expectCode(t, "while it lasts", err, fault.Unavailable); attempts.Load() < 4 {
				t.Errorf("%d attempts, want 4", attempts.Load())
			}

			attempts.Store(0)
			p.inject(func(w http.ResponseWriter, r *http.Request) bool {
				return strings.HasSuffix(r.URL.Path, c.path) && attempts.Add(1) <= 2 && reply(w, c.status, c.body)
			})
			if tally := expectLedger(t, s, hours(24, 48)); tally.CacheHits.Load() != 0 {
				t.Error("the failure left something in the cache")
			}
		})
	}
}

func TestAProxysOwnAnswerIsNoAnswer(t *testing.T) {
	t.Parallel()
	space := messySpace(t)
	for _, path := range []string{"/_resolve/index/traces-", "/_resolve/index/logs-", "/_msearch", "/_field_caps", "/_query"} {
		for status, body := range map[int]string{404: "404 page not found", 403: `{"message":"denied"}`, 400: "", 200: "{}"} {
			p := newProxy(t, httptest.NewServer)
			s := open(t, holding(t, elastic.Config{Config: p.config(), Cache: cache.NewLocal()}))
			p.inject(func(w http.ResponseWriter, r *http.Request) bool {
				return strings.Contains(r.URL.Path, path) && reply(w, status, body)
			})
			_, err := s.Aggregate(t.Context(), []query.Aggregate{tokensByModel(space, hours(24, 30))})
			expectCode(t, fmt.Sprint(status, " for ", path), err, fault.Unavailable)
			if !strings.Contains(path, "_resolve") {
				_, err = s.Traces(t.Context(), trace.RefsOf(space, []string{messy.ledger[0].TraceID}), store.Figures)
				expectCode(t, fmt.Sprint("a trace after ", status, " for ", path), err, fault.Unavailable)
			}
			p.inject(nil)
			expectLedger(t, s, hours(24, 30))
		}
	}
}

func TestAClusterThatCutsResultsSooner(t *testing.T) {
	url, password := testenv.SecureElasticsearch(t) // which fewer tests share
	root, space := strings.Replace(url, "://", "://elastic:"+password+"@", 1), testenv.Space(t)
	var records []trace.Record
	for n := range 1000 {
		record := call(n+1, with(tokens(int64(1)), "gen_ai.prompt.name", "p"))
		record.Attributes["gen_ai.request.model"] = fmt.Sprint("m", n)
		records = append(records, record, record)
	}
	index(t, indexer.Indexer{URL: root}, space, records...)
	setCap := func(value string) {
		admin(t, "PUT", root+"/_cluster/settings", `{"transient":{"esql.query.result_truncation_max_size":`+value+`}}`)
	}
	defer setCap("null")
	inEveryWay(t, elastic.Config{Config: client.Config{URL: url, Username: "elastic", Password: password}}, func(t *testing.T, s *elastic.Store) {
		setCap("null")
		loadOne(t, s, space, records[0].TraceID, store.Figures)
		setCap("150")
		if got, _ := inputByGroup(t, s, tokensByModel(space, hours(0, 24))); len(got) != 1000 || got["m999"] != 1 {
			t.Errorf("got %d models", len(got))
		}
		if got := traceNumbers(t, s, space, query.HasAttribute{Attribute: query.Attribute{Key: "gen_ai.prompt.name", On: query.Own}}); len(got) != 1000 {
			t.Errorf("got %d traces", len(got))
		}
	})
}

func TestAClusterThatIsDown(t *testing.T) {
	t.Parallel()
	p := newProxy(t, httptest.NewServer)
	s := open(t, holding(t, elastic.Config{Config: p.config()}))
	expectLedger(t, s, hours(0, 96))
	p.inject(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	expectCode(t, "ready", s.Ready(t.Context()), fault.Unavailable)
	expectEveryReadFails(t, s, messySpace(t))
	p.inject(nil)
	if err := s.Ready(t.Context()); err != nil {
		t.Errorf("once it is back: %v", err)
	}
}

func TestACallerThatLeavesCancelsItsQuery(t *testing.T) {
	space, p := messySpace(t), newProxy(t, httptest.NewServer)
	ctx, leave := context.WithCancel(t.Context())
	cancelled := make(chan struct{})
	p.inject(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/_query" {
			return false
		}
		leave()
		<-r.Context().Done()
		close(cancelled)
		return true
	})
	_, err := open(t, elastic.Config{Config: p.config()}).Aggregate(ctx, []query.Aggregate{tokensByModel(space, hours(24, 48))})
	expectCode(t, "aggregate", err, fault.Timeout)
	select {
	case <-cancelled:
	case <-time.After(time.Minute):
		t.Error("the query is still running")
	}
}

func TestACloudIDAndACAFile(t *testing.T) {
	p := newProxy(t, httptest.NewTLSServer)
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	// A cloud id holds a domain and the name to put before it, here 0.0.1:PORT and 127.
	id := "test:" + base64.StdEncoding.EncodeToString([]byte(strings.TrimPrefix(p.URL, "https://127.")+"$127$kibana"))
	if err := open(t, elastic.Config{Config: client.Config{CloudID: id, CAFile: file}}).Ready(t.Context()); err != nil {
		t.Errorf("with the CA: %v", err)
	}
	expectCode(t, "without the CA", open(t, elastic.Config{Config: client.Config{CloudID: id}}).Ready(t.Context()), fault.Unavailable)
}

func TestCredentials(t *testing.T) {
	url, password := testenv.SecureElasticsearch(t)
	root := strings.Replace(url, "://", "://elastic:"+password+"@", 1)
	granted, other := testenv.Space(t), testenv.Space(t)
	for _, space := range []string{granted, other} {
		index(t, indexer.Indexer{URL: root}, space, call(1, tokens(int64(100))))
	}
	login := "reader-" + granted
	admin(t, "PUT", root+"/_security/user/"+login, `{"password":"long-enough","roles":[],"full_name":"Account 17"}`)
	profile := admin(t, "POST", root+"/_security/profile/_activate",
		fmt.Sprintf(`{"grant_type":"password","username":%q,"password":"long-enough"}`, login))["uid"].(string)
	ids := []string{profile, "u_unknown", "../_authenticate,*"}

	t.Run("a key for one space", func(t *testing.T) {
		key := admin(t, "POST", root+"/_security/api_key", fmt.Sprintf(
			`{"name":"test","role_descriptors":{"one":{"indices":[{"names":["traces-*.otel-%[1]s","logs-*.otel-%[1]s"],"privileges":["read"]}]}}}`, granted))
		s := open(t, elastic.Config{Config: client.Config{URL: url, APIKey: key["encoded"].(string)}, PushdownFrom: 1})
		if got, _ := inputByGroup(t, s, tokensByModel(granted, hours(0, 24))); got["m"] != 100 {
			t.Errorf("got %v, want 100", got)
		}
		if spaces, err := s.Spaces(t.Context()); err != nil || len(spaces) != 1 || spaces[0] != granted {
			t.Errorf("spaces %v, %v", spaces, err)
		}
		expectEveryReadFails(t, s, other)
		if names, err := s.DisplayNames(t.Context(), ids); err != nil || len(names) != 0 {
			t.Errorf("profiles without the privilege: %v, %v", names, err)
		}
	})
	t.Run("Elastic's role, which leaves out the logs", func(t *testing.T) {
		space, asked := testenv.Space(t), call(1, with(tokens(int64(100)), "gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"a kettle"}]}]`))
		asked.Events = []trace.Event{{Name: "note", Time: asked.Start}}
		index(t, indexer.Indexer{URL: root}, space, asked)
		key := admin(t, "POST", root+"/_security/api_key", fmt.Sprintf(
			`{"name":"test","role_descriptors":{"one":{"indices":[{"names":["traces-*.otel-%s"],"privileges":["read","view_index_metadata"]}]}}}`, space))
		inEveryWay(t, elastic.Config{Config: client.Config{URL: url, APIKey: key["encoded"].(string)}}, func(t *testing.T, s *elastic.Store) {
			found, tally := tracesOn(t, s, query.Page{Space: space, Range: hours(0, 24), Filter: query.HasSpan{Filter: query.Text{Needle: "kettle"}}, Order: query.Order{By: query.Start}})
			if warnings := tally.Warnings(); len(found) != 1 || len(warnings) != 1 || warnings[0].Code != trace.WarnUnreadableEvents {
				t.Errorf("a search found %v with %v", found, warnings)
			}
			loaded := loadOne(t, s, space, asked.TraceID, store.Events)
			if input, _ := content.Turn(loaded); input != "a kettle" || !warns(loaded, trace.WarnUnreadableEvents) {
				t.Errorf("got the input %q with %v", input, loaded.Warnings)
			}
		})
	})
	t.Run("a key without one dataset's logs, which do not name the user", func(t *testing.T) {
		space, run := testenv.Space(t), call(1, trace.Attributes{"user.id": "user-1"})
		said := trace.Event{Name: "note", Time: run.Start, Attributes: trace.Attributes{"user.id": "user-2"}}
		batch := store.Batch{Space: space, Records: []trace.Record{run}, Logs: []trace.Log{{TraceID: call(2, trace.Attributes{}).TraceID, SpanID: run.SpanID, Event: said}}}
		if _, err := (indexer.Indexer{URL: root}).Write(t.Context(), []store.Batch{batch}); err != nil {
			t.Fatal(err)
		}
		key := admin(t, "POST", root+"/_security/api_key", fmt.Sprintf(
			`{"name":"test","role_descriptors":{"one":{"indices":[{"names":["traces-*.otel-%[1]s","logs-agent_builder.otel-%[1]s"],"privileges":["read"]}]}}}`, space))
		s := open(t, elastic.Config{Config: client.Config{URL: url, APIKey: key["encoded"].(string)}, Datasets: []string{"agent_builder", "generic"}})
		if got := traceNumbers(t, s, space, query.Is(query.User, trace.Hash("user-1"))); !slices.Equal(got, []string{"1"}) {
			t.Errorf("got %v", got)
		}
	})
	t.Run("a password", func(t *testing.T) {
		s := open(t, elastic.Config{Config: client.Config{URL: url, Username: "elastic", Password: password}})
		if names, err := s.DisplayNames(t.Context(), ids); err != nil || len(names) != 1 || names[profile] != "Account 17" {
			t.Errorf("profiles: %v, %v", names, err)
		}
		expectEveryReadFails(t, open(t, elastic.Config{Config: client.Config{URL: url, Username: "elastic", Password: "wrong"}}), granted)
	})
}

func TestALoadThatWouldNotFitInMemoryIsRefused(t *testing.T) {
	// Each page of spans is as full as was asked, so they never end.
	document := fmt.Sprintf(`{"_source":{"attributes":{"text":%q}},"sort":[0]}`, strings.Repeat("x", 50_000))
	var sent atomic.Int64
	p := newProxy(t, httptest.NewServer)
	p.inject(func(w http.ResponseWriter, r *http.Request) bool {
		lines := strings.Split(strings.TrimSpace(bodyOf(r)), "\n")
		if !strings.Contains(bodyOf(r), `"sort"`) { // asks whether there are any scores
			return false
		}
		var responses []string
		for search := range slices.Chunk(lines, 2) {
			var hits []string
			if !strings.Contains(search[0], "logs-") {
				hits = slices.Repeat([]string{document}, int(gjson.Get(search[1], "size").Int()))
			}
			sent.Add(int64(len(hits) * len(document)))
			responses = append(responses, `{"status":200,"hits":{"hits":[`+strings.Join(hits, ",")+`]}}`)
		}
		return reply(w, http.StatusOK, `{"responses":[`+strings.Join(responses, ",")+`]}`)
	})
	_, err := open(t, elastic.Config{Config: p.config()}).Traces(t.Context(), []trace.Ref{{Space: "sales", TraceID: "1"}}, store.Attributes)
	if !errors.Is(err, store.ErrTooMuchToLoad) || sent.Load() > 3*trace.MaxBytes { // once whole, and once without content
		t.Errorf("got %v after %d bytes", err, sent.Load())
	}
}
