package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"spangraph/internal/explorer"
	"spangraph/internal/export"
	"spangraph/internal/server/graphiql"
)

const readyTimeout = 3 * time.Second

// routes lists all that the API's port serves. A handler that reads traces goes behind
// s.authenticated, and asks s.executor, so that it has the caller's grant and limits.
func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mount := func(name string, handler http.Handler, patterns ...string) {
		for _, pattern := range patterns {
			mux.Handle(pattern, s.metrics.measure(name, handler))
		}
	}
	mount("graphql", s.withCORS(http.HandlerFunc(s.serveGraphQL)), "/graphql")
	mount("export", s.withCORS(compress(s.authenticated(http.HandlerFunc(s.serveExport)))), "GET /export", "OPTIONS /export")
	mount("mcp", s.withCORS(compress(s.mcpHandler())), "/mcp")
	mount("graphiql", compress(graphiql.Handler()), "GET /graphiql", "GET /graphiql/")
	mount("explorer", compress(explorer.Handler()), "GET /{$}", "GET /explorer/")
	s.mountProbes(mux)
	return mux
}

func (s *Server) metricsRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.metrics.handler())
	s.mountProbes(mux)
	return mux
}

// mountProbes adds the health checks. They need no token, so they say nothing of causes.
func (s *Server) mountProbes(mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
		defer cancel()
		if err := s.config.Store.Ready(ctx); err != nil {
			s.config.Logger.WarnContext(ctx, "not ready", "error", err.Error())
			http.Error(w, "the store cannot answer", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// Events are left alone: compressing would hold them back. Parquet is compressed already.
var compress, _ = gzhttp.NewWrapper(gzhttp.ExceptContentTypes([]string{eventStream, export.MediaTypes[export.Parquet]}))
