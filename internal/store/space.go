package store

import (
	"regexp"

	"spangraph/internal/fault"
)

// DefaultSpace takes the spans that name no space.
const DefaultSpace = "default"

// The pattern leaves out all that has a meaning in an Elasticsearch index expression.
var spacePattern = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]{0,99}$`)

// CheckSpace refuses text that is no space id.
func CheckSpace(id string) error {
	if spacePattern.MatchString(id) {
		return nil
	}
	return fault.New(fault.BadUserInput, "%.110q is not a space id: use up to 100 of a-z, 0-9, _, . and -, not starting with . or -", id)
}
