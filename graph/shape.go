package graph

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"

	"spangraph/internal/fault"
)

// These keep validation quick. It compares each pair of fields that share a name in the response, and
// each pair of fragments spread side by side, once for every fragment around them.
const (
	maxTokens        = 30_000
	maxPairs         = 10_000
	maxFragmentDepth = 32
)

// shape measures a document before it is validated. It gives up after limits.Fields steps, so neither
// this walk nor any later one can be exponential in fragments.
type shape struct {
	limits     Limits
	fragments  map[string]*ast.FragmentDefinition
	unused     map[string]*ast.FragmentDefinition
	selections int
	pairs      int
}

// branch is a selection set with the fragments that it lies in; inline ones have no name.
type branch struct {
	selections ast.SelectionSet
	within     []string
}

// checkShape refuses a document that is too deep or too large. Other faults are left to validation.
func checkShape(query string, limits Limits) error {
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: query}, maxTokens)
	if err != nil {
		// The parser marks this error in no other way.
		if syntax, ok := errors.AsType[*gqlerror.Error](err); ok && !strings.HasPrefix(syntax.Message, "exceeded token limit") {
			return nil
		}
		return fault.New(fault.LimitExceeded, "the query is longer than the limit of %d tokens; pass long lists as variables", maxTokens)
	}
	s := shape{limits: limits, fragments: map[string]*ast.FragmentDefinition{}}
	for _, fragment := range document.Fragments {
		if s.fragments[fragment.Name] != nil {
			return fault.New(fault.BadUserInput, "there is more than one fragment named %.60q", fragment.Name)
		}
		s.fragments[fragment.Name] = fragment
	}
	s.unused = maps.Clone(s.fragments)
	for _, operation := range document.Operations {
		if err := s.walk([]branch{{selections: operation.SelectionSet}}, 1); err != nil {
			return err
		}
	}
	for _, fragment := range s.unused {
		if err := s.walk([]branch{{fragment.SelectionSet, []string{fragment.Name}}}, 1); err != nil {
			return err
		}
	}
	return nil
}

// walk measures the selections that merge into one object of the response.
func (s *shape) walk(branches []branch, depth int) error {
	fields, spread := map[string][]branch{}, map[string]bool{}
	for i := 0; i < len(branches); i++ {
		within := slices.Clip(branches[i].within)
		for _, selection := range branches[i].selections {
			switch selection := selection.(type) {
			case *ast.Field:
				s.pairs += len(fields[selection.Alias])
				fields[selection.Alias] = append(fields[selection.Alias], branch{selection.SelectionSet, within})
			case *ast.InlineFragment:
				branches = append(branches, branch{selection.SelectionSet, append(within, "")})
			case *ast.FragmentSpread:
				s.pairs += len(spread)
				spread[selection.Name] = true
				delete(s.unused, selection.Name)
				if fragment := s.fragments[selection.Name]; fragment != nil && !slices.Contains(within, fragment.Name) {
					branches = append(branches, branch{fragment.SelectionSet, append(within, fragment.Name)})
				}
			}
			s.selections++
			if err := s.check(depth, len(within)); err != nil {
				return err
			}
		}
	}
	for _, merged := range fields {
		if err := s.walk(merged, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) check(depth, fragmentDepth int) error {
	switch {
	case depth > s.limits.Depth:
		return fault.New(fault.LimitExceeded, "the query nests fields beyond the depth limit of %d; split it up", s.limits.Depth)
	case s.selections > s.limits.Fields:
		return fault.New(fault.LimitExceeded,
			"with its fragments written out, the query has more than the limit of %d fields; split it up", s.limits.Fields)
	case fragmentDepth > maxFragmentDepth:
		return fault.New(fault.LimitExceeded, "the query nests fragments beyond the limit of %d; write some out", maxFragmentDepth)
	case s.pairs > maxPairs:
		return fault.New(fault.LimitExceeded,
			"the query has more than the limit of %d pairs of fields or fragments to merge; select each once", maxPairs)
	}
	return nil
}
