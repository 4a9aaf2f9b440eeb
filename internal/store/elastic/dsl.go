package elastic

import (
	"reflect"
	"slices"
	"strconv"
	"time"

	"spangraph/internal/query"
)

// object is JSON: most often a clause of the Query DSL, in which values need no escaping.
type object map[string]any

// Clause builders take nil for a clause that is not there.

func allOf(clauses ...object) object { return object{"bool": object{"filter": present(clauses)}} }

func noneOf(clauses ...object) object { return object{"bool": object{"must_not": present(clauses)}} }

// anyOf matches nothing when it has no clauses.
func anyOf(clauses ...object) object {
	if clauses = present(clauses); len(clauses) == 0 {
		return object{"match_none": object{}}
	}
	return object{"bool": object{"should": clauses, "minimum_should_match": 1}}
}

func present(clauses []object) []object {
	return slices.DeleteFunc(append([]object{}, clauses...), func(clause object) bool { return clause == nil })
}

func terms(field string, values ...string) object {
	if len(values) == 0 {
		return nil
	}
	return object{"terms": object{field: values}}
}

func exists(field string) object { return object{"exists": object{"field": field}} }

func prefix(field, text string) object { return object{"prefix": object{field: text}} }

func compare(field, operator string, value int64) object {
	return object{"range": object{field: object{operator: value}}}
}

func during(window query.Range) object {
	return object{"range": object{timestampField: object{
		"gte": max(window.From.UnixMilli(), 0), "lt": max(window.To.UnixMilli(), 0), "format": "epoch_millis",
	}}}
}

func since(from time.Time) object { return during(query.Range{From: from, To: query.AllTime.To}) }

func until(to time.Time) object { return during(query.Range{From: query.AllTime.From, To: to}) }

// holding matches at least the documents that have a value, indexed or not, in one of the fields.
func (m *mapping) holding(fields ...string) object {
	clauses := []object{terms(ignoredField, fields...)}
	for _, field := range m.mapped(fields...) {
		if slices.Contains(m.types[field], hiddenType) {
			return allOf()
		}
		clauses = append(clauses, exists(field))
	}
	return anyOf(clauses...)
}

// maybeEqual matches at least the documents in which one of the fields has one of the values.
func (m *mapping) maybeEqual(fields, values []string) object {
	// Text in a query on a numeric field fails the shard.
	whole := slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		_, err := strconv.ParseInt(value, 10, 64)
		return err != nil
	})
	clauses := []object{terms(ignoredField, fields...)}
	for _, field := range m.mapped(fields...) {
		switch {
		case m.only(field, keywordTypes):
			clauses = append(clauses, terms(field, values...))
		case m.only(field, longType), len(whole) == len(values) && m.only(field, []string{"long", "keyword"}):
			clauses = append(clauses, terms(field, whole...))
		case len(values) > 0 || !m.faithful(field):
			clauses = append(clauses, m.holding(field))
		}
	}
	return anyOf(clauses...)
}

func isRoot() object { return anyOf(noneOf(exists(parentField)), terms(parentField, "")) }

// byStart sorts in milliseconds, whether the field is a date or has nanoseconds.
func byStart(direction string) object {
	return object{timestampField: object{"order": direction, "numeric_type": "date", "unmapped_type": "date"}}
}

func distinctClauses(clauses []object) (distinct []object) {
	for _, clause := range clauses {
		if !slices.ContainsFunc(distinct, func(other object) bool { return reflect.DeepEqual(clause, other) }) {
			distinct = append(distinct, clause)
		}
	}
	return distinct
}
