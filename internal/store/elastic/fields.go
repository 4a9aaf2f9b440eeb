package elastic

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// AttributeKeys implements store.Reader.
func (s *Store) AttributeKeys(ctx context.Context, space string) ([]string, error) {
	v, err := s.view(space)
	if err != nil {
		return nil, err
	}
	_, fields, err := v.allFields(ctx, v.traces)
	var keys []string
	for _, field := range fields {
		if key, ok := strings.CutPrefix(field, attributePrefix); ok {
			keys = append(keys, key)
		}
	}
	return keys, err
}

// allFields lists, sorted, the fields of attributes and log bodies. Those beyond a stream's limit on
// fields are in no mapping, and only _ignored names them.
func (v *view) allFields(ctx context.Context, in streams) (*mapping, []string, error) {
	const bodyPrefix = "body."
	m, err := v.readMapping(ctx, in, []string{attributePrefix + "*", bodyPrefix + "*"})
	if err != nil || m.empty() {
		return m, nil, err
	}
	fields := slices.Collect(maps.Keys(m.types))
	build := func() *statement {
		return from(m, exists(ignoredField), ignoredField).pipe("STATS BY field = %s", ignoredField)
	}
	err = v.runPaged(ctx, "field", build, func(t *table, row int) {
		if field := t.text("field", row); strings.HasPrefix(field, attributePrefix) || strings.HasPrefix(field, bodyPrefix) {
			fields = append(fields, field)
		}
	})
	slices.Sort(fields)
	return m, slices.Compact(fields), err
}
