package explorer_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"spangraph/internal/explorer"
)

func get(t *testing.T, path, etag string) *httptest.ResponseRecorder {
	t.Helper()
	request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", etag)
	explorer.Handler().ServeHTTP(reply, request)
	return reply
}

func TestFilesHaveTheirTypeAndThePolicy(t *testing.T) {
	for path, mediaType := range map[string]string{
		"/":                          "text/html",
		"/explorer/main.js":          "text/javascript",
		"/explorer/styles/theme.css": "text/css",
		"/explorer/icon.svg":         "image/svg+xml",
	} {
		reply := get(t, path, "")
		if got := reply.Header().Get("Content-Type"); reply.Code != http.StatusOK || !strings.HasPrefix(got, mediaType) {
			t.Errorf("%s: got %d and %q, want 200 and %s", path, reply.Code, got, mediaType)
		}
		policy := reply.Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: the policy is %q", path, policy)
		}
	}
}

func TestOnlyFilesAreServed(t *testing.T) {
	for _, path := range []string{"/nothing", "/explorer/", "/explorer/styles", "/explorer/nothing.js", "/explorer/..%2fexplorer.go"} {
		if reply := get(t, path, ""); reply.Code != http.StatusNotFound {
			t.Errorf("%s: got %d, want 404", path, reply.Code)
		}
	}
}

func TestUnchangedFilesAreNotSentAgain(t *testing.T) {
	etag := get(t, "/explorer/main.js", "").Header().Get("ETag")
	if reply := get(t, "/explorer/main.js", etag); reply.Code != http.StatusNotModified {
		t.Errorf("with its own tag: got %d, want 304", reply.Code)
	}
	if reply := get(t, "/explorer/lib/api.js", etag); reply.Code != http.StatusOK {
		t.Errorf("with another file's tag: got %d, want 200", reply.Code)
	}
}
