package pushdown

import (
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// kinds bounds a set of spans.
type kinds struct {
	among   []trace.Kind
	limited bool // false stands for all kinds
}

// kindsOf bounds the spans that the filter matches.
func kindsOf(filter query.Filter) (k kinds) {
	switch f := filter.(type) {
	case query.In:
		if k.limited = f.Field == query.Kind; k.limited {
			for _, value := range f.Values {
				k.among = append(k.among, trace.Kind(value))
			}
		}
	case query.All:
		for _, part := range f {
			if k = kindsOf(part); k.limited {
				break
			}
		}
	}
	return k
}

func (k kinds) any(some ...trace.Kind) bool {
	return !k.limited || overlap(k.among, some)
}

func (k kinds) only(some ...trace.Kind) bool {
	return k.limited && !slices.ContainsFunc(k.among, func(kind trace.Kind) bool { return !slices.Contains(some, kind) })
}

// namedByOperation reports whether, in a plain trace, the operation tells the spans of these kinds from
// the others. Any span without one can be a workflow or of no kind.
func (k kinds) namedByOperation() bool { return !k.any(trace.KindOther, trace.KindWorkflow) }

// spans matches at least the spans of these kinds in a plain trace.
func (k kinds) spans() client.Object {
	switch {
	case !k.namedByOperation():
		return nil
	case len(k.among) == 0:
		return client.AnyOf()
	}
	return client.AnyOf(client.Terms(operationField, dialect.Operations(k.among...)...))
}

// typicalOperation gives an operation that can stand for all those of these kinds, if they all mean the same.
func (k kinds) typicalOperation() (string, bool) {
	if !k.namedByOperation() || len(k.among) == 0 {
		return "", false
	}
	operations := dialect.Operations(k.among[0])
	if len(operations) == 0 || !slices.Equal(operations, dialect.Operations(k.among...)) {
		return "", false
	}
	return operations[0], true
}
