// Package authtest is an identity provider for tests, with the tokens that every transport must refuse.
package authtest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
)

// Issuer is the iss claim of a Provider's tokens.
const Issuer = "https://id.example.com/"

// Provider serves a key set on loopback. It starts with a key for each algorithm, whose id is the algorithm's name.
type Provider struct {
	URL     string
	Fetches atomic.Int64
	Down    atomic.Bool

	t         testing.TB
	mutex     sync.Mutex
	keys      map[string]crypto.Signer
	published map[string]jwkset.JWKMarshal
}

// NewProvider starts a provider, which stops with the test.
func NewProvider(t testing.TB) *Provider {
	p := &Provider{t: t, keys: map[string]crypto.Signer{}, published: map[string]jwkset.JWKMarshal{}}
	for _, algorithm := range []string{"RS256", "ES256", "EdDSA"} {
		p.Publish(algorithm, algorithm, jwkset.UseSig)
	}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

func (p *Provider) serve(w http.ResponseWriter, _ *http.Request) {
	p.Fetches.Add(1)
	if p.Down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var set jwkset.JWKSMarshal
	for _, key := range p.published {
		set.Keys = append(set.Keys, key)
	}
	_ = json.NewEncoder(w).Encode(set)
}

// Publish adds a new key to the set.
func (p *Provider) Publish(id, algorithm string, use jwkset.USE) {
	key := p.generate(algorithm)
	jwk, err := jwkset.NewJWKFromKey(key.Public(), jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: id, USE: use}})
	p.check(err)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.keys[id], p.published[id] = key, jwk.Marshal()
}

// Withdraw takes a key out of the set. Sign can still use it.
func (p *Provider) Withdraw(id string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.published, id)
}

func (p *Provider) generate(algorithm string) (key crypto.Signer) {
	var err error
	switch algorithm {
	case "RS256":
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	case "ES256":
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case "ES384":
		key, err = ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	case "ES512":
		key, err = ecdsa.GenerateKey(elliptic.P521(), rand.Reader)
	default:
		_, key, err = ed25519.GenerateKey(rand.Reader)
	}
	p.check(err)
	return key
}

// Claims gives good claims with some changed. A change to nil removes the claim.
func Claims(changes map[string]any) jwt.MapClaims {
	claims := jwt.MapClaims{
		"iss": Issuer, "aud": "spangraph", "sub": "reader-1", "exp": time.Now().Add(time.Hour).Unix(),
		"spaces": []string{"sales"}, "scope": "traces:read",
	}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return claims
}

// Sign signs claims with the key that has this id.
func (p *Provider) Sign(id, algorithm string, claims jwt.MapClaims) string {
	return p.sign(algorithm, p.keys[id], claims, map[string]any{"kid": id})
}

func (p *Provider) sign(algorithm string, key any, claims jwt.MapClaims, header map[string]any) string {
	token := jwt.NewWithClaims(jwt.GetSigningMethod(algorithm), claims)
	maps.Copy(token.Header, header)
	signed, err := token.SignedString(key)
	p.check(err)
	return signed
}

// BadTokens gives tokens, by their fault, that are good in every other way.
func (p *Provider) BadTokens() map[string]string {
	with := func(name string, value any) string {
		return p.Sign("ES256", "ES256", Claims(map[string]any{name: value}))
	}
	good := Claims(nil)
	headed := func(name string, value any) string {
		return p.sign("ES256", p.keys["ES256"], good, map[string]any{"kid": "ES256", name: value})
	}
	publicKey, err := x509.MarshalPKIXPublicKey(p.keys["RS256"].Public())
	p.check(err)
	narrow, wide := strings.Split(with("spaces", []string{"sales"}), "."), strings.Split(with("spaces", []string{"*"}), ".")
	rsaHeader := map[string]any{"kid": "RS256"}

	return map[string]string{
		"not a JWT":                 "opaque-token",
		"unsigned":                  p.sign("none", jwt.UnsafeAllowNoneSignatureType, good, rsaHeader),
		"signature cut off":         narrow[0] + "." + narrow[1] + ".",
		"claims changed":            narrow[0] + "." + wide[1] + "." + narrow[2],
		"expired":                   with("exp", time.Now().Add(-time.Second).Unix()),
		"no exp":                    with("exp", nil),
		"exp of zero":               with("exp", 0),
		"exp as text":               with("exp", "tomorrow"),
		"not valid yet":             with("nbf", time.Now().Add(time.Hour).Unix()),
		"another audience":          with("aud", "billing"),
		"other audiences in a list": with("aud", []string{"billing", "spangraph-staging"}),
		"no audience":               with("aud", nil),
		"another issuer":            with("iss", "https://other.example.com/"),
		"no issuer":                 with("iss", nil),
		"no subject":                with("sub", nil),
		"empty user":                with("user", ""),
		"numeric user":              with("user", 17),
		"null user":                 with("user", json.RawMessage("null")),
		"spaces as an object":       with("spaces", map[string]any{"sales": true}),
		"unknown critical header":   headed("crit", []string{"exp"}),
		"logout token":              headed("typ", "logout+jwt"),
		"public key as HMAC secret": p.sign("HS256", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicKey}), good, rsaHeader),
		"another key's id":          p.sign("ES256", p.keys["ES256"], good, rsaHeader),
		"a stranger's key":          p.sign("ES256", p.generate("ES256"), good, map[string]any{"kid": "ES256"}),
	}
}

func (p *Provider) check(err error) {
	if err != nil {
		p.t.Helper()
		p.t.Fatal(err)
	}
}
