package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// remoteFlags name a running server's API.
type remoteFlags struct {
	URL string `default:"http://127.0.0.1:8080" placeholder:"URL" help:"The server's address. The token is $$SPANGRAPH_TOKEN."`
}

// call gives the response to a request that succeeded. With a body it is a POST of JSON.
func (f remoteFlags) call(ctx context.Context, path string, parameters url.Values, body io.Reader) (*http.Response, error) {
	token, err := clientToken.read()
	if err = errors.Join(err, checkURL("--url", f.URL, clientToken, "http", "https")); err != nil {
		return nil, err
	} else if token == "" {
		return nil, fmt.Errorf("set %s to a token, such as the one that dev prints", clientToken)
	}
	method, address := http.MethodGet, strings.TrimSuffix(strings.TrimSuffix(f.URL, "/"), "/graphql")+path+"?"+parameters.Encode()
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	// A redirect mostly leads to a sign-in page, which must not be saved as the result.
	response, err := (&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server: %w", errors.Unwrap(err))
	} else if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	var refused graphQLErrors
	_ = json.NewDecoder(response.Body).Decode(&refused) // it may be a proxy's page
	return nil, errors.Join(fmt.Errorf("%s answered %s", f.URL, response.Status), refused.joined())
}

type graphQLErrors struct{ Errors []struct{ Message string } }

func (g graphQLErrors) joined() (err error) {
	for _, failure := range g.Errors {
		err = errors.Join(err, errors.New(failure.Message))
	}
	return err
}
