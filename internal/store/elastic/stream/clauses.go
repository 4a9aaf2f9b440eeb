package stream

import (
	"slices"
	"strconv"
	"strings"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Holding matches at least the documents that have a value, indexed or not, in one of the fields.
func (m *Mapping) Holding(fields ...string) client.Object {
	clauses := []client.Object{client.Terms(Ignored, fields...)}
	for _, field := range m.Mapped(fields...) {
		if m.hidden(field) {
			return client.AllOf()
		}
		clauses = append(clauses, client.Exists(field))
	}
	return client.AnyOf(clauses...)
}

// MaybeEqual matches at least the documents in which one of the fields has one of the values.
func (m *Mapping) MaybeEqual(fields, values []string) client.Object {
	// Text in a query on a numeric field fails the shard.
	whole := slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		_, err := strconv.ParseInt(value, 10, 64)
		return err != nil
	})
	const maxTermBytes = 1000 // a columnar index refuses a longer one
	short := !slices.ContainsFunc(values, func(value string) bool { return len(value) > maxTermBytes })
	clauses := []client.Object{client.Terms(Ignored, fields...)}
	for _, field := range m.Mapped(fields...) {
		switch {
		case m.Only(field, KeywordTypes) && short:
			clauses = append(clauses, client.Terms(field, values...))
		case m.Only(field, LongType), len(whole) == len(values) && m.Only(field, []string{"long", "keyword"}):
			clauses = append(clauses, client.Terms(field, whole...))
		case len(values) > 0 || !m.Faithful(field):
			clauses = append(clauses, m.Holding(field))
		}
	}
	return client.AnyOf(clauses...)
}

// MaybeRoot matches at least the spans that name no parent.
func (m *Mapping) MaybeRoot() client.Object {
	return client.AnyOf(client.NoneOf(client.Exists(ParentID)), m.MaybeEqual([]string{ParentID}, []string{""}))
}

// Foreign matches at least the spans that are neither plain OpenTelemetry nor Agent Builder's.
func (s *Space) Foreign(m *Mapping) client.Object {
	var clauses []client.Object
	var held []string
	patterns := map[[2]string]bool{}
	like := func(field, pattern string) {
		if start, isPrefix := strings.CutSuffix(pattern, "*"); isPrefix && !patterns[[2]string{field, pattern}] {
			clauses = append(clauses, client.Prefix(field, start))
		} else if !patterns[[2]string{field, pattern}] {
			clauses = append(clauses, client.Terms(field, pattern))
		}
		patterns[[2]string{field, pattern}] = true
	}
	for _, mark := range s.Dialects.ForeignMarks() {
		switch {
		case mark.Scope != "":
			like(Scope, mark.Scope)
		case mark.Name != "":
			like(Name, mark.Name)
		case mark.Value != "":
			clauses = append(clauses, m.MaybeEqual(FieldsOf(mark.Key), []string{mark.Value}))
		default:
			held = append(held, mark.Key)
		}
	}
	return client.AnyOf(append(clauses, m.Holding(FieldsOf(held...)...))...)
}

// NamedLikeOperation matches the spans whose name can give them a kind.
func NamedLikeOperation() client.Object {
	clauses := []client.Object{client.Terms(Name, dialect.Operations()...)}
	for _, operation := range dialect.Operations() {
		clauses = append(clauses, client.Prefix(Name, operation+" "))
	}
	return client.AnyOf(clauses...)
}

// TokenLike lists the fields that are spelled like a count of input tokens.
func (m *Mapping) TokenLike() []string {
	return slices.DeleteFunc(slices.Clone(m.Fields), func(field string) bool {
		return !strings.HasPrefix(field, AttributePrefix) || !dialect.SpelledLikeInputTokens(field)
	})
}

// Failed matches the spans whose status is an error.
func Failed() client.Object {
	return client.Object{"term": client.Object{Status: client.Object{"value": strings.ToLower(string(trace.StatusError)), "case_insensitive": true}}}
}

// HoldingAny is Mapping.Holding for when the mapping is not known. A field may have * for any text.
func HoldingAny(fields ...string) client.Object {
	clauses := []client.Object{client.Terms(Ignored, fields...)}
	for _, field := range fields {
		clauses = append(clauses, client.Exists(field))
	}
	return client.AnyOf(clauses...)
}

// EventFacts matches the events and log records that a trace's rows are made from.
func EventFacts() client.Object {
	return client.AllOf(client.Exists(TraceID), HoldingAny(append(FieldsOf(dialect.EventKeys...), ScoreName)...))
}

// EventsNamed matches the events and log records with one of some names.
func EventsNamed(names ...string) client.Object {
	return client.AnyOf(client.Terms(EventName, names...), client.Terms(AttributePrefix+trace.EventNameKey, names...))
}

// OutlineEvents matches the events and log records that a trace's rows, finish reasons and first tokens are read from.
func (c *Cluster) OutlineEvents() client.Object {
	return client.AnyOf(EventFacts(), ResponseScores(), EventsNamed(c.Dialects.DetailEvents()...))
}

// FollowedEvents matches all the events and log records that can change an answer from rows. That leaves out
// an application's own logs, which can be many.
func (c *Cluster) FollowedEvents() client.Object {
	fields := []string{EventName, AttributePrefix + trace.EventNameKey}
	for _, key := range c.Dialects.Content().ByUse[dialect.Arguments] {
		fields = append(fields, AttributePrefix+key.Key)
	}
	return client.AnyOf(EventFacts(), ResponseScores(), client.AllOf(client.Exists(TraceID), HoldingAny(fields...)))
}

// ResponseScores matches the events and log records that score a call by its response id.
func ResponseScores() client.Object {
	return client.AllOf(client.Exists(ScoreName), client.Exists(ScoredResponse))
}

// Annotated matches the spans with OpenInference's scores of a scope, such as "session.", or of any with "*".
func Annotated(scope string) client.Object {
	return HoldingAny(FieldsOf(dialect.AnnotationNames(scope)...)...)
}

// LinkedScores matches the spans that can score another trace.
func LinkedScores() client.Object { return client.AllOf(client.Exists(LinkedTrace), Annotated("*")) }
