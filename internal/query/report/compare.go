package report

import (
	"maps"
	"slices"

	"spangraph/internal/query"
)

// Pair is one group on both sides of a comparison. A side that lacks it has a group without rows.
type Pair struct {
	Values              query.Group
	Baseline, Candidate *Group
}

// Pairs matches the groups of two aggregates with the same grouping and measures, ordered by key.
func Pairs(baseline, candidate []*Group, measures *query.Measures) []Pair {
	none := &Group{Stats: Empty(measures)}
	byKey := map[string]Pair{}
	for _, group := range baseline {
		byKey[group.key()] = Pair{group.Values, group, none}
	}
	for _, group := range candidate {
		pair := Pair{group.Values, none, group}
		if known, ok := byKey[group.key()]; ok {
			pair.Baseline = known.Baseline
		}
		byKey[group.key()] = pair
	}
	pairs := make([]Pair, 0, len(byKey))
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		pairs = append(pairs, byKey[key])
	}
	return pairs
}

// Within gives, for each of some pairs, those of a finer grouping that lie in it and have a value for its one further attribute.
func Within(pairs, finer []Pair, fields int) [][]Pair {
	byKey, within := map[string][]Pair{}, make([][]Pair, len(pairs))
	for _, pair := range finer {
		if values := pair.Values.Values(); pair.Values.Last() != "" {
			key := keyOf(values[:len(values)-1], fields)
			byKey[key] = append(byKey[key], pair)
		}
	}
	for i, pair := range pairs {
		within[i] = byKey[keyOf(pair.Values.Values(), fields)]
	}
	return within
}
