package stream

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"spangraph/internal/store/elastic/client"
)

// Mapping says which of a signal's streams exist and which types each field has in them. ES|QL refuses a
// query that names a stream or a field which does not exist, or a field of two types without a cast.
type Mapping struct {
	Streams []string
	// Fields are those that are mapped, or hidden by one that is, in order.
	Fields []string
	types  map[string][]string
}

// hiddenType is that of a key such as user.id once an object has been sent under "user". Elasticsearch then
// keeps its values in a stored _source and nowhere else.
const hiddenType = "hidden"

// BodyPrefix begins the fields of a log record's body.
const BodyPrefix = "body."

var mappedFields = []string{
	TraceID, SpanID, ParentID, Name, Kind, Duration, Status, Message, Scope, EventName, AttributePrefix + "*", ResourcePrefix + "*", BodyPrefix + "*",
}

// Mapping asks stream by stream, since ignore_unavailable would make a forbidden one look empty.
func (s *Space) Mapping(ctx context.Context, of Signal) (*Mapping, error) {
	of.mapping.mutex.Lock()
	defer of.mapping.mutex.Unlock()
	if of.mapping.mapping != nil {
		return of.mapping.mapping, nil
	}
	m := &Mapping{types: map[string][]string{}}
	for _, stream := range of.Names {
		if err := s.readMapping(ctx, stream, m); err != nil && !client.IsAbsent(err) && (!of.Optional || !client.IsForbidden(err)) {
			return nil, err
		}
	}
	for _, key := range s.Named {
		for _, field := range []string{AttributePrefix + key, ResourcePrefix + key} {
			if m.hidden(field) {
				m.types[field] = append(m.types[field], hiddenType)
			}
		}
	}
	m.Fields = slices.Sorted(maps.Keys(m.types))
	of.mapping.mapping = m
	return m, nil
}

func (s *Space) readMapping(ctx context.Context, stream string, into *Mapping) error {
	type capabilities struct {
		Fields        map[string]map[string]struct{}
		FailedIndices int `json:"failed_indices"`
	}
	request := client.Request{Method: http.MethodPost, Path: "/" + stream + "/_field_caps?filters=-parent", Body: []any{client.Object{"fields": mappedFields}}}
	reply, err := client.Call(ctx, s.Client, request, func(reply *capabilities) error {
		if reply.FailedIndices > 0 || reply.Fields == nil {
			return client.ErrPartial
		}
		return nil
	})
	if err != nil {
		return err
	}
	into.Streams = append(into.Streams, stream)
	for field, types := range reply.Fields {
		// The filter for multi-fields would drop error.type too, as soon as a span had the key "error".
		if !isTextCopy(field, types) {
			into.types[field] = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(into.types[field], maps.Keys(types)))))
		}
	}
	return nil
}

// isTextCopy finds the searchable copies that the OpenTelemetry mapping makes of names and titles.
func isTextCopy(field string, types map[string]struct{}) bool {
	_, text := types["text"]
	_, matchOnlyText := types["match_only_text"]
	return (text || matchOnlyText) && strings.HasSuffix(field, ".text") && field != "body.text"
}

func (m *Mapping) hidden(field string) bool {
	for i := len(AttributePrefix); i < len(field); i++ {
		if field[i] == '.' && slices.Contains(m.types[field[:i]], "flattened") {
			return true
		}
	}
	return false
}

// Sets of types.
var (
	KeywordTypes = []string{"keyword", "constant_keyword", "wildcard"}
	LongType     = []string{"long"}
	IntegerTypes = []string{"long", "integer", "short", "byte"}

	// faithfulTypes come back from ES|QL as they were sent. Dates, addresses and objects do not.
	faithfulTypes = slices.Concat(KeywordTypes, IntegerTypes, []string{"double", "float", "boolean", "text", "match_only_text"})
)

// Empty reports whether no stream exists.
func (m *Mapping) Empty() bool { return len(m.Streams) == 0 }

// Has reports whether the field is among Fields.
func (m *Mapping) Has(field string) bool { return len(m.types[field]) > 0 }

// Sometimes reports whether the field has one of these types in some index.
func (m *Mapping) Sometimes(field string, types ...string) bool {
	return slices.ContainsFunc(m.types[field], func(name string) bool { return slices.Contains(types, name) })
}

// Only reports whether the field has none but these types, as one that is not mapped does.
func (m *Mapping) Only(field string, types []string) bool {
	return !m.hidden(field) && !slices.ContainsFunc(m.types[field], func(name string) bool { return !slices.Contains(types, name) })
}

// Mapped keeps the fields that exist.
func (m *Mapping) Mapped(fields ...string) []string {
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return !m.Has(field) && !m.hidden(field) })
}

// Faithful reports whether ES|QL gives the fields' indexed values as they were sent.
func (m *Mapping) Faithful(fields ...string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return !m.Only(field, faithfulTypes) })
}

// Value is the ES|QL for a field in its own type, or as text if it has several.
func (m *Mapping) Value(field string) string {
	if len(m.types[field]) == 1 {
		return client.Quote(field)
	}
	return m.Cast(field, "keyword")
}

// Cast is the ES|QL for a field in one type, even if it does not exist.
func (m *Mapping) Cast(field, to string) string {
	switch types := m.types[field]; {
	case len(types) == 0:
		return "null::" + to
	case len(types) == 1 && types[0] == to:
		return client.Quote(field)
	default:
		return client.Quote(field) + "::" + to
	}
}
