package mcp

import (
	"encoding/json"
	"fmt"
	"slices"

	"spangraph/auth"
)

// answer is what a tool gives back.
type answer struct {
	Notes  []string  `json:"notes,omitempty"`
	Errors []failure `json:"errors,omitempty"`
	Data   object    `json:"data,omitempty"`
}

type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Path    []any  `json:"path,omitempty"`
}

const maxFailures = 10

// readAnswer keeps the first error of each message: one cause can fail a field in every item of a list.
func readAnswer(encoded []byte) (*answer, error) {
	var response struct {
		Data   object
		Errors []struct {
			Message    string
			Path       []any
			Extensions struct{ Code string }
		}
	}
	if err := decode(encoded, &response); err != nil {
		return nil, fmt.Errorf("the result cannot be read: %w", err)
	}
	a := &answer{Data: response.Data}
	for _, err := range response.Errors {
		message := clip(err.Message, longText)
		if len(a.Errors) < maxFailures && !slices.ContainsFunc(a.Errors, func(f failure) bool { return f.Message == message }) {
			a.Errors = append(a.Errors, failure{Code: err.Extensions.Code, Message: message, Path: err.Path})
		}
	}
	if len(a.Errors) < len(response.Errors) {
		a.note("Of %d errors, %d are shown.", len(response.Errors), len(a.Errors))
	}
	return a, nil
}

func (a *answer) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(a.Notes, note) {
		a.Notes = append(a.Notes, note)
	}
}

// enter drops the wrapping of the data.
func (a *answer) enter(path ...string) { a.Data = at[object](a.Data, path...) }

func (a *answer) noteNoMatch() {
	a.note("Nothing matched. Without a range only the last 24 hours count; describe_space gives the dates that have traces.")
}

var withheldWithout = map[auth.Scope]string{
	auth.ContentRead:  "prompts, replies, tool arguments and results, error texts and attributes that may hold them",
	auth.IdentityRead: "users' ids and names, and attributes that may hold them",
}

func (a *answer) noteGrant(grant auth.Grant, shown []auth.Scope) {
	for _, scope := range shown {
		if !grant.Has(scope) {
			a.note("Withheld, as the token lacks %s: %s.", scope, withheldWithout[scope])
		}
	}
	if grant.User != "" {
		a.note("The token sees one user's traces only, so all figures are about that user.")
	}
}

// gaps are the counters of what a sum leaves out. They matter only when they are not 0.
var gaps = map[string]string{
	"unpricedCalls": "Some calls have no known cost (unpricedCalls), and the costs leave them out.",
	"unknownCalls":  "Some calls have no readable token counts (unknownCalls), and the tokens leave them out.",
}

// prune removes the fields that say nothing, and reports whether that is all of the value.
func (a *answer) prune(value any) (empty bool) {
	switch value := value.(type) {
	case object:
		for key, field := range value {
			count, isNumber := field.(json.Number)
			note, isGap := gaps[key]
			if isGap = isGap && isNumber; a.prune(field) || isGap && count == "0" {
				delete(value, key)
			} else if isGap {
				a.note("%s", note)
			}
		}
		return len(value) == 0
	case []any:
		for _, item := range value {
			a.prune(item)
		}
		return len(value) == 0
	default:
		return value == nil
	}
}
