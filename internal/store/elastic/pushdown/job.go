package pushdown

import (
	"reflect"
	"slices"
	"sync"

	"spangraph/internal/query"
	"spangraph/internal/store/slicecache"
	"spangraph/internal/trace"
)

// job is a task with what it reads.
type job struct {
	*slicecache.Task
	needs query.Needs
	reads kinds

	mutex sync.Mutex // guards Cells
}

func newJob(t *slicecache.Task) *job {
	return &job{Task: t, needs: t.Aggregate.Needs(), reads: kindsOf(t.Aggregate.Filter)}
}

func (j *job) needsField(fields ...query.Field) bool { return overlap(j.needs.Fields, fields) }

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

func (j *job) needsCost() bool { return j.Aggregate.Measures.Cost }

func (j *job) needsTokens() bool { return j.Aggregate.Measures.Usage || j.needsCost() }

func (j *job) plain() bool {
	a := j.Aggregate
	var isPlain func(query.Filter) bool
	isPlain = func(filter query.Filter) bool {
		switch filter.(type) {
		case nil, query.In, query.Prefix, query.All, query.Any, query.Not:
			return !slices.ContainsFunc(query.Parts(filter), func(part query.Filter) bool { return !isPlain(part) })
		}
		return false
	}
	others := a.Measures
	others.Usage, others.Cost, others.Series, others.Distinct = false, false, nil, nil
	if a.Subject != query.Spans || !isPlain(a.Filter) || len(j.needs.Attributes)+len(a.Measures.Distinct) > 0 || !reflect.ValueOf(others).IsZero() {
		return false
	}
	for _, field := range j.needs.Fields {
		if _, known := signatures[field]; !known {
			return false
		}
	}
	// Other spans mostly get their agent from an ancestor.
	return (j.reads.only(trace.KindAgent, trace.KindRound) || !j.needsField(query.Agent)) &&
		!slices.ContainsFunc(a.Measures.Series, func(s query.Series) bool { return s.Number != query.Duration || len(s.Bounds) > 0 })
}
