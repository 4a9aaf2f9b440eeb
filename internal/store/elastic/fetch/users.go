package fetch

import (
	"context"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

func (r *Reader) bothMappings(ctx context.Context) (spans, events *stream.Mapping, err error) {
	if spans, err = r.Mapping(ctx, r.Traces); err == nil {
		events, err = r.Mapping(ctx, r.Logs)
	}
	return spans, events, err
}

func (r *Reader) userPrefilter(ctx context.Context, keys []string) (p prefilter, err error) {
	const maxKeys = 500
	spans, events, err := r.bothMappings(ctx)
	if err != nil || len(keys) > maxKeys {
		return p, err
	}
	var ids []string
	for _, m := range []*stream.Mapping{spans, events} {
		found, err := r.idsBehind(ctx, m, keys)
		if ids = append(ids, found...); err != nil {
			return p, err
		}
	}
	p.spans = client.AnyOf(spans.MaybeEqual(stream.FieldsOf(dialect.UserHashKey), keys), r.maybeSaying(spans, ids, dialect.UserID))
	p.events = r.maybeSaying(events, ids, dialect.UserID)
	return p, nil
}

// idsBehind gives the user ids whose hashes are these keys. Elasticsearch hashes each distinct id to find them.
func (r *Reader) idsBehind(ctx context.Context, m *stream.Mapping, keys []string) (ids []string, err error) {
	whole, _ := r.Dialects.Sources(dialect.UserID)
	for _, field := range m.Mapped(stream.FieldsOf(whole...)...) {
		if !m.Faithful(field) { // MaybeEqual admits all that have it
			continue
		}
		s := client.From(m.Streams, client.Exists(field)).Pipe("STATS BY id = %s", m.Cast(field, "keyword"))
		t, err := r.Run(ctx, s.Pipe("WHERE LEFT(SHA256(id), %d) IN (%s)", len(trace.Hash("")), s.Values(keys...)).Pipe("STATS ids = VALUES(id)"))
		if err != nil {
			return nil, err
		}
		for row := range t.Rows {
			for _, id := range stream.ListOf(t.Cell("ids", row)) {
				ids = append(ids, trace.AsText(id))
			}
		}
	}
	return ids, nil
}

func (r *Reader) identityPrefilter(ctx context.Context, values []string) (prefilter, error) {
	spans, events, err := r.bothMappings(ctx)
	if err != nil {
		return prefilter{}, err
	}
	concept := dialect.UserName
	if slices.Contains(values, query.HasUserID) {
		concept = dialect.UserID
	}
	fields := stream.FieldsOf(slices.Concat(r.Dialects.Sources(concept))...)
	return prefilter{spans.Holding(fields...), events.Holding(fields...)}, nil
}
