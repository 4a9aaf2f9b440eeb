package rows

import (
	"maps"
	"slices"

	"spangraph/internal/query"
)

// AttributeKeys lists, sorted, the keys of the spans' own attributes or of their resources'.
func (s *Snapshot) AttributeKeys(on query.Source) ([]string, error) {
	keys := map[string]bool{}
	for _, p := range s.parts {
		r := p.read()
		r.addKeys(keys, on)
		if r.err != nil {
			return nil, r.err
		}
	}
	return slices.Sorted(maps.Keys(keys)), nil
}

func (r *reading) addKeys(keys map[string]bool, on query.Source) {
	if on == query.Resource {
		for _, text := range r.liveTexts(resources) {
			for pair := range slices.Chunk(query.Group(text).Values(), 2) {
				keys[pair[0]] = true
			}
		}
		return
	}
	for _, text := range r.liveTexts(omittedKeys) {
		for _, key := range query.Group(text).Values() {
			keys[key] = true
		}
	}
	for id := range r.places {
		if id.Family == attributeFamily && !keys[id.Name] && (r.dead == nil || len(r.liveTexts(id)) > 0) {
			keys[id.Name] = true
		}
	}
}

// liveTexts lists the distinct texts that live spans have in a column.
func (r *reading) liveTexts(id columnID) (texts []string) {
	c := r.column(id)
	used := make([]bool, c.Len())
	if r.dead != nil {
		for _, row := range r.liveRows(query.Spans) {
			used[c.Code(row)] = true
		}
	}
	for code := 1; code < c.Len(); code++ {
		if used[code] || r.dead == nil {
			texts = append(texts, c.At(uint32(code)))
		}
	}
	return texts
}
