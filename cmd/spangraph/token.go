package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"spangraph/auth"
	"spangraph/internal/store"
)

// claimFlags are the same where tokens are made and where they are checked.
type claimFlags struct {
	JWTIssuer      string `name:"jwt-issuer" placeholder:"ISS" help:"The iss claim that tokens must have."`
	JWTAudience    string `name:"jwt-audience" default:"${audience}" help:"The aud claim that tokens must have."`
	JWTSpacesClaim string `name:"jwt-spaces-claim" default:"spaces" help:"The claim that lists a token's spaces: a whole name, or a dotted path into nested objects."`
	JWTScopeClaim  string `name:"jwt-scope-claim" default:"scope" help:"The claim that lists a token's scopes."`
	JWTUserClaim   string `name:"jwt-user-claim" placeholder:"NAME" help:"The claim that limits a token to one user's traces, in place of \"user\". Every token must then have it."`
}

func (f claimFlags) config(secret []byte) auth.Config {
	return auth.Config{
		Secret: secret, Issuer: f.JWTIssuer, Audience: f.JWTAudience,
		Claims: auth.ClaimNames{Spaces: f.JWTSpacesClaim, Scope: f.JWTScopeClaim, User: f.JWTUserClaim},
	}
}

type tokenCommand struct {
	Space   []string      `required:"" placeholder:"ID" help:"A space that the token is for; '*' is all. Repeats."`
	Scope   []string      `default:"traces:read" help:"traces:read, content:read, identity:read, traces:write, scores:write or traces:delete. None implies another. Repeats."`
	User    *string       `placeholder:"ID" help:"Limit the token to the traces in which this user, and no other, appears."`
	TTL     time.Duration `name:"ttl" default:"1h" help:"How long the token lasts, such as 15m or 720h."`
	Subject string        `default:"cli" help:"Whom the token is for. Rate limits and audit lines go by it."`

	folderFlag
	claimFlags `group:"Tokens"`
}

func (*tokenCommand) Help() string {
	return `The secret is $SPANGRAPH_JWT_SECRET, else the one that dev keeps in the data folder.

    spangraph token --space sales --scope traces:read --scope content:read --ttl 8h`
}

func (c *tokenCommand) Run() error {
	grant, err := c.grant()
	if err != nil {
		return err
	}
	secret, err := localSecret(c.folderFlag)
	if err != nil {
		return err
	}
	token, err := auth.Mint(c.config(secret), grant)
	if err == nil {
		fmt.Println(token)
	}
	return err
}

func (c *tokenCommand) grant() (auth.Grant, error) {
	grant := auth.Grant{Subject: c.Subject, Spaces: c.Space, ExpiresAt: time.Now().Add(c.TTL)}
	if c.TTL < time.Second || c.Subject == "" || len(c.Space) == 0 {
		return grant, errors.New("a token needs a --space, a --subject and a --ttl of 1s or more")
	}
	for _, space := range c.Space {
		if err := store.CheckSpace(space); err != nil && space != auth.AllSpaces {
			return grant, err
		}
	}
	for _, scope := range strings.Fields(strings.Join(c.Scope, " ")) {
		if !slices.Contains(auth.Scopes, auth.Scope(scope)) {
			return grant, fmt.Errorf("%q is not a scope: choose from %v", scope, auth.Scopes)
		}
		grant.Scopes = append(grant.Scopes, auth.Scope(scope))
	}
	if c.User == nil {
		return grant, nil
	}
	// An unset shell variable must not turn into a token for everyone's traces.
	if grant.User = *c.User; grant.User == "" {
		return grant, errors.New("--user is empty; leave it out for a token that sees every user's traces")
	}
	if grant.Has(auth.TracesWrite) || grant.Has(auth.TracesDelete) {
		return grant, errors.New("a token with --user cannot write or delete traces")
	}
	return grant, nil
}
