package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"spangraph/internal/fault"
)

const (
	refreshEvery = time.Minute // how long a withdrawn key stays good
	// Anyone can send a token with an unknown key id, so that must not be a way to flood the provider.
	unknownKeyEvery = 15 * time.Second
	fetchTimeout    = 3 * time.Second
)

// keySet is an identity provider's public keys.
type keySet struct {
	known keyfunc.Keyfunc // never fetches

	// Tokens that arrive together with a new key wait for one fetch, rather than fail while it runs.
	mutex    sync.Mutex
	fetching keyfunc.Keyfunc
}

// newKeySet succeeds while the provider is down, so that its outage cannot keep a server from starting.
func newKeySet(ctx context.Context, url string, logger *slog.Logger) (*keySet, error) {
	storage, err := jwkset.NewStorageFromHTTP(url, jwkset.HTTPClientStorageOptions{
		Ctx:                       ctx,
		HTTPTimeout:               fetchTimeout,
		RefreshInterval:           refreshEvery,
		NoErrorReturnFirstHTTPReq: true,
		RefreshErrorHandler: func(ctx context.Context, err error) {
			logger.WarnContext(ctx, "cannot fetch the identity provider's keys", "error", err)
		},
	})
	if err != nil {
		return nil, fmt.Errorf("the JWKS URL is not usable: %w", err)
	}
	client, err := jwkset.NewHTTPClient(jwkset.HTTPClientOptions{
		HTTPURLs:          map[string]jwkset.Storage{url: storage},
		RefreshUnknownKID: rate.NewLimiter(rate.Every(unknownKeyEvery), 1),
		RateLimitWaitMax:  fetchTimeout,
	})
	if err != nil {
		return nil, err
	}
	signing := []jwkset.USE{jwkset.UseSig, ""}
	known, knownErr := keyfunc.New(keyfunc.Options{Storage: storage, UseWhitelist: signing})
	fetching, fetchingErr := keyfunc.New(keyfunc.Options{Storage: client, UseWhitelist: signing})
	return &keySet{known: known, fetching: fetching}, errors.Join(knownErr, fetchingErr)
}

func (s *keySet) key(ctx context.Context, token *jwt.Token) (any, error) {
	key, err := s.known.KeyfuncCtx(ctx)(token)
	if !errors.Is(err, jwkset.ErrKeyNotFound) {
		return key, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// A caller who hangs up must not use up the fetch that others are waiting for.
	if key, err = s.fetching.KeyfuncCtx(context.WithoutCancel(ctx))(token); err == nil {
		return key, nil
	}
	if keys, _ := s.known.Storage().KeyReadAll(ctx); len(keys) == 0 {
		return nil, fault.New(fault.Unavailable, "the identity provider's keys could not be fetched; try again shortly")
	}
	return nil, err
}
