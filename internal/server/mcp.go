package server

import (
	"context"
	"net/http"
	"time"

	"spangraph/internal/mcp"
)

// mcpHandler serves the Model Context Protocol with the tokens and limits of /graphql.
func (s *Server) mcpHandler() http.Handler {
	limits := s.config.Limits
	handler := mcp.Handler(mcp.Config{
		Execute: func(ctx context.Context, query string, variables map[string]any) []byte {
			return s.executor.Execute(ctx, query, variables).json()
		},
		Admit: func(ctx context.Context) error {
			if refused := s.executor.charge(ctx); refused != nil {
				return refused.Errors[0].Err
			}
			return nil
		},
		MaxRequestBytes: limits.RequestBytes,
		Logger:          s.config.Logger,
	})
	return s.authenticated(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connection, read := http.NewResponseController(w), time.Now().Add(limits.Timeout)
		_ = connection.SetReadDeadline(read)
		_ = connection.SetWriteDeadline(read.Add(limits.Timeout + writeTimeout))
		handler.ServeHTTP(w, r)
	}))
}
