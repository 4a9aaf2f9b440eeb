package fetch

import (
	"context"
	"slices"
	"strings"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// textSearch counts, by trace, the documents of some traces in whose content the pattern may occur. Long
// values are not indexed, so each field is read from _source through a runtime field of the same name.
func (r *Reader) textSearch(ctx context.Context, in stream.Signal, ids []string, pattern string) (client.Search, error) {
	among := client.Terms(stream.TraceID, ids...)
	m, fields, err := r.AllFields(ctx, in, among)
	if err != nil {
		return client.Search{}, err
	}
	clause, runtime := r.textClause(m, fields, pattern)
	body := client.Counting(client.AllOf(among, clause), stream.ByTrace(len(ids)))
	if len(runtime) > 0 {
		body["runtime_mappings"] = runtime
	}
	return in.Search(body), nil
}

func (r *Reader) textClause(m *stream.Mapping, fields []string, pattern string) (clause, runtime client.Object) {
	fields = slices.DeleteFunc(fields, func(field string) bool {
		return !isSearched(field, func(key string) bool { return content.IsSearchedKey(r.Dialects.Content(), key) })
	})
	const maxClauses = 400 // Elasticsearch may allow as few as 1,024 in a query
	if len(fields) > maxClauses {
		return client.AllOf(), nil
	}
	// The rest of an application's own log records is withheld from more tokens than content is. If it
	// were searched, the work of loading a trace would tell that the needle is there.
	var anywhere, inMessages, isMessage []client.Object
	runtime = client.Object{}
	for _, field := range fields {
		clause := m.Holding(field) // an object, whose leaves have no known paths
		if m.Faithful(field) {
			runtime[field] = client.Object{"type": "keyword"}
			clause = client.Object{"regexp": client.Object{field: client.Object{"value": pattern, "flags": "NONE"}}}
		}
		if isSearched(field, content.IsMessageField) {
			inMessages = append(inMessages, clause)
		} else {
			anywhere = append(anywhere, clause)
		}
	}
	if len(inMessages) > 0 {
		for _, field := range []string{stream.EventName, stream.AttributePrefix + trace.EventNameKey} {
			runtime[field] = client.Object{"type": "keyword"}
			isMessage = append(isMessage, client.Terms(field, content.MessageEvents()...))
		}
		anywhere = append(anywhere, client.AllOf(client.AnyOf(isMessage...), client.AnyOf(inMessages...)))
	}
	return client.AnyOf(anywhere...), runtime
}

// isSearched reports whether the field is the body of a log record, or under a key that passes the test.
// Elasticsearch splits an object that was sent to a text field into leaves.
func isSearched(field string, test func(key string) bool) bool {
	key, isAttribute := strings.CutPrefix(field, stream.AttributePrefix)
	for ; isAttribute && key != ""; key = key[:max(strings.LastIndexByte(key, '.'), 0)] {
		if test(key) {
			return true
		}
	}
	return strings.HasPrefix(field, stream.BodyPrefix)
}
