package elastic

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Fields of the documents.
const (
	timestampField = "@timestamp"
	traceIDField   = "trace_id"
	spanIDField    = "span_id"
	parentField    = "parent_span_id"
	nameField      = "name"
	kindField      = "kind"
	durationField  = "duration"
	statusField    = "status.code"
	messageField   = "status.message"
	scopeField     = "scope.name"
	eventNameField = "event_name"
	ignoredField   = "_ignored" // lists the fields whose values were too long or malformed to index

	attributePrefix = "attributes."
	resourcePrefix  = "resource.attributes."
	serviceField    = resourcePrefix + trace.ServiceKey
	userNameField   = attributePrefix + dialect.UserNameKey
	titleField      = attributePrefix + dialect.TitleKey
)

var spanFields = []string{traceIDField, spanIDField, parentField, nameField, kindField, durationField, statusField, messageField, scopeField, serviceField}

// fieldsOf gives the fields that hold span attributes.
func fieldsOf(keys ...string) []string {
	fields := make([]string, len(keys))
	for i, key := range keys {
		fields[i] = attributePrefix + key
	}
	return fields
}

// plainKeys gives the keys of plain OpenTelemetry spans.
func plainKeys(fields ...dialect.Field) []string { return dialect.Builtin.Plain().Keys(fields...) }

// foreign matches at least the spans that are neither plain OpenTelemetry nor Agent Builder's.
func (v *view) foreign(m *mapping) object {
	like := func(field, pattern string) object {
		if start, isPrefix := strings.CutSuffix(pattern, "*"); isPrefix {
			return prefix(field, start)
		}
		return terms(field, pattern)
	}
	var clauses []object
	var held []string
	for _, mark := range v.dialects.ForeignMarks() {
		switch {
		case mark.Scope != "":
			clauses = append(clauses, like(scopeField, mark.Scope))
		case mark.Name != "":
			clauses = append(clauses, like(nameField, mark.Name))
		case mark.Value != "":
			clauses = append(clauses, m.maybeEqual(fieldsOf(mark.Key), []string{mark.Value}))
		default:
			held = append(held, mark.Key)
		}
	}
	return anyOf(append(distinctClauses(clauses), m.holding(fieldsOf(held...)...))...)
}

func fieldOf(attribute query.Attribute) string {
	if attribute.On == query.Resource {
		return resourcePrefix + attribute.Key
	}
	return attributePrefix + attribute.Key
}

// mapping says which streams exist and which types each field has in them. ES|QL refuses a query
// that names a stream or a field which does not exist, or a field of two types without a cast.
type mapping struct {
	streams []string
	types   map[string][]string
}

// spanColumns are the fields that figures and the call's queries depend on.
func (v *view) spanColumns(m *mapping) []string {
	fields := slices.Clone(spanFields)
	for _, field := range slices.Sorted(maps.Keys(m.types)) {
		if key, ok := strings.CutPrefix(field, attributePrefix); ok && v.dialects.Affects(key) {
			fields = append(fields, field)
		}
	}
	for _, attribute := range v.attributes {
		if field := fieldOf(attribute); !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	return fields
}

func (v *view) spans(ctx context.Context) (*mapping, error) {
	return v.spanMapping.get(func() (*mapping, error) {
		named := slices.Concat(v.spanColumns(new(mapping)), fieldsOf(v.dialects.Keys(dialect.UserID, dialect.UserHash, dialect.UserName, dialect.Conversation, dialect.Session)...))
		return v.readMapping(ctx, v.traces, append(named, attributePrefix+"*"))
	})
}

func (v *view) events(ctx context.Context) (*mapping, error) {
	return v.eventMapping.get(func() (*mapping, error) {
		return v.readMapping(ctx, v.logs.ifPermitted(), fieldsOf(dialect.Builtin.Keys(dialect.UserID)...))
	})
}

// readMapping asks stream by stream, since ignore_unavailable would make a forbidden one look empty.
func (v *view) readMapping(ctx context.Context, from streams, fields []string) (*mapping, error) {
	type capabilities struct {
		Indices       []string
		Fields        map[string]map[string]struct{}
		FailedIndices int `json:"failed_indices"`
	}
	m := &mapping{types: map[string][]string{}}
	for _, stream := range from.names {
		reply, err := call(ctx, v.client, request{
			method: http.MethodPost, path: "/" + stream + "/_field_caps?filters=-parent", body: []any{object{"fields": withAncestors(fields)}},
		}, func(reply *capabilities) error {
			if reply.FailedIndices > 0 {
				return errPartial
			}
			return nil
		})
		if from.absent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		m.streams = append(m.streams, stream)
		for field, types := range reply.Fields {
			// The filter for multi-fields would drop error.type too, as soon as a span had the key "error".
			if !isTextCopy(field, types) {
				m.types[field] = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(m.types[field], maps.Keys(types)))))
			}
		}
	}
	for _, field := range fields {
		if slices.ContainsFunc(ancestorsOf(field), func(ancestor string) bool { return slices.Contains(m.types[ancestor], "flattened") }) {
			m.types[field] = append(m.types[field], hiddenType)
		}
	}
	return m, nil
}

// hiddenType marks a key such as user.id once an object has been sent under "user". Elasticsearch then
// keeps its values in a stored _source and nowhere else.
const hiddenType = "hidden"

// isTextCopy finds the searchable copies that the OpenTelemetry mapping makes of names and titles.
func isTextCopy(field string, types map[string]struct{}) bool {
	_, text := types["text"]
	_, matchOnlyText := types["match_only_text"]
	return (text || matchOnlyText) && strings.HasSuffix(field, ".text") && field != "body.text"
}

func ancestorsOf(field string) (ancestors []string) {
	for i := len(attributePrefix); i < len(field); i++ {
		if field[i] == '.' {
			ancestors = append(ancestors, field[:i])
		}
	}
	return ancestors
}

func withAncestors(fields []string) []string {
	all := slices.Clone(fields)
	for _, field := range fields {
		all = append(all, ancestorsOf(field)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

var (
	keywordTypes = []string{"keyword", "constant_keyword", "wildcard"}
	longType     = []string{"long"}
	integerTypes = []string{"long", "integer", "short", "byte"}
	// faithfulTypes come back from ES|QL as they were sent. Dates, addresses and objects do not.
	faithfulTypes = slices.Concat(keywordTypes, integerTypes, []string{"double", "float", "boolean", "text", "match_only_text"})
)

func (m *mapping) empty() bool { return len(m.streams) == 0 }

func (m *mapping) has(field string) bool { return len(m.types[field]) > 0 }

// only reports whether the field has none but these types, as one that is not mapped does.
func (m *mapping) only(field string, types []string) bool {
	return !slices.ContainsFunc(m.types[field], func(name string) bool { return !slices.Contains(types, name) })
}

// mapped keeps the fields that exist.
func (m *mapping) mapped(fields ...string) []string {
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return !m.has(field) })
}

func (m *mapping) faithful(fields ...string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return !m.only(field, faithfulTypes) })
}

// value is the ES|QL for a field in its own type, or as text if it has several.
func (m *mapping) value(field string) string {
	if len(m.types[field]) == 1 {
		return quote(field)
	}
	return m.text(field)
}

func (m *mapping) text(field string) string { return m.cast(field, "keyword") }

func (m *mapping) long(field string) string { return m.cast(field, "long") }

func (m *mapping) cast(field, to string) string {
	switch types := m.types[field]; {
	case len(types) == 0:
		return "null::" + to
	case len(types) == 1 && types[0] == to:
		return quote(field)
	default:
		return quote(field) + "::" + to
	}
}

func quote(field string) string { return "`" + strings.ReplaceAll(field, "`", "``") + "`" }
