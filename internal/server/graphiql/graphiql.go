// Package graphiql serves GraphiQL from the binary. GraphiQL is by the GraphQL Contributors, under the
// MIT licence; /graphiql/LICENSES.txt credits all of the bundle, which source/build.js makes.
package graphiql

import (
	"bytes"
	"compress/gzip"
	"embed"
	"io"
	"mime"
	"net/http"
	"path"
)

//go:embed assets
var assets embed.FS

// CodeMirror and the dialogs set styles from script. Nothing may come from another host.
const policy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Handler serves the page at /graphiql and its files below that.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/graphiql", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		http.ServeFileFS(w, r, assets, "assets/page.html")
	})
	mux.Handle("/graphiql/{$}", http.RedirectHandler("/graphiql", http.StatusFound))
	mux.HandleFunc("/graphiql/{name}", func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.PathValue("name"))
		packed, err := assets.ReadFile("assets/" + name + ".gz")
		if err != nil {
			http.NotFound(w, r)
			return
		}
		file, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			http.Error(w, "the file is damaged", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
		w.Header().Set("Cache-Control", "max-age=3600")
		_, _ = io.Copy(w, file) // it fails only when the caller has left
	})
	return mux
}
