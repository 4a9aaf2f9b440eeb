package elastic_test

import (
	"bytes"
	"net/http/httptest"
	"slices"
	"testing"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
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
