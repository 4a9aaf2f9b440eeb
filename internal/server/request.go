package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/munnerz/goautoneg"

	"spangraph/internal/fault"
)

const (
	plainJSON   = "application/json"
	graphQLJSON = "application/graphql-response+json"
	eventStream = "text/event-stream"
)

// negotiate picks the media type of the response. Wildcards get application/json, which every client reads.
func negotiate(r *http.Request) (string, error) {
	accept := strings.ToLower(strings.Join(r.Header.Values("Accept"), ","))
	if accept == "" {
		return plainJSON, nil
	}
	chosen, best := "", 0.0
	for _, offer := range []string{graphQLJSON, plainJSON, eventStream} {
		if quality := qualityOf(accept, offer); quality > best {
			chosen, best = offer, quality
		}
	}
	if chosen == "" {
		return plainJSON, withStatus(http.StatusNotAcceptable, fault.BadUserInput, "accept %s, %s or %s", graphQLJSON, plainJSON, eventStream)
	}
	return chosen, nil
}

// qualityOf says how much an Accept header wants a media type. Only plain JSON stands in for a wildcard,
// and never ahead of a type that is named.
func qualityOf(accept, mediaType string) float64 {
	const wildcardPenalty = 0.9999
	quality := 0.0
	for _, clause := range goautoneg.ParseAccept(accept) {
		switch name := clause.Type + "/" + clause.SubType; {
		case name == mediaType:
			return clause.Q
		case mediaType == plainJSON && (name == "*/*" || name == "application/*"):
			quality = max(quality, clause.Q*wildcardPenalty)
		}
	}
	return quality
}

func acceptsEvents(r *http.Request) bool {
	return qualityOf(strings.ToLower(strings.Join(r.Header.Values("Accept"), ",")), eventStream) > 0
}

func (l Limits) readParams(w http.ResponseWriter, r *http.Request) (*graphql.RawParams, error) {
	switch r.Method {
	case http.MethodGet:
		if int64(len(r.URL.RawQuery)) > l.RequestBytes {
			return nil, l.tooLarge()
		}
		return paramsOfURL(r.URL.RawQuery)
	case http.MethodPost:
		mediaType, options, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		if charset := options["charset"]; mediaType != plainJSON || charset != "" && !strings.EqualFold(charset, "utf-8") {
			return nil, withStatus(http.StatusUnsupportedMediaType, fault.BadUserInput, "send the request as Content-Type: application/json, in UTF-8")
		}
		if r.ContentLength > l.RequestBytes {
			return nil, l.tooLarge()
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, l.RequestBytes))
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return nil, l.tooLarge()
		} else if err != nil {
			return nil, malformed("the request's body did not arrive in full and in time")
		}
		return paramsOfJSON(body)
	default:
		w.Header().Set("Allow", "GET, POST")
		return nil, withStatus(http.StatusMethodNotAllowed, fault.BadUserInput, "use GET or POST")
	}
}

func paramsOfURL(rawQuery string) (*graphql.RawParams, error) {
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, malformed("the URL's query is not encoded properly")
	}
	params := &graphql.RawParams{Query: values.Get("query"), OperationName: values.Get("operationName")}
	for name, target := range map[string]*map[string]any{"variables": &params.Variables, "extensions": &params.Extensions} {
		if text := values.Get(name); text != "" && decodeJSON([]byte(text), target) != nil {
			return nil, malformed("%s must be a JSON object", name)
		}
	}
	return params, checkQuery(params)
}

func paramsOfJSON(body []byte) (*graphql.RawParams, error) {
	params := &graphql.RawParams{}
	if decodeJSON(body, params) != nil {
		return nil, malformed("the request must be one JSON object, in which query and operationName are strings, and variables and extensions are objects")
	}
	return params, checkQuery(params)
}

func checkQuery(params *graphql.RawParams) error {
	if params.Query == "" && params.Extensions["persistedQuery"] == nil {
		return malformed("the request has no query")
	}
	return nil
}

// decodeJSON keeps numbers as they were written, which gqlgen's scalars expect.
func decodeJSON(text []byte, target any) error {
	if !json.Valid(text) {
		return errors.New("not one JSON value")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(target)
}

func malformed(format string, args ...any) error {
	return withStatus(http.StatusBadRequest, fault.BadUserInput, format, args...)
}
