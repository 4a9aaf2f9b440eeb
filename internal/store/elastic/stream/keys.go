package stream

import (
	"context"
	"slices"
	"strings"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/trace"
)

// AllFields lists, sorted, the fields that are mapped, and those that the matching documents have beyond a stream's
// limit on fields. Only _ignored names these.
func (s *Space) AllFields(ctx context.Context, in Signal, among client.Object) (*Mapping, []string, error) {
	m, err := s.Mapping(ctx, in)
	if err != nil || m.Empty() {
		return m, nil, err
	}
	fields := slices.DeleteFunc(slices.Clone(m.Fields), func(field string) bool { return slices.Equal(m.types[field], []string{hiddenType}) })
	// One row holds them all, so no cap on rows can cut the list.
	t, err := s.Run(ctx, client.From(m.Streams, client.AllOf(client.Exists(Ignored), among), Ignored).Pipe("STATS fields = VALUES(%s)", Ignored))
	if err != nil {
		return nil, nil, err
	}
	for row := range t.Rows {
		for _, field := range ListOf(t.Cell("fields", row)) {
			fields = append(fields, trace.AsText(field))
		}
	}
	slices.Sort(fields)
	return m, slices.Compact(fields), nil
}

// Keys lists, sorted, the keys of the spans' attributes under AttributePrefix or ResourcePrefix.
func (s *Space) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	_, fields, err := s.AllFields(ctx, s.Traces, nil)
	for _, field := range fields {
		if key, ok := strings.CutPrefix(field, prefix); ok {
			keys = append(keys, key)
		}
	}
	return keys, err
}
