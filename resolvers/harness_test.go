package resolvers_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"spangraph/auth"
	"spangraph/graph"
	"spangraph/internal/access"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
	"spangraph/resolvers"
)

type vars = map[string]any

// spy records what reaches the real store, and can make it fail.
type spy struct {
	*embedded.Store
	mutex      sync.Mutex
	calls      []string
	aggregates []query.Aggregate
	failure    error
}

func (s *spy) note(call string, aggregates ...query.Aggregate) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.calls, s.aggregates = append(s.calls, call), append(s.aggregates, aggregates...)
	return s.failure
}

func (s *spy) Traces(ctx context.Context, refs []trace.Ref, detail store.Detail) (map[trace.Ref]*trace.Trace, error) {
	_ = s.note("Traces/" + []string{"Figures", "Attributes", "Events"}[detail.Level])
	return s.Store.Traces(ctx, refs, detail)
}

func (s *spy) Turns(ctx context.Context, refs []trace.Ref) (map[trace.Ref]store.Turn, error) {
	_ = s.note("Turns")
	return s.Store.Turns(ctx, refs)
}

func (s *spy) FindTraces(ctx context.Context, page query.Page) ([]query.Hit[trace.Summary], error) {
	if err := s.note("FindTraces"); err != nil {
		return nil, err
	}
	return s.Store.FindTraces(ctx, page)
}

func (s *spy) FindSpans(ctx context.Context, page query.Page) ([]query.Hit[query.Row], error) {
	_ = s.note("FindSpans")
	return s.Store.FindSpans(ctx, page)
}

func (s *spy) RankConversations(ctx context.Context, ranking query.Ranking) (query.Ranked, error) {
	if err := s.note("RankConversations"); err != nil {
		return query.Ranked{}, err
	}
	return s.Store.RankConversations(ctx, ranking)
}

func (s *spy) Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error) {
	if err := s.note("Aggregate", aggregates...); err != nil {
		return nil, err
	}
	return s.Store.Aggregate(ctx, aggregates)
}

func (s *spy) Users(ctx context.Context, space string, keys []string, among query.Filter) (map[string]trace.User, error) {
	_ = s.note("Users")
	return s.Store.Users(ctx, space, keys, among)
}

func (s *spy) Agents(ctx context.Context, space string, keys []string, among query.Filter) (map[string]trace.Agent, error) {
	_ = s.note("Agents")
	return s.Store.Agents(ctx, space, keys, among)
}

// DisplayNames stands for the profiles that only Elasticsearch has.
func (s *spy) DisplayNames(context.Context, []string) (map[string]string, error) {
	return map[string]string{"user-17": "user-17@example.com"}, s.note("DisplayNames")
}

// client runs operations through gqlgen's executor.
type client struct {
	t         testing.TB
	ctx       context.Context
	store     *spy
	source    store.Reader // in place of store
	grant     auth.Grant
	limits    graph.Limits
	clock     func() time.Time
	unguarded bool
}

var everything = auth.Grant{Subject: "tester", Spaces: []string{"shop", "lab", "empty"}, Scopes: auth.Scopes, ExpiresAt: now.Add(time.Hour)}

func newClient(t testing.TB, batches ...store.Batch) *client {
	t.Helper()
	opened, err := embedded.Open(embedded.Config{Dir: t.TempDir(), Rules: trace.Rules{Dialects: dialect.Builtin, Pricer: prices{}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	c := &client{t: t, ctx: t.Context(), store: &spy{Store: opened}, grant: everything, clock: func() time.Time { return now }}
	c.write(batches...)
	return c
}

func (c *client) write(batches ...store.Batch) {
	c.t.Helper()
	if _, err := c.store.Write(c.t.Context(), batches); err != nil {
		c.t.Fatal(err)
	}
}

// in gives a client of the same store for a subtest.
func (c *client) in(t testing.TB) *client {
	inner := *c
	inner.t, inner.store = t, &spy{Store: c.store.Store}
	return &inner
}

func (c *client) start(operationName, text string, variables vars) func() *graphql.Response {
	policy := access.NewPolicy(dialect.Builtin, []string{"app.*"}, slog.New(slog.DiscardHandler))
	schema, extensions := resolvers.New(resolvers.Config{
		Reader: func(context.Context) *access.Reader {
			return policy.Bind(cmp.Or[store.Reader](c.source, c.store), c.grant)
		},
		Rules: trace.Rules{Dialects: dialect.Builtin, Pricer: prices{}}, Limits: c.limits, Clock: c.clock,
	})
	if c.unguarded {
		extensions = extensions[:1]
	}
	exec := executor.New(schema)
	for _, e := range append(extensions, extension.Introspection{}) {
		exec.Use(e)
	}
	exec.SetErrorPresenter(func(ctx context.Context, err error) *gqlerror.Error {
		presented := graphql.DefaultErrorPresenter(ctx, err)
		if presented.Extensions == nil {
			presented.Extensions = vars{"code": string(fault.Of(err).Code)}
		}
		return presented
	})

	// Variables arrive as a transport decodes them.
	request := &graphql.RawParams{Query: text, OperationName: operationName}
	encoded, _ := json.Marshal(variables)
	decoder := json.NewDecoder(strings.NewReader(string(encoded)))
	decoder.UseNumber()
	if err := decoder.Decode(&request.Variables); err != nil {
		c.t.Fatal(err)
	}
	ctx := graphql.StartOperationTrace(c.ctx)
	operation, errs := exec.CreateOperationContext(ctx, request)
	if errs != nil {
		return func() *graphql.Response {
			return exec.DispatchError(graphql.WithOperationContext(ctx, operation), errs)
		}
	}
	next, ctx := exec.DispatchOperation(ctx, operation)
	return func() *graphql.Response { return next(ctx) }
}

func (c *client) run(text string, variables ...vars) *graphql.Response {
	return c.start("", text, append(variables, nil)[0])()
}

// get gives what lies at a path of names and indices in the data of a response without errors.
func (c *client) get(text string, variables vars, path ...any) any {
	c.t.Helper()
	response := c.run(text, variables)
	if len(response.Errors) > 0 {
		c.t.Fatalf("%s: %v", text, response.Errors)
	}
	return dig(decode(c.t, string(response.Data)), path...)
}

func dig(value any, path ...any) any {
	for _, step := range path {
		if index, ok := step.(int); ok {
			value = value.([]any)[index]
		} else {
			value = value.(vars)[step.(string)]
		}
	}
	return value
}

func decode(t testing.TB, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// leaves lists the values of a response in the order of the query, which keeps expectations short.
func leaves(data []byte) string {
	var values []string
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		_, delimiter := token.(json.Delim)
		if rest := data[decoder.InputOffset():]; !delimiter && (len(rest) == 0 || rest[0] != ':') {
			values = append(values, strings.ReplaceAll(fmt.Sprint(token), "<nil>", "null"))
		}
	}
	return strings.Join(values, " ")
}

// expect compares the data with JSON or, if want is not an object, with its leaves.
func (c *client) expect(text, want string, variables ...vars) {
	c.t.Helper()
	c.check(c.run(text, variables...), want)
}

func (c *client) check(response *graphql.Response, want string) {
	c.t.Helper()
	switch {
	case len(response.Errors) > 0:
		c.t.Errorf("errors: %v", response.Errors)
	case !strings.HasPrefix(want, "{"):
		if got, want := leaves(response.Data), strings.Join(strings.Fields(want), " "); got != want {
			c.t.Errorf("\n got %s\nwant %s", got, want)
		}
	case !reflect.DeepEqual(decode(c.t, string(response.Data)), decode(c.t, want)):
		c.t.Errorf("\n got %s\nwant %s", response.Data, want)
	}
}

func (c *client) refused(text string, code fault.Code, mention string, variables ...vars) {
	c.t.Helper()
	c.checkRefused(c.run(text, variables...), code, mention)
}

func (c *client) checkRefused(response *graphql.Response, code fault.Code, mention string) {
	c.t.Helper()
	if errs := response.Errors; len(errs) != 1 || errs[0].Extensions["code"] != string(code) || !strings.Contains(errs[0].Message, mention) {
		c.t.Errorf("want one %s error that mentions %q, got %.500v and %.200s", code, mention, errs, response.Data)
	}
}

func (c *client) expectCalls(want ...string) {
	c.t.Helper()
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(c.store.calls)); !slices.Equal(got, want) {
		c.t.Errorf("the store got %v, want %v", got, want)
	}
}

func shop(fields string) string { return `{ space(id: "shop") { ` + fields + ` } }` }
func lab(fields string) string  { return `{ space(id: "lab") { ` + fields + ` } }` }
