package server

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/rs/cors"

	"spangraph/internal/fault"
)

// newCORS gives nil without origins, since the library reads an empty list as "all".
func newCORS(origins []string) (*cors.Cors, error) {
	if len(origins) == 0 {
		return nil, nil
	}
	for _, origin := range origins {
		parsed, err := url.Parse(origin)
		if origin != "*" && (err != nil || parsed.Host == "" || !strings.EqualFold(origin, parsed.Scheme+"://"+parsed.Host)) {
			return nil, fmt.Errorf("%q is not an origin: give a scheme and a host with no path, such as https://app.example.com", origin)
		}
	}
	return cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: []string{http.MethodGet, http.MethodPost},
		AllowedHeaders: []string{"*"}, // no cookie is ever read, so a header grants nothing that the page does not hold
		ExposedHeaders: []string{"Retry-After", "WWW-Authenticate", "Content-Disposition", "Spangraph-Warning"},
		MaxAge:         600,
	}), nil
}

func (s *Server) withCORS(next http.Handler) http.Handler {
	if s.cors == nil {
		return next
	}
	return s.cors.Handler(next)
}

func (s *Server) allowsOrigin(r *http.Request) bool { return s.cors != nil && s.cors.OriginAllowed(r) }

// guard is in front of every HTTP port.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if err := s.checkLocal(r); err != nil {
			s.refuse(w, r, withStatus(http.StatusForbidden, fault.Forbidden, "%v", err))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// checkLocal keeps other sites' pages away from dev. Any page can send requests to loopback, and one
// whose name was made to resolve there could read the answers too.
func (s *Server) checkLocal(r *http.Request) error {
	if !s.config.Dev {
		return nil
	}
	if !isLoopback(r.Host) {
		return errors.New("dev answers only to localhost and loopback addresses; use serve for other names")
	}
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host && !s.allowsOrigin(r) {
		return errors.New("dev answers only its own pages; allow another origin with --cors-origin")
	}
	return nil
}

// isLoopback takes a host with or without a port. It resolves no names.
func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}
