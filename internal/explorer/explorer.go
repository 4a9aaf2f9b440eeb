// Package explorer serves the trace explorer, a page that is a client of the GraphQL API like any other.
// Its files are served as they are written; web/third-party holds those of others, with their licences.
package explorer

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"time"
)

//go:embed web
var files embed.FS

// Traces hold text from anyone. Should some ever reach the page as markup, the browser refuses to parse
// it (Trusted Types), to run it, and to send anything to another host.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the page at / and its files below /explorer/.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "index.html") })
	mux.HandleFunc("/explorer/{name...}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, r.PathValue("name")) })
	return mux
}

func serve(w http.ResponseWriter, r *http.Request, name string) {
	content, err := files.ReadFile("web/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	// Names carry no version, so a browser must ask each time, or it would mix the modules of two releases.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`W/"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
