package fetch

import (
	"context"
	"maps"
	"slices"
	"strings"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/dialect"
)

// textSearch counts, by trace, the documents of some traces in whose content the folded needle may occur. Long
// values are not indexed, so each field is read from _source through a runtime field of the same name.
func (r *Reader) textSearch(ctx context.Context, in stream.Signal, ids []string, needle string) (client.Search, error) {
	m, fields, err := r.AllFields(ctx, in, client.Terms(stream.TraceID, ids...))
	if err != nil || m.Empty() {
		return client.Search{}, err
	}
	if fields = r.searchedAmong(fields); len(fields) > maxSearchedFields {
		return countAmong(in, ids, client.AllOf()), nil
	}
	clause, runtime := textClause(m, fields, patternFor(needle, patternLength(len(fields))))
	return r.inSource(ctx, in, ids, holdingText(m, fields), clause, runtime)
}

// maxSearchedFields keeps a query within 1,024 clauses, which may be all that Elasticsearch allows.
const maxSearchedFields = 400

// searchedAmong leaves out structure that is named like a part of content, as gen_ai.prompt.version is.
func (r *Reader) searchedAmong(fields []string) []string {
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		if key, isAttribute := strings.CutPrefix(field, stream.AttributePrefix); isAttribute && !r.mayHoldContent(key) {
			return true
		}
		return !isSearched(field, func(key string) bool { return content.IsSearchedKey(r.Dialects.Content(), key) })
	})
}

// inSource gives the search for a clause on runtime fields. These hide the index, so the documents that have any of them are
// listed first, which spares reading the _source of the others.
func (r *Reader) inSource(ctx context.Context, in stream.Signal, ids []string, holding, clause, runtime client.Object) (client.Search, error) {
	holders, by := stream.Counts{}, stream.SpanID
	if in.Optional { // a log record need not name a span
		by = stream.TraceID
	}
	if err := r.ListValues(ctx, in, by, client.AllOf(client.Terms(stream.TraceID, ids...), holding), holders); len(holders) == 0 || err != nil {
		return client.Search{}, err
	}
	search := countAmong(in, ids, among(by, holders.IDs(), clause))
	search.Body["runtime_mappings"] = runtime
	return search, nil
}

// holdingText is Mapping.Holding less the empty list of messages that Agent Builder writes on every call by default.
func holdingText(m *stream.Mapping, fields []string) client.Object {
	const messages = stream.AttributePrefix + dialect.InputMessagesKey
	others := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return field == messages })
	if len(others) == len(fields) || !m.Only(messages, stream.KeywordTypes) {
		return m.Holding(fields...)
	}
	return client.AnyOf(m.Holding(others...), client.AllOf(m.Holding(messages), client.NoneOf(client.Terms(messages, dialect.NoMessages))))
}

func textClause(m *stream.Mapping, fields []string, pattern string) (clause, runtime client.Object) {
	// The rest of an application's own log records is withheld from more tokens than content is. If it
	// were searched, the work of loading a trace would tell that the needle is there.
	var anywhere, inMessages, isMessage []client.Object
	runtime = client.Object{}
	for _, field := range fields {
		clause := maySay(m, field, pattern, runtime)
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

func countAmong(in stream.Signal, ids []string, clause client.Object) client.Search {
	return in.Search(client.Counting(client.AllOf(client.Terms(stream.TraceID, ids...), clause), stream.ByTrace(len(ids))))
}

// saying is textSearch for a few fields, each with its needle.
func (r *Reader) saying(ctx context.Context, in stream.Signal, ids []string, needles map[string]string) (client.Search, error) {
	m, err := r.Mapping(ctx, in)
	if err != nil || m.Empty() {
		return client.Search{}, err
	}
	var clauses []client.Object
	fields, runtime := slices.Sorted(maps.Keys(needles)), client.Object{}
	for _, field := range fields {
		clauses = append(clauses, maySay(m, field, patternFor(needles[field], patternLength(len(fields))), runtime))
	}
	return r.inSource(ctx, in, ids, m.Holding(fields...), client.AnyOf(clauses...), runtime)
}

// maySay adds the runtime field that its clause needs.
func maySay(m *stream.Mapping, field, pattern string, runtime client.Object) client.Object {
	if !m.Faithful(field) { // an object, whose leaves have no known paths
		return m.Holding(field)
	}
	runtime[field] = client.Object{"type": "keyword"}
	return client.Object{"regexp": client.Object{field: client.Object{"value": pattern, "flags": "NONE"}}}
}

func (r *Reader) tracesIn(ctx context.Context, searches ...client.Search) ([]string, error) {
	results, err := r.Client.Search(ctx, searches...)
	found := stream.Counts{}
	found.Add(results...)
	return found.IDs(), err
}
