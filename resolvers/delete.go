package resolvers

import (
	"context"
	"slices"
	"strings"

	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/query"
)

func (mutationResolver) DeleteTraces(ctx context.Context, space string, filter model.TraceFilter, r *model.TimeRange, dryRun bool) (*int64, error) {
	c := chooser{requestOf(ctx).now()}
	chosen, err := c.traceFilter(&filter)
	if err != nil {
		return nil, err
	}
	within := query.AllTime
	if r != nil && (r.From != nil || r.To != nil) {
		within, err = c.timeRange(r, chosen)
	} else if isVacuous(chosen, true) {
		err = fault.New(fault.BadUserInput, "the filter tests nothing, so it would delete every trace; give a test or a range, or use clearSpace")
	}
	if err != nil {
		return nil, err
	}
	count, err := reader(ctx).DeleteTraces(ctx, space, within, chosen, dryRun)
	return &count, err
}

// isVacuous reports whether a filter gives this outcome whatever it is asked about, as one whose variable is null or empty may.
func isVacuous(filter query.Filter, outcome bool) bool {
	switch f := filter.(type) {
	case nil:
		return outcome
	case query.All, query.Any:
		// One false part decides an All, and one true part an Any.
		_, decisive := f.(query.Any)
		found := func(part query.Filter) bool { return isVacuous(part, outcome) == (outcome == decisive) }
		return slices.ContainsFunc(query.Parts(f), found) == (outcome == decisive)
	case query.Not:
		return isVacuous(f.Filter, !outcome)
	case query.HasSpan, query.Related:
		return isVacuous(query.Parts(f)[0], outcome)
	case query.In:
		return !outcome && !slices.ContainsFunc(f.Values, func(value string) bool { return value != "" })
	case query.AttributeIn:
		return !outcome && len(f.Texts) == 0
	case query.Prefix:
		return outcome && f.Text == ""
	case query.AttributePrefix:
		return outcome && f.Text == ""
	case query.Text:
		return outcome && strings.TrimSpace(f.Needle) == ""
	case query.ErrorText:
		return outcome && strings.TrimSpace(f.Needle) == ""
	}
	return false
}
