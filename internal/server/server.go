// Package server is the running program: it listens for GraphQL, OTLP and metrics, checks tokens and
// limits, and drains when told to stop.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/rs/cors"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"spangraph/auth"
	"spangraph/internal/access"
	"spangraph/internal/figures"
	"spangraph/internal/otlp"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// Config sets up a Server.
type Config struct {
	Listen      Addresses
	Certificate *tls.Certificate // serves the API and OTLP over TLS
	CORSOrigins []string
	// MetricsSpaces are those whose figures the metrics port gives.
	MetricsSpaces []string
	// Dev keeps to loopback, refuses other hosts' pages, and takes OTLP without a token.
	Dev bool

	Store    store.Store
	Rules    trace.Rules
	Verifier *auth.Verifier
	Policy   *access.Policy

	Limits       Limits
	OTLPLimits   otlp.Limits
	DrainTimeout time.Duration
	Logger       *slog.Logger
}

// Addresses are host:port pairs. All but API may be empty, which turns them off.
type Addresses struct {
	API      string
	OTLPHTTP string
	OTLPGRPC string
	Metrics  string
}

// Server holds its ports from Listen on, and answers during Run.
type Server struct {
	config   Config
	executor *Executor
	metrics  *metrics
	cors     *cors.Cors // nil while closed

	bound    Addresses
	services []service
	exports  *semaphore.Weighted
	sockets  sync.WaitGroup // net/http does not wait for hijacked connections
	draining context.Context
	drain    context.CancelFunc
	overdue  context.Context // ends with the drain timeout
	cut      context.CancelFunc
}

// service is one port.
type service struct {
	listener net.Listener
	serve    func(net.Listener) error
	stop     func(context.Context) // gracefully until the context ends, then at once
}

// Listen opens every port, or none.
func Listen(config Config) (*Server, error) {
	if config.Listen.API == "" {
		return nil, errors.New("the API needs an address to listen on")
	}
	s := &Server{config: config, metrics: newMetrics(config.Store), exports: semaphore.NewWeighted(exportsAtOnce)}
	if len(config.MetricsSpaces) > 0 {
		grant := auth.Grant{Subject: "metrics", Spaces: config.MetricsSpaces, Scopes: []auth.Scope{auth.TracesRead}}
		s.metrics.registry.MustRegister(&figures.Collector{Reader: config.Policy.Bind(config.Store, grant), Logger: config.Logger})
	}
	s.draining, s.drain = context.WithCancel(context.Background())
	s.overdue, s.cut = context.WithCancel(context.Background())
	s.executor = newExecutor(config, s.metrics)
	var err error
	if s.cors, err = newCORS(config.CORSOrigins); err != nil {
		return nil, err
	}
	receiver, err := s.newReceiver()
	if err != nil {
		return nil, err
	}

	for _, port := range []struct {
		name    string
		address string
		bound   *string
		service func() service
	}{
		{"the API", config.Listen.API, &s.bound.API, func() service { return s.httpService(s.routes(), config.Certificate) }},
		{"OTLP/HTTP", config.Listen.OTLPHTTP, &s.bound.OTLPHTTP, func() service { return s.otlpHTTPService(receiver) }},
		{"OTLP/gRPC", config.Listen.OTLPGRPC, &s.bound.OTLPGRPC, func() service { return s.otlpGRPCService(receiver) }},
		{"metrics", config.Listen.Metrics, &s.bound.Metrics, func() service { return s.httpService(s.metricsRoutes(), nil) }},
	} {
		if port.address == "" {
			continue
		}
		listener, err := s.listen(port.address)
		if err != nil {
			for _, opened := range s.services {
				_ = opened.listener.Close()
			}
			return nil, fmt.Errorf("cannot serve %s on %s: %w", port.name, port.address, err)
		}
		service := port.service()
		service.listener = listener
		s.services = append(s.services, service)
		*port.bound = listener.Addr().String()
	}
	return s, nil
}

func (s *Server) listen(address string) (net.Listener, error) {
	if s.config.Dev && !isLoopback(address) {
		return nil, errors.New("dev listens on loopback only; use serve for other addresses")
	}
	return net.Listen("tcp", address)
}

// Addresses gives the addresses in use, with the ports that the system chose for port 0.
func (s *Server) Addresses() Addresses { return s.bound }

// Run serves until ctx ends. It then takes no new work, ends subscriptions, and lets requests that
// are under way finish within the drain timeout, and cuts the rest.
func (s *Server) Run(ctx context.Context) error {
	s.config.Logger.Info("listening", "api", s.bound.API, "otlp_http", s.bound.OTLPHTTP, "otlp_grpc", s.bound.OTLPGRPC,
		"metrics", s.bound.Metrics, "tls", s.config.Certificate != nil)
	group, ctx := errgroup.WithContext(ctx)
	for _, service := range s.services {
		group.Go(func() error {
			if err := service.serve(service.listener); s.draining.Err() == nil {
				return err
			}
			return nil
		})
	}
	<-ctx.Done()
	s.config.Logger.Info("draining")
	s.drain()

	deadline, cancel := context.WithTimeout(context.Background(), s.config.DrainTimeout)
	defer cancel()
	context.AfterFunc(deadline, s.cut)
	var stopping sync.WaitGroup
	for _, service := range s.services {
		stopping.Go(func() { service.stop(deadline) })
	}
	stopping.Wait()
	if !within(deadline, s.sockets.Wait) {
		s.config.Logger.Warn("the drain timeout cut some requests short")
	}
	return group.Wait()
}

// within reports whether wait returned before ctx ended.
func within(ctx context.Context, wait func()) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		wait()
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (s *Server) httpService(handler http.Handler, certificate *tls.Certificate) service {
	server := &http.Server{
		Handler:           s.guard(handler),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       5 * time.Minute, // a last resort: GraphQL and OTLP set shorter ones
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    int(s.config.Limits.RequestBytes) + maxInitBytes, // a GET request is all header
		ErrorLog:          slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn),
	}
	serve := server.Serve
	if certificate != nil {
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*certificate}}
		serve = func(listener net.Listener) error { return server.ServeTLS(listener, "", "") }
	}
	return service{serve: serve, stop: func(ctx context.Context) {
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}}
}
