package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"spangraph/internal/fault"
)

// DefaultAudience is the aud claim that tokens need unless another is configured.
const DefaultAudience = "spangraph"

// MinSecretBytes is the size of an HS256 signature. A shorter secret could be guessed from one token.
const MinSecretBytes = 32

// clockSkew is how far ahead an issuer's clock may be. Expiry gets no such grace.
const clockSkew = time.Minute

// Config says which tokens are good. It needs a Secret, a JWKSURL or both.
type Config struct {
	Secret   []byte // for HS256
	JWKSURL  string // for tokens that are signed with a private key
	Issuer   string // required with JWKSURL
	Audience string // empty is DefaultAudience
	Claims   ClaimNames
}

func (c Config) audience() string { return cmp.Or(c.Audience, DefaultAudience) }

func (c Config) checkSecret() error {
	if len(c.Secret) < MinSecretBytes {
		return fmt.Errorf("the JWT secret has %d bytes and needs %d or more; make one with: openssl rand -hex 32", len(c.Secret), MinSecretBytes)
	}
	return nil
}

// Verifier turns tokens into grants.
type Verifier struct {
	config Config
	parser *jwt.Parser
	keys   *keySet
}

// NewVerifier refuses settings that would let a forged token in. It refreshes a key set until ctx ends.
func NewVerifier(ctx context.Context, config Config, logger *slog.Logger) (*Verifier, error) {
	verifier := &Verifier{config: config}
	var methods []string
	if len(config.Secret) > 0 {
		if err := config.checkSecret(); err != nil {
			return nil, err
		}
		methods = append(methods, jwt.SigningMethodHS256.Alg())
	}
	if config.JWKSURL != "" {
		if config.Issuer == "" {
			return nil, errors.New("a JWKS URL needs an issuer, since a provider's keys may sign for many")
		}
		var err error
		if verifier.keys, err = newKeySet(ctx, config.JWKSURL, logger); err != nil {
			return nil, err
		}
		methods = append(methods, publicKeyAlgorithms...)
	}
	if len(methods) == 0 {
		return nil, errors.New("there is no key to check tokens with")
	}
	verifier.parser = jwt.NewParser(jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew),
		jwt.WithAudience(config.audience()), jwt.WithIssuer(config.Issuer))
	return verifier, nil
}

var publicKeyAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// VerifyHeader verifies the token in the value of an Authorization header.
func (v *Verifier) VerifyHeader(ctx context.Context, authorization string) (Grant, error) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return Grant{}, refuse("send a token as Authorization: Bearer TOKEN")
	}
	return v.Verify(ctx, strings.TrimSpace(token))
}

// Verify gives a token's grant. Its errors never quote the token.
func (v *Verifier) Verify(ctx context.Context, token string) (Grant, error) {
	claims := jwt.MapClaims{}
	_, err := v.parser.ParseWithClaims(token, claims, func(token *jwt.Token) (any, error) { return v.key(ctx, token) })
	if err != nil {
		return Grant{}, v.explain(err)
	}
	grant, err := v.config.Claims.read(claims)
	if err != nil {
		return Grant{}, err
	}
	if !time.Now().Before(grant.ExpiresAt) {
		return Grant{}, Expired()
	}
	return grant, nil
}

func (v *Verifier) key(ctx context.Context, token *jwt.Token) (any, error) {
	if _, critical := token.Header["crit"]; critical {
		return nil, refuse("the token has a crit header, and no extension is supported")
	}
	// Logout, proof and event tokens are signed with the same keys, but grant nothing.
	if kind, typed := token.Header["typ"]; typed {
		switch strings.TrimPrefix(strings.ToLower(fmt.Sprint(kind)), "application/") {
		case "jwt", "at+jwt":
		default:
			return nil, refuse("the token's typ header is neither JWT nor at+jwt")
		}
	}
	if token.Method == jwt.SigningMethodHS256 {
		return v.config.Secret, nil
	}
	return v.keys.key(ctx, token)
}

// explain says what is wrong in fixed words. The parser checks claims only after the signature, so
// a forger learns nothing of the settings.
func (v *Verifier) explain(err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, jwt.ErrTokenMalformed):
		return refuse("the token is not a JWT")
	case errors.Is(err, jwt.ErrTokenExpired):
		return Expired()
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return refuse("the token is not valid yet")
	case errors.Is(err, jwt.ErrTokenInvalidAudience):
		return refuse("the token's aud claim must hold %q", v.config.audience())
	case errors.Is(err, jwt.ErrTokenInvalidIssuer):
		return refuse("the token's iss claim must be %q", v.config.Issuer)
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return refuse("the token needs the claims exp and aud, and iss when the server names an issuer")
	default:
		return refuse("the token is not signed with a key and an algorithm that this server trusts")
	}
}

// Expired is the error for a token whose time is up.
func Expired() error { return refuse("the token has expired") }

func refuse(format string, args ...any) error {
	return fault.New(fault.Unauthenticated, format, args...)
}
