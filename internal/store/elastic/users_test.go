package elastic_test

import (
	"bytes"
	"log/slog"
	"net/http/httptest"
	"slices"
	"testing"

	"spangraph/auth"
	"spangraph/internal/access"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

func TestTheIDBehindAUsersKeyIsSoughtOnce(t *testing.T) {
	space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
	s, byUser := open(t, elastic.Config{URL: p.URL}), query.Is(query.User, trace.Hash("user-17"))
	expect := func(sought bool, want ...string) {
		t.Helper()
		got := traceNumbers(t, s, space, byUser)
		hashed := slices.ContainsFunc(p.take(), func(r recorded) bool { return bytes.Contains(r.body, []byte("SHA256")) })
		if !slices.Equal(got, want) || hashed != sought {
			t.Errorf("got %v, want %v; ids were hashed: %t", got, want, hashed)
		}
	}
	const muchLater = 0x20000 // minutes, which is three months
	index(t, writer, space, call(1, trace.Attributes{"user.hash": trace.Hash("user-17")}), call(muchLater, trace.Attributes{"user.id": "user-18"}))
	expect(true, "1")
	index(t, writer, space, call(2, trace.Attributes{"user.id": "user-17"}))
	expect(true, "1", "2")
	index(t, writer, space, call(3, trace.Attributes{"enduser.id": "user-17"}))
	expect(false, "1", "2", "3")
}

func TestATraceOverTheLimitIsAbsentForAnotherUser(t *testing.T) {
	space, of := testenv.Space(t), func(user string) trace.Attributes { return trace.Attributes{"user.id": user} }
	small, large, child := call(1, of("user-1")), call(2, of("user-2")), call(3, of("user-2"))
	child.TraceID, child.ParentID = large.TraceID, large.SpanID
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, small, large, child)
	s, refs := open(t, elastic.Config{MaxSpans: 1}), []trace.Ref{{Space: space, TraceID: small.TraceID}, {Space: space, TraceID: large.TraceID}}
	read := func(user string, refs []trace.Ref) (map[trace.Ref]*trace.Trace, error) {
		grant := auth.Grant{Spaces: []string{space}, Scopes: []auth.Scope{auth.TracesRead}, User: user}
		return access.NewPolicy(dialect.Builtin, nil, slog.Default()).Bind(s, grant).Traces(t.Context(), refs, store.Figures)
	}
	if found, err := read("user-1", refs); err != nil || len(found) != 1 || found[refs[0]] == nil {
		t.Errorf("beside the caller's own: %v, %v", found, err)
	}
	if found, err := read("user-1", refs[1:]); err != nil || len(found) != 0 {
		t.Errorf("alone: %v, %v", found, err)
	}
	_, err := read("user-2", refs)
	expectCode(t, "for its own user", err, fault.LimitExceeded)
}
