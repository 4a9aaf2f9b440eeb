package access_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/auth"
	"spangraph/internal/access"
	"spangraph/internal/fault"
	"spangraph/internal/pricing"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

var (
	start                 = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	mine, theirs, shared  = ref(1), ref(2), ref(3)
	everyRead             = []auth.Scope{auth.TracesRead, auth.ContentRead, auth.IdentityRead}
	structureOnly         = everyRead[:1]
	withContent, withName = everyRead[:2], []auth.Scope{auth.TracesRead, auth.IdentityRead}
)

func ref(n int) trace.Ref { return trace.Ref{Space: "sales", TraceID: fmt.Sprintf("%032x", n)} }

// run is an agent's span with a secret of each kind in every place that can hold one. Later ones start later.
func run(n int, user, agentName string) trace.Record {
	secrets := func() trace.Attributes {
		return trace.Attributes{"input.value": "CONTENT", "user.email": "IDENTITY", "note": "UNKNOWN", "app.variant": "b"}
	}
	at := start.Add(time.Duration(n) * time.Minute)
	record := trace.Record{
		TraceID: ref(n).TraceID, SpanID: "00000000000000a1", Name: "invoke_agent", OtelKind: "INTERNAL", Start: at, End: at.Add(time.Second),
		Status: trace.StatusError, StatusMessage: "CONTENT", TraceState: "vendor=UNKNOWN",
		Attributes: secrets(), Resource: secrets(), Scope: trace.Scope{Attributes: secrets()},
		Events: []trace.Event{{Name: "step", Time: at, Attributes: secrets()}},
		Links:  []trace.Link{{TraceID: ref(9).TraceID, SpanID: "00000000000000a1", Attributes: secrets()}},
	}
	maps.Copy(record.Attributes, trace.Attributes{
		"gen_ai.operation.name": "invoke_agent", "elastic.inference.span.kind": "CHAIN", "gen_ai.agent.id": "helper", "gen_ai.agent.name": agentName,
		"gen_ai.conversation.id": "c", "elastic.conversation.title": "CONTENT", "user.id": user, "user.name": "IDENTITY " + agentName,
		"app.only_" + agentName: true,
	})
	return record
}

// spy notes the last aggregates and page that reach the store.
type spy struct {
	*embedded.Store
	aggregates []query.Aggregate
	page       query.Page
}

func (s *spy) FindTraces(ctx context.Context, page query.Page) ([]query.Hit[trace.Summary], error) {
	s.page = page
	return s.Store.FindTraces(ctx, page)
}

func (s *spy) Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error) {
	s.aggregates = aggregates
	return s.Store.Aggregate(ctx, aggregates)
}

type world struct {
	*testing.T
	source *spy
	audit  bytes.Buffer
}

func newWorld(t *testing.T) *world {
	w := &world{T: t}
	w.source = &spy{Store: must(embedded.Open(embedded.Config{Dir: t.TempDir(), Rules: trace.Rules{Dialects: dialect.Builtin, Pricer: must(pricing.Load(""))}}))}
	t.Cleanup(func() { w.source.Close() })
	guest := run(3, "user-2", "guest")
	guest.SpanID, guest.ParentID = "00000000000000a2", guest.SpanID
	logs := []trace.Log{
		{TraceID: mine.TraceID, SpanID: "00000000000000a1", Event: trace.Event{Name: "gen_ai.user.message", Time: start, Body: "CONTENT"}},
		{TraceID: mine.TraceID, SpanID: "00000000000000a1", Event: trace.Event{Name: "app.log", Time: start, Body: "UNKNOWN"}},
	}
	must(w.source.Write(t.Context(), []store.Batch{
		{Space: "sales", Records: []trace.Record{run(1, "user-1", "mine"), run(2, "user-2", "theirs"), run(3, "user-1", "shared"), guest}, Logs: logs},
		{Space: "sales-eu", Records: []trace.Record{run(4, "user-2", "theirs")}},
	}))
	return w
}

func (w *world) bind(grant auth.Grant) *access.Reader {
	grant.Subject = "reader-1"
	if grant.Spaces == nil {
		grant.Spaces = []string{"sales"}
	}
	return access.NewPolicy(dialect.Builtin, []string{"app.*"}, slog.New(slog.NewTextHandler(&w.audit, nil))).Bind(w.source, grant)
}

func (w *world) want(what string, got any, want string) {
	w.Helper()
	if fmt.Sprint(got) != want {
		w.Errorf("%s: got %v, want %s", what, got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func codeOf(_ any, err error) fault.Code {
	if err == nil {
		return "allowed"
	}
	return fault.Of(err).Code
}

func page(space string, filter query.Filter) query.Page {
	return query.Page{Space: space, Range: query.AllTime, Filter: filter, Order: query.Order{By: query.Start}}
}

func count(spaces ...string) query.Aggregate {
	return query.Aggregate{Subject: query.Spans, Spaces: spaces, Range: query.AllTime}
}

func TestEveryReadChecksTheSpaceAndTheScope(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	for _, test := range []struct {
		scopes []auth.Scope
		space  string
		want   fault.Code
	}{
		{everyRead, "sales", "allowed"}, {everyRead, "sales-eu", fault.Forbidden}, {everyRead, "a-sales", fault.Forbidden},
		{everyRead, "sales*", fault.BadUserInput}, {auth.Scopes[1:], "sales", fault.Forbidden},
	} {
		r, space := w.bind(auth.Grant{Scopes: test.scopes}), test.space
		for method, got := range map[string]fault.Code{
			"Traces":        codeOf(r.Traces(ctx, []trace.Ref{mine, {Space: space, TraceID: mine.TraceID}}, store.Figures)),
			"FindTraces":    codeOf(r.FindTraces(ctx, page(space, nil))),
			"FindSpans":     codeOf(r.FindSpans(ctx, page(space, nil))),
			"Aggregate":     codeOf(r.Aggregate(ctx, []query.Aggregate{count("sales"), count("sales", space)})),
			"Users":         codeOf(r.Users(ctx, space, []string{"k"})),
			"DisplayNames":  codeOf(r.DisplayNames(ctx, space, []string{"user-1"})),
			"Agents":        codeOf(r.Agents(ctx, space, []string{"k"})),
			"AttributeKeys": codeOf(r.AttributeKeys(ctx, space, query.Own)),
			"Watch":         codeOf(r.Watch(ctx, space)),
		} {
			w.want(fmt.Sprint(method, " of ", space, " with ", test.scopes), got, string(test.want))
		}
	}
	w.want("granted spaces", must(w.bind(auth.Grant{Scopes: everyRead}).Spaces(ctx)), "[sales]")
	w.want("spaces without a grant", codeOf(w.bind(auth.Grant{}).Spaces(ctx)), "FORBIDDEN")
}

func TestRedaction(t *testing.T) {
	w := newWorld(t)
	// Five maps hold each kind; the span's own events repeat the record's, and add two logs.
	for want, scopes := range map[string][]auth.Scope{
		"content 0 identity 0 unknown 0 open 6 user '' withheld true":         structureOnly,
		"content 11 identity 0 unknown 0 open 6 user '' withheld false":       withContent,
		"content 0 identity 8 unknown 0 open 6 user 'user-1' withheld true":   withName,
		"content 11 identity 8 unknown 8 open 6 user 'user-1' withheld false": everyRead,
	} {
		reader := w.bind(auth.Grant{Scopes: scopes})
		loaded := must(reader.Traces(t.Context(), []trace.Ref{mine}, store.Events))[mine]
		listed := must(reader.FindTraces(t.Context(), page("sales", nil)))[0].Item
		all := fmt.Sprint(loaded.Summary, loaded.Title, must(reader.Titles(t.Context(), "sales", []string{mine.TraceID})), listed, *loaded.Root.Record, loaded.Root.Events, loaded.Root.User)
		w.want(fmt.Sprint(scopes), fmt.Sprintf("content %d identity %d unknown %d open %d user '%s' withheld %t",
			strings.Count(all, "CONTENT"), strings.Count(all, "IDENTITY"), strings.Count(all, "UNKNOWN"),
			strings.Count(all, "app.variant"), loaded.Root.User.ID, loaded.ContentWithheld), want)
	}
}

func TestQuestionsAboutWhatIsWithheld(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	for key, want := range map[string]string{
		"gen_ai.agent.id": "[true true true true] private false",
		"app.variant":     "[true true true true] private false",
		"input.value":     "[false true false true] private true",
		"user.email":      "[false false true true] private true",
		"note":            "[false false false true] private true",
	} {
		attribute := query.Attribute{Key: key, On: query.Resource}
		buried := query.Not{Filter: query.Any{query.HasSpan{Filter: query.AttributePrefix{Attribute: attribute, Text: "x"}}}}
		filtered, grouped, measured := count("sales"), count("sales"), count("sales")
		filtered.Subject, filtered.Filter = query.Traces, buried
		grouped.GroupBy.Attributes = []query.Attribute{attribute}
		measured.Measures.Series = []query.Series{{Attribute: attribute}}

		for _, aggregate := range []query.Aggregate{filtered, grouped, measured} {
			var allowed []bool
			for _, scopes := range [][]auth.Scope{structureOnly, withContent, withName, everyRead} {
				reader := w.bind(auth.Grant{Scopes: scopes})
				code := codeOf(reader.Aggregate(ctx, []query.Aggregate{aggregate}))
				w.want("a page by "+key, codeOf(reader.FindTraces(ctx, page("sales", buried))), string(code))
				w.want("a filter by "+key, codeOf(nil, reader.CheckFilter(buried)), string(code))
				allowed = append(allowed, code != fault.Forbidden)
			}
			w.want(key, fmt.Sprint(allowed, " private ", w.source.aggregates[0].Private), want)
		}
	}
	for _, search := range []query.Filter{query.Text{Needle: "x"}, query.HasContent{}} {
		w.want("a search", codeOf(w.bind(auth.Grant{Scopes: withName}).FindSpans(ctx, page("sales", search))), "FORBIDDEN")
	}
	keys := must(w.bind(auth.Grant{Scopes: withName}).AttributeKeys(ctx, "sales", query.Own))
	w.want("keys", []bool{slices.Contains(keys, "user.email"), slices.Contains(keys, "input.value"), slices.Contains(keys, "note")}, "[true false false]")
}

func TestTokenLimitedToOneUser(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.bind(auth.Grant{Spaces: []string{"*"}, Scopes: auth.Scopes, User: "user-1"})

	w.want("spaces", must(r.Spaces(ctx)), "[sales]")
	w.want("traces", slices.Collect(maps.Keys(must(r.Traces(ctx, []trace.Ref{mine, theirs, shared}, store.Figures)))), fmt.Sprint([]trace.Ref{mine}))
	w.want("pages", []int{len(must(r.FindTraces(ctx, page("sales", query.Any{query.All{}})))), len(must(r.FindSpans(ctx, page("sales", nil))))}, "[1 1]")
	w.want("a count", must(r.Aggregate(ctx, []query.Aggregate{count("sales", "sales-eu")}))[0][0].Count, "1")
	users := must(r.Users(ctx, "sales", []string{trace.Hash("user-1"), trace.Hash("user-2")}))
	w.want("users", slices.Collect(maps.Values(users)), fmt.Sprintf("[{%s user-1 IDENTITY mine }]", trace.Hash("user-1")))
	w.want("agents", must(r.Agents(ctx, "sales", []string{"helper", "absent"})), "map[helper:{helper mine}]")
	keys := must(r.AttributeKeys(ctx, "sales", query.Own))
	w.want("keys", slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, "app.only_") }), "[app.only_mine]")
	w.want("clearing", codeOf(r.Clear(ctx, "sales")), "FORBIDDEN")
	w.want("writing", codeOf(nil, access.CheckWrite(r.Grant(), "sales")), "FORBIDDEN")

	changes := must(r.Watch(ctx, "sales"))
	for _, record := range []trace.Record{run(5, "user-2", "theirs"), run(6, "user-1", "mine")} {
		must(w.source.Write(ctx, []store.Batch{{Space: "sales", Records: []trace.Record{record}}}))
	}
	w.want("changes", <-changes, "["+ref(6).TraceID+"]")
}

func TestClear(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	deleter := w.bind(auth.Grant{Scopes: []auth.Scope{auth.TracesDelete}})
	w.want("without the scope", codeOf(w.bind(auth.Grant{Scopes: everyRead}).Clear(ctx, "sales")), "FORBIDDEN")
	w.want("another space", codeOf(deleter.Clear(ctx, "sales-eu")), "FORBIDDEN")
	w.want("spans", must(deleter.Clear(ctx, "sales")), "4")
	w.want("audited", strings.Contains(w.audit.String(), "subject=reader-1 space=sales action=clear count=4"), "true")
}

func TestAuditLines(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	must(w.bind(auth.Grant{Scopes: structureOnly}).Traces(ctx, []trace.Ref{mine}, store.Events))
	must(w.bind(auth.Grant{Scopes: everyRead}).Aggregate(ctx, []query.Aggregate{count("sales")}))
	w.want("after reading structure", w.audit.String(), "")

	must(w.bind(auth.Grant{Scopes: withContent}).Traces(ctx, []trace.Ref{mine}, store.Events))
	must(w.bind(auth.Grant{Scopes: withContent}).FindSpans(ctx, page("sales", query.Text{Needle: "CONTENT"})))
	must(w.bind(auth.Grant{Scopes: withName}).Users(ctx, "sales", []string{trace.Hash("user-1")}))
	var lines []string
	for line := range strings.Lines(w.audit.String()) {
		_, rest, _ := strings.Cut(line, "msg=audit subject=reader-1 space=sales ")
		lines = append(lines, rest)
	}
	w.want("lines", strings.Join(lines, ""), "action=traces content=true identity=false count=1 ids=["+mine.TraceID+"]\n"+
		"action=filter content=true identity=false\n"+
		"action=users content=false identity=true count=1 ids=["+trace.Hash("user-1")+"]\n")
}
