package client

import (
	"slices"

	"spangraph/internal/query"
)

// TimestampField holds a document's time, which for a span is its start.
const TimestampField = "@timestamp"

// Object is JSON: most often a clause of the Query DSL, in which values need no escaping. The functions
// that join clauses take nil for one that is not there.
type Object map[string]any

// AllOf matches everything when it has no clauses.
func AllOf(clauses ...Object) Object { return Object{"bool": Object{"filter": present(clauses)}} }

// NoneOf matches everything when it has no clauses.
func NoneOf(clauses ...Object) Object { return Object{"bool": Object{"must_not": present(clauses)}} }

// AnyOf matches nothing when it has no clauses.
func AnyOf(clauses ...Object) Object {
	if clauses = present(clauses); len(clauses) == 0 {
		return Object{"match_none": Object{}}
	}
	return Object{"bool": Object{"should": clauses, "minimum_should_match": 1}}
}

func present(clauses []Object) []Object {
	return slices.DeleteFunc(append([]Object{}, clauses...), func(clause Object) bool { return clause == nil })
}

// MaxTerms bounds the values in Terms.
const MaxTerms = 65_536

// Terms is nil without values.
func Terms(field string, values ...string) Object {
	if len(values) == 0 {
		return nil
	}
	return Object{"terms": Object{field: values}}
}

// Exists matches the documents with an indexed value in the field.
func Exists(field string) Object { return Object{"exists": Object{"field": field}} }

// Prefix matches the values that start with the text.
func Prefix(field, text string) Object { return Object{"prefix": Object{field: text}} }

// Compare takes the operators gt, gte, lt and lte.
func Compare(field, operator string, value any) Object {
	return Object{"range": Object{field: Object{operator: value}}}
}

// MaxRanges is how many ranges are worth a clause each in a filter.
const MaxRanges = 100

// During matches the documents whose time is in one of the ranges.
func During(ranges ...query.Range) Object {
	clauses := make([]Object, len(ranges))
	for i, r := range ranges {
		from, to := r.Millis()
		clauses[i] = Object{"range": Object{TimestampField: Object{"gte": max(from, 0), "lt": max(to, 0), "format": "epoch_millis"}}}
	}
	if len(clauses) == 1 {
		return clauses[0]
	}
	return AnyOf(clauses...)
}

// Outside matches what During does not. Unlike NoneOf, it does not go through the documents that it leaves out.
func Outside(time query.Ranges) Object {
	hull := time.Hull()
	from, to := hull.Millis()
	beyond := func(operator string, millis int64) Object {
		return Object{"range": Object{TimestampField: Object{operator: max(millis, 0), "format": "epoch_millis"}}}
	}
	return AnyOf(beyond("lt", from), During(query.Ranges{hull}.Without(time)...), beyond("gte", to))
}
