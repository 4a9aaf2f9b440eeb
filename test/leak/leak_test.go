// Package leak plants markers in all that can hold a secret, then walks every field of the schema with
// each kind of token, and looks for them in responses, the log, Redis and the cache folder.
package leak

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"spangraph/auth"
	"spangraph/graph"
	"spangraph/internal/access"
	"spangraph/internal/cache"
	"spangraph/internal/pricing"
	"spangraph/internal/server"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/embedded"
	"spangraph/internal/store/storetest"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
	"spangraph/test/harness"
)

var (
	tokens    = auth.Config{Secret: []byte("a secret for tests, of 32 bytes or more")}
	markers   = []string{content, identity, unknown, otherUser, otherSpace}
	everyRead = []auth.Scope{auth.TracesRead, auth.ContentRead, auth.IdentityRead}
)

// caller is a kind of token, with the markers that it may see. It must see those, too, or the walk proves nothing.
type caller struct {
	name   string
	scopes []auth.Scope
	user   string
	sees   []string
}

var (
	full    = caller{"full", everyRead, "", []string{content, identity, unknown, otherUser}}
	limited = caller{"limited", everyRead, me, []string{content, identity, unknown}}
	callers = []caller{
		full, limited,
		{"structure", everyRead[:1], "", []string{otherUser}},
		{"content", everyRead[:2], "", []string{content, otherUser}},
		{"identity", []auth.Scope{auth.TracesRead, auth.IdentityRead}, "", []string{identity, otherUser}},
		{"limited structure", everyRead[:1], me, nil},
		{"all but reading", slices.DeleteFunc(slices.Clone(auth.Scopes), func(s auth.Scope) bool { return s == auth.TracesRead || s == auth.TracesDelete }), "", nil},
	}
)

func TestEmbedded(t *testing.T) {
	w := newWorld(t)
	folder := must(embedded.Open(embedded.Config{Dir: t.TempDir(), Rules: w.rules, Logger: w.logger}))
	t.Cleanup(func() { folder.Close() })
	w.run(folder, folder)
}

func TestElasticsearchWithRedis(t *testing.T) {
	w, url, redisURL := newWorld(t), testenv.Elasticsearch(t), testenv.StartRedis(t).URL
	shared, dir := must(cache.NewRedis(redisURL, "", w.logger)), t.TempDir()
	cluster := must(elastic.Open(elastic.Config{
		Config: client.Config{URL: url}, Rules: w.rules, Cache: shared, CacheDir: dir, CacheSize: 1 << 30, ContentCacheSize: 1 << 30, ContentCacheFrom: 1, Logger: w.logger,
	}))
	t.Cleanup(func() { cluster.Close(); shared.Close() })
	w.run(cluster, indexer.Indexer{URL: url})

	peer := redis.NewClient(must(redis.ParseURL(redisURL)))
	defer peer.Close()
	var kept strings.Builder
	for _, key := range must(peer.Keys(t.Context(), "*").Result()) {
		kept.WriteString(key + peer.Get(t.Context(), key).Val())
	}
	// Redis serves all callers, so it holds everyone's structure. Finding that shows that the entries are legible.
	w.expect("Redis", kept.String(), otherUser, otherSpace)
	cluster.Close()
	w.expect("the cache folder", storetest.FolderText(t, dir), otherUser, otherSpace)
	if w.cacheHits == 0 {
		t.Error("the cache was never warm")
	}
}

type world struct {
	*testing.T
	rules           trace.Rules
	logger          *slog.Logger
	logPath         string
	url, metricsURL string
	space           string
	writer          store.Writer
	schema          *schema
	cacheHits       int64
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	t.Cleanup(func() {
		log.Close()
		for line := range strings.Lines(string(must(os.ReadFile(log.Name())))) {
			if strings.Contains(line, `"ERROR"`) {
				t.Log(line)
			}
		}
	})
	return &world{
		T: t, rules: trace.Rules{Dialects: dialect.Builtin, Pricer: must(pricing.Load(""))}, space: testenv.Space(t) + "_sales", logPath: log.Name(),
		logger: slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
}

func (w *world) serve(source store.Store) {
	listening := must(server.Listen(server.Config{
		Listen: server.Addresses{API: "127.0.0.1:0", Metrics: "127.0.0.1:0"}, MetricsSpaces: []string{w.space}, Store: source, Rules: w.rules, Logger: w.logger, DrainTimeout: harness.Patience,
		Verifier: must(auth.NewVerifier(w.Context(), tokens, w.logger)), Policy: access.NewPolicy(dialect.Builtin, []string{"app.*"}, w.logger),
		Limits: server.Limits{RequestBytes: 1 << 20, Timeout: harness.Patience, Rate: 1e6, Burst: 1e6, Subscriptions: 10, Query: graph.Limits{Cost: 1e12}},
	}))
	ended := make(chan error)
	go func(ctx context.Context) { ended <- listening.Run(ctx) }(w.Context())
	w.Cleanup(func() {
		if err := <-ended; err != nil {
			w.Error(err)
		}
	})
	w.url = "http://" + listening.Addresses().API + "/graphql"
	w.metricsURL = "http://" + listening.Addresses().Metrics + "/metrics"
}

// expiry is one for all tokens, since the API shows it and replies are compared.
var expiry = time.Now().Add(24 * time.Hour)

func (w *world) client(c caller, spaces ...string) harness.Client {
	grant := auth.Grant{Subject: c.name, Spaces: spaces, Scopes: c.scopes, User: c.user, ExpiresAt: expiry}
	return harness.Client{URL: w.url, Token: must(auth.Mint(tokens, grant))}
}

// write returns once the space's aggregates count this many traces.
func (w *world) write(space string, total int64, batches ...store.Batch) {
	for i := range batches {
		batches[i].Space = space
	}
	must(w.writer.Write(w.Context(), batches))
	for deadline := time.Now().Add(harness.Patience); total > 0; time.Sleep(100 * time.Millisecond) {
		if w.client(full, space).Query(w, `{traceMetrics(range:`+wholeDay+`){total{count}}}`).Get("traceMetrics.total.count").Int() == total {
			return
		} else if time.Now().After(deadline) {
			w.Fatalf("%s never showed %d traces", space, total)
		}
	}
}

// ask gives the replies without their timings. No error is expected but a refusal.
func (w *world) ask(client harness.Client, queries ...string) (replies []string) {
	for _, query := range queries {
		reply := client.Post(w, query)
		for _, err := range reply.Get("errors").Array() {
			if err.Get("extensions.code").Str != "FORBIDDEN" && err.Get("path.0").Str != "Query_node_0" {
				w.Fatalf("%s\nfor %.1500s", err.Raw, query)
			}
		}
		w.cacheHits += reply.Get("extensions.cacheHits").Int()
		replies = append(replies, reply.Get("[data,errors,extensions.[cost,backendRequests,cacheHits,cacheMisses]]").Raw)
	}
	return replies
}

// expect checks that the text holds these markers and no other.
func (w *world) expect(where, text string, wanted ...string) {
	w.Helper()
	for _, marker := range markers {
		switch at := strings.Index(text, marker); {
		case at >= 0 && !slices.Contains(wanted, marker):
			w.Errorf("%s: %s leaked: …%s…", where, marker, text[max(at-200, 0):min(at+60, len(text))])
		case at < 0 && slices.Contains(wanted, marker):
			w.Errorf("%s: %s is missing, so the walk may be blind to it", where, marker)
		}
	}
}

func (w *world) run(source store.Store, writer store.Writer) {
	w.writer = writer
	w.serve(source)
	w.schema = introspect(w.T, w.client(full, w.space))
	walk := w.schema.walk()
	w.write(w.space, 2, myTurns()...)
	alone := slices.Concat(w.ask(w.client(limited, w.space), walk...), w.export(limited))

	// The neighbours' names are those that a wildcard for the space would also match.
	w.write(w.space, 5, otherTurns()...)
	for _, neighbour := range []string{w.space + "-eu", "a-" + w.space} {
		w.write(neighbour, 2, foreignTurns()...)
	}
	foreign := w.ask(w.client(full, w.space+"-eu"), walk...)
	granted := w.ask(w.client(full, w.space), walk...) // which also warms the cache
	w.checkCoverage(granted)
	nodes := w.nodeQueries(slices.Concat(foreign, granted))

	for _, c := range callers {
		client := w.client(c, w.space)
		replies := w.ask(client, walk...)
		w.expect(c.name+" token", strings.Join(slices.Concat(replies, w.ask(client, nodes...), w.probe(c), w.mutate(c), w.export(c)), "\n"), c.sees...)
		if c.name == limited.name {
			w.checkUnchanged(alone, slices.Concat(replies, w.export(c)))
		}
	}
	w.listen()
	w.checkMetrics()
	w.checkRecordings()
	w.checkEveryDialect()

	log := string(must(os.ReadFile(w.logPath)))
	w.expect("the log", log)
	if strings.Contains(log, "eyJ") || !strings.Contains(log, `"msg":"audit","subject":"content"`) || strings.Contains(log, `"subject":"structure"`) {
		w.Error("the log should hold no token, and audit lines for those who read content but not for those who read structure")
	}
}

// checkUnchanged catches what no marker can: a count, a sum or an order that others' traces moved.
func (w *world) checkUnchanged(before, after []string) {
	for i := range before {
		was, is := steady(before[i]), steady(after[i])
		for at := range min(len(was), len(is)) {
			if was[at] != is[at] {
				from := max(at-150, 0)
				w.Errorf("others' traces changed what a limited token sees:\nwas …%.200s\n is …%.200s", was[from:], is[from:])
				break
			}
		}
	}
}

// Cursors and exports hold the time of their request, and sums differ in their last digits with the order of adding.
var unsteady = regexp.MustCompile(`ursor_0":"[^"]*"|"[0-9a-f-]{36}"|"created_on":"[^"]*"|(\.0*[1-9]\d{5})\d+`)

func steady(reply string) string { return unsteady.ReplaceAllString(reply, "$1") }

var filled = regexp.MustCompile(`"([A-Za-z]+_\w+?)_\d+":[^n]`)

// checkCoverage makes sure that every field had a value to give away.
func (w *world) checkCoverage(replies []string) {
	seen := map[string]bool{"Query_node": true, "Query_unreadStreams": true, "UnreadStream_name": true, "UnreadStream_advice": true, "Subscription_traceUpdated": true, "Viewer_userKey": true, "Node_id": true}
	for _, match := range filled.FindAllStringSubmatch(strings.Join(replies, ""), -1) {
		seen[match[1]] = true
	}
	for name, definition := range w.schema.types {
		for _, f := range definition.Fields {
			if !seen[name+"_"+f.Name] && name != "Mutation" {
				w.Errorf("%s.%s was never reached, or always null: give it a value in turn", name, f.Name)
			}
		}
	}
}

// nodeQueries looks up the ids that were seen. Spans have many, and one in each trace will do.
func (w *world) nodeQueries(replies []string) (queries []string) {
	ids := map[string]bool{}
	const pattern = `"(?:Trace|Conversation|Agent|Tool|User)_id_0":"([^"]+)"|"Span_id_0":"([^"]+)","Span_spanId_0":"0+4"`
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(strings.Join(replies, ""), -1) {
		ids[match[1]+match[2]] = true
	}
	for chunk := range slices.Chunk(slices.Sorted(maps.Keys(ids)), 10) {
		var lookups string
		for i, id := range chunk {
			lookups += fmt.Sprintf("n%d:node(id:%q){...all} ", i, id)
		}
		queries = append(queries, "{"+lookups+"} fragment all on Node{"+w.schema.selection("Node", 0)+"}")
	}
	return queries
}

// probe checks that a question about a secret is refused, since even its count would tell.
func (w *world) probe(c caller) (replies []string) {
	for _, probe := range w.schema.probes() {
		reply := w.ask(w.client(c, w.space), probe.query)[0]
		if refused := strings.Contains(reply, `"FORBIDDEN"`); probe.refused && refused == slices.Contains(c.sees, probe.marker) {
			w.Errorf("%s token: refused is %t for %.300s", c.name, refused, probe.query)
		}
		replies = append(replies, reply)
	}
	return replies
}

// listen subscribes with each token, then writes traces, of which mine is the last.
func (w *world) listen() {
	const query = `subscription{traceUpdated{traceId name input output conversation{title} user{userId name displayName} agent{name}
		spans{nodes{statusMessage attributes resourceAttributes events{attributes} content{rawInput}}}}}`
	streams := map[string]harness.Subscription{}
	readers := callers[:len(callers)-1]
	for _, c := range readers {
		streams[c.name] = w.client(c, w.space).Stream(w, query)
	}
	now := time.Now().UTC().Add(-time.Minute)
	w.write(w.space+"-eu", 0, turn(7, otherSpace, me, "live", now))
	w.write(w.space, 0, turn(8, otherUser, someone, "live", now))
	w.write(w.space, 0, turn(9, "mine", me, "live", now))
	for _, c := range readers {
		var heard string
		for !strings.Contains(heard, traceID(9)) {
			heard += streams[c.name]().Raw
		}
		w.expect(c.name+" token's subscription", heard, c.sees...)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
