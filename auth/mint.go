package auth

import (
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Mint signs a token with the config's secret. A Verifier with the same config gives the grant back.
func Mint(config Config, grant Grant) (string, error) {
	if err := config.checkSecret(); err != nil {
		return "", err
	}
	if config.Claims.User != "" && grant.User == "" {
		return "", errors.New("the token needs a user, since the user claim has been given a name")
	}
	scopes := make([]string, len(grant.Scopes))
	for i, scope := range grant.Scopes {
		scopes[i] = string(scope)
	}
	claims := jwt.MapClaims{
		"sub":                  grant.Subject,
		"aud":                  config.audience(),
		"iat":                  time.Now().Unix(),
		"exp":                  grant.ExpiresAt.Unix(),
		config.Claims.spaces(): grant.Spaces,
		config.Claims.scope():  strings.Join(scopes, " "),
	}
	if config.Issuer != "" {
		claims["iss"] = config.Issuer
	}
	if grant.User != "" {
		claims[config.Claims.user()] = grant.User
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(config.Secret)
}
