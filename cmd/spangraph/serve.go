package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/alecthomas/kong"

	"spangraph/auth"
	"spangraph/internal/access"
	"spangraph/internal/server"
	"spangraph/internal/store"
	"spangraph/internal/trace/dialect"
)

type serveCommand struct {
	OTLPHTTP string `name:"otlp-http" default:"off" help:"The address for OTLP over HTTP, such as :4318. Senders need a token with traces:write."`
	OTLPGRPC string `name:"otlp-grpc" default:"off" help:"The address for OTLP over gRPC, such as :4317."`
	TLSCert  string `name:"tls-cert" placeholder:"FILE" and:"tls" help:"A PEM certificate chain, to serve the API and OTLP over TLS."`
	TLSKey   string `name:"tls-key" placeholder:"FILE" and:"tls" help:"The certificate's PEM key."`
	JWKSURL  string `name:"jwks-url" placeholder:"URL" group:"Tokens" help:"An identity provider's key set, for RSA, ECDSA and EdDSA tokens. Needs --jwt-issuer."`

	serverFlags
}

func (*serveCommand) Help() string {
	return `It needs a store, and keys to check tokens with: $SPANGRAPH_JWT_SECRET (32 bytes or more), --jwks-url, or both.
Each secret's variable has a twin ending in _FILE, which names a file that holds it.

    spangraph serve --elasticsearch https://es.example.com:9200 --redis redis://cache:6379
    spangraph serve --data-dir /var/lib/spangraph --otlp-http :4318`
}

func (c *serveCommand) Run(ctx context.Context, command *kong.Context) (err error) {
	secret, err := jwtSecret.read()
	if err != nil {
		return err
	}
	if err := errors.Join(c.checkOwn(secret), c.check(), checkLimits(command)); err != nil {
		return err
	}
	tokens := c.config([]byte(secret))
	tokens.JWKSURL = c.JWKSURL
	config, release, err := c.assemble(ctx, tokens, c.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	config.Listen.OTLPHTTP, config.Listen.OTLPGRPC = unlessOff(c.OTLPHTTP), unlessOff(c.OTLPGRPC)
	if c.TLSCert != "" || c.TLSKey != "" {
		certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return fmt.Errorf("cannot load --tls-cert and --tls-key: %w", err)
		}
		config.Certificate = &certificate
	}
	listening, err := server.Listen(config)
	if err != nil {
		return err
	}
	go logStreams(ctx, config.Store, config.Logger)
	return listening.Run(ctx)
}

func (c *serveCommand) checkOwn(secret string) error {
	switch {
	case secret == "" && c.JWKSURL == "":
		return fmt.Errorf("serve needs keys to check tokens with: set %s to 32 or more random bytes, or give --jwks-url and --jwt-issuer. "+
			"To try spangraph on this machine, use dev", jwtSecret)
	case c.JWKSURL != "" && c.JWTIssuer == "":
		return errors.New("--jwks-url needs --jwt-issuer, the iss claim of that provider's tokens")
	case c.onElasticsearch() == (c.DataDir != ""):
		return errors.New("serve needs exactly one store: --elasticsearch URL or --data-dir DIR")
	}
	return checkURL("--jwks-url", c.JWKSURL, "", "https", "http")
}

func unlessOff(address string) string {
	if address == "off" {
		return ""
	}
	return address
}

// assemble opens the store, which is in dir unless it is Elasticsearch, and gives the settings that dev
// and serve share.
func (f *serverFlags) assemble(ctx context.Context, tokens auth.Config, dir string) (config server.Config, release func() error, err error) {
	if len(f.MetricsSpace) > 0 && unlessOff(f.MetricsListen) == "" {
		return config, nil, errors.New("--metrics-space needs --metrics-listen")
	}
	for _, space := range f.MetricsSpace {
		if err := store.CheckSpace(space); err != nil && space != auth.AllSpaces {
			return config, nil, err
		}
	}
	logger := f.logger(f.LogLevel)
	slog.SetDefault(logger)
	verifier, err := auth.NewVerifier(ctx, tokens, logger)
	if err != nil {
		return config, nil, err
	}
	rules, err := f.rules()
	if err != nil {
		return config, nil, err
	}
	// A cost attribute is open, since the costs already show its value.
	policy := access.NewPolicy(dialect.In(rules), slices.Concat(f.OpenAttribute, f.CostAttribute), f.logger(slog.LevelInfo))
	source, release, err := f.open(dir, rules, policy, logger)
	return server.Config{
		Listen:        server.Addresses{API: f.Listen, Metrics: unlessOff(f.MetricsListen)},
		CORSOrigins:   f.CORSOrigin,
		MetricsSpaces: f.MetricsSpace,
		Store:         source,
		Rules:         rules,
		Verifier:      verifier,
		Policy:        policy,
		Limits:        f.serverLimits(),
		OTLPLimits:    f.otlpLimits(),
		DrainTimeout:  f.DrainTimeout,
		Logger:        logger,
	}, release, err
}
