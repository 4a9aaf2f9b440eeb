package fetch

import (
	"context"
	"slices"
	"strings"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace/content"
)

// MaybeWithContent keeps at least those of some traces that have messages, or a tool's arguments or result.
func (r *Reader) MaybeWithContent(ctx context.Context, ids []string) (holders []string, err error) {
	m, ofEvents, err := r.bothMappings(ctx)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(ids, maxIDs) {
		found, err := r.tracesIn(ctx, countAmong(r.Traces, some, r.maybeWithContent(m)), countAmong(r.Logs, some, r.eventsWithContent(ofEvents)))
		if err != nil {
			return nil, err
		}
		holders = append(holders, found...)
	}
	return holders, nil
}

// Unfollowed implements rows.AheadSource. Such content lies in log records without an event name, which few spaces have.
func (r *Reader) Unfollowed(ctx context.Context, ids func() []string) (holders []string, err error) {
	unfollowed, err := r.unfollowed.get(func() (client.Object, error) {
		m, err := r.Mapping(ctx, r.Logs)
		if err != nil || m.Empty() {
			return nil, err
		}
		holding := r.maybeWithContentBut(m, func(field string) bool { return isSearched(field, content.IsMessageField) })
		clause := client.AllOf(client.Exists(stream.TraceID), client.NoneOf(r.FollowedEvents()), holding)
		if results, err := r.Client.Search(ctx, anyOf(r.Logs, clause)); err != nil || results[0].Total() == 0 {
			return nil, err
		}
		return clause, nil
	})
	if unfollowed == nil {
		return nil, err
	}
	for some := range slices.Chunk(ids(), maxIDs) {
		found, err := r.tracesIn(ctx, countAmong(r.Logs, some, unfollowed))
		if err != nil {
			return nil, err
		}
		holders = append(holders, found...)
	}
	return holders, nil
}

func (r *Reader) eventsWithContent(m *stream.Mapping) client.Object {
	return client.AnyOf(stream.EventsNamed(content.MessageEvents()...), r.maybeWithContent(m))
}

// maybeWithContent matches at least the documents with content among their attributes. Only _ignored names a field that is
// not mapped, and nothing names one below a flattened field.
func (r *Reader) maybeWithContent(m *stream.Mapping) client.Object {
	return r.maybeWithContentBut(m, func(field string) bool { return strings.HasPrefix(field, stream.BodyPrefix) })
}

func (r *Reader) maybeWithContentBut(m *stream.Mapping, leftOut func(field string) bool) client.Object {
	fields := r.searchedAmong(slices.Concat(m.Fields, m.Mapped(stream.FieldsOf(r.Dialects.SecretKeys()...)...)))
	slices.Sort(fields)
	fields = slices.DeleteFunc(slices.Compact(fields), leftOut)
	if len(fields) > maxSearchedFields {
		return client.AllOf()
	}
	return client.AnyOf(client.Exists(stream.Ignored), holdingText(m, fields))
}
