package auth_test

import (
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"

	"spangraph/auth"
	"spangraph/auth/authtest"
	"spangraph/internal/fault"
)

var secret = []byte("0123456789abcdef0123456789abcdef")

func verifier(t *testing.T, config auth.Config) *auth.Verifier {
	t.Helper()
	verifier, err := auth.NewVerifier(t.Context(), config, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return verifier
}

func trusting(provider *authtest.Provider) auth.Config {
	return auth.Config{JWKSURL: provider.URL, Issuer: authtest.Issuer}
}

func wantCode(t *testing.T, what string, err error, code fault.Code) {
	t.Helper()
	if err == nil || fault.Of(err).Code != code {
		t.Errorf("%s: got %v, want %s", what, err, code)
	}
}

func TestMintedTokenGivesItsGrantBack(t *testing.T) {
	want := auth.Grant{
		Subject: "reader-1", Spaces: []string{"sales", "ops"}, Scopes: []auth.Scope{auth.TracesRead, auth.IdentityRead},
		ExpiresAt: time.Now().Add(time.Hour).Truncate(time.Second).UTC(), User: "user-17",
	}
	for _, config := range []auth.Config{
		{Secret: secret},
		{Secret: secret, Issuer: "portal", Audience: "traces", Claims: auth.ClaimNames{Spaces: "app.spaces", Scope: "scp", User: "uid"}},
	} {
		token, err := auth.Mint(config, want)
		if err != nil {
			t.Fatal(err)
		}
		got, err := verifier(t, config).VerifyHeader(t.Context(), "bearer "+token)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
		config.Secret = []byte(strings.Repeat("x", 32))
		_, err = verifier(t, config).Verify(t.Context(), token)
		wantCode(t, "another secret", err, fault.Unauthenticated)
	}
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	for name, config := range map[string]auth.Config{
		"no key":              {},
		"a secret too short":  {Secret: secret[:31]},
		"keys without issuer": {JWKSURL: authtest.NewProvider(t).URL},
	} {
		if _, err := auth.NewVerifier(t.Context(), config, slog.New(slog.DiscardHandler)); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestBadTokensAreRefusedWithoutBeingQuoted(t *testing.T) {
	provider := authtest.NewProvider(t)
	both := trusting(provider)
	both.Secret = secret
	for _, config := range []auth.Config{trusting(provider), both} {
		verifier := verifier(t, config)
		for _, algorithm := range []string{"RS256", "ES256", "EdDSA"} {
			if _, err := verifier.Verify(t.Context(), provider.Sign(algorithm, algorithm, authtest.Claims(nil))); err != nil {
				t.Errorf("a good %s token: %v", algorithm, err)
			}
		}
		for name, token := range provider.BadTokens() {
			_, err := verifier.Verify(t.Context(), token)
			wantCode(t, name, err, fault.Unauthenticated)
			if strings.Contains(fmt.Sprint(err), token[:10]) {
				t.Errorf("%s: the error quotes the token: %v", name, err)
			}
		}
	}
}

func TestClaimNames(t *testing.T) {
	provider := authtest.NewProvider(t)
	type object = map[string]any
	for name, test := range map[string]struct {
		names  auth.ClaimNames
		claims object
		want   string
	}{
		"defaults, with foreign scopes": {claims: object{"scope": "openid traces:read content:read"}, want: "[sales] [traces:read content:read] "},
		"nothing granted":               {claims: object{"scope": nil, "spaces": nil}, want: "[] [] "},
		"named by URL": {
			auth.ClaimNames{Spaces: "https://example.com/spaces", Scope: "permissions"},
			object{"https://example.com/spaces": []string{"ops"}, "permissions": []string{"traces:write"}}, "[ops] [traces:write] ",
		},
		"nested, with dots in a step": {
			auth.ClaimNames{Scope: "resource_access.traces.example.com.roles", User: "https://example.com/app.uid"},
			object{
				"resource_access":         object{"traces.example.com": object{"roles": []string{"identity:read"}}},
				"https://example.com/app": object{"uid": "user-17"},
			}, "[sales] [identity:read] user-17",
		},
		"one claim for both": {
			auth.ClaimNames{Spaces: "roles", Scope: "roles"}, object{"roles": []string{"traces:read", "ops", "sales*"}}, "[ops] [traces:read] ",
		},
		"spaces as words":         {claims: object{"spaces": "sales ops"}, want: "[sales ops] [traces:read] "},
		"the subject as the user": {names: auth.ClaimNames{User: "sub"}, want: "[sales] [traces:read] reader-1"},
		"a named user is missing": {names: auth.ClaimNames{User: "uid"}, claims: object{"user": "user-17"}, want: "UNAUTHENTICATED"},
		"a named default too":     {names: auth.ClaimNames{User: "user"}, want: "UNAUTHENTICATED"},
	} {
		config := trusting(provider)
		config.Claims = test.names
		grant, err := verifier(t, config).Verify(t.Context(), provider.Sign("EdDSA", "EdDSA", authtest.Claims(test.claims)))
		got := fmt.Sprintf("%v %v %s", grant.Spaces, grant.Scopes, grant.User)
		if err != nil {
			got = string(fault.Of(err).Code)
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestRotation(t *testing.T) {
	provider := authtest.NewProvider(t)
	provider.Publish("for-encryption", "ES256", jwkset.UseEnc)
	verifier := verifier(t, trusting(provider))
	provider.Publish("next", "ES256", jwkset.UseSig)
	provider.Withdraw("ES256")

	var callers sync.WaitGroup
	for range 20 {
		token := provider.Sign("next", "ES256", authtest.Claims(nil))
		callers.Go(func() {
			if _, err := verifier.Verify(t.Context(), token); err != nil {
				t.Errorf("the new key: %v", err)
			}
		})
	}
	callers.Wait()
	for _, id := range []string{"ES256", "for-encryption"} {
		_, err := verifier.Verify(t.Context(), provider.Sign(id, "ES256", authtest.Claims(nil)))
		wantCode(t, id, err, fault.Unauthenticated)
	}
}

func TestUnknownKeyIDsDoNotFloodTheProvider(t *testing.T) {
	provider := authtest.NewProvider(t)
	verifier := verifier(t, trusting(provider))
	for i := range 100 {
		id := fmt.Sprint("unknown-", i)
		provider.Publish(id, "EdDSA", jwkset.UseSig)
		provider.Withdraw(id)
		_, err := verifier.Verify(t.Context(), provider.Sign(id, "EdDSA", authtest.Claims(nil)))
		wantCode(t, id, err, fault.Unauthenticated)
	}
	if fetches := provider.Fetches.Load(); fetches != 2 {
		t.Errorf("%d fetches, want one at the start and one for all the unknown ids", fetches)
	}
}

func TestProviderDownAtTheStart(t *testing.T) {
	provider := authtest.NewProvider(t)
	token := provider.Sign("EdDSA", "EdDSA", authtest.Claims(nil))
	provider.Down.Store(true)
	stillDown, recovering := verifier(t, trusting(provider)), verifier(t, trusting(provider))
	_, err := stillDown.Verify(t.Context(), token)
	wantCode(t, "while it is down", err, fault.Unavailable)

	provider.Down.Store(false)
	if _, err := recovering.Verify(t.Context(), token); err != nil {
		t.Errorf("once it is back: %v", err)
	}
}

func TestEveryPublicKeyAlgorithm(t *testing.T) {
	provider := authtest.NewProvider(t)
	provider.Publish("ES384", "ES384", jwkset.UseSig)
	provider.Publish("ES512", "ES512", jwkset.UseSig)
	verifier, err := auth.NewVerifier(t.Context(), auth.Config{JWKSURL: provider.URL, Issuer: authtest.Issuer}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	for algorithm, key := range map[string]string{
		"RS384": "RS256", "RS512": "RS256", "PS256": "RS256", "PS384": "RS256", "PS512": "RS256", "ES384": "ES384", "ES512": "ES512",
	} {
		if _, err := verifier.Verify(t.Context(), provider.Sign(key, algorithm, authtest.Claims(nil))); err != nil {
			t.Errorf("%s: %v", algorithm, err)
		}
	}
}
