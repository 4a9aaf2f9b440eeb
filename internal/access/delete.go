package access

import (
	"context"

	"spangraph/auth"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/store"
)

func (r *Reader) deleter(space string) (store.Deleter, error) {
	if err := checkChange(r.grant, auth.TracesDelete, space); err != nil {
		return nil, err
	}
	deleter, ok := r.source.(store.Deleter)
	if !ok {
		return nil, fault.New(fault.Forbidden, "spangraph only reads from Elasticsearch; delete the documents or the space's data streams there")
	}
	return deleter, nil
}

// Clear deletes all of a space and returns the number of spans that it held.
func (r *Reader) Clear(ctx context.Context, space string) (int64, error) {
	deleter, err := r.deleter(space)
	if err != nil {
		return 0, err
	}
	spans, err := deleter.Clear(ctx, space)
	if err == nil {
		r.policy.audit.InfoContext(ctx, "audit", "subject", r.grant.Subject, "space", space, "action", "clear", "count", spans)
	}
	return spans, err
}

// DeleteTraces counts the matching traces, and deletes them unless it is a dry run. The count answers
// any filter, so it takes a token that may ask that filter.
func (r *Reader) DeleteTraces(ctx context.Context, space string, within query.Range, filter query.Filter, dryRun bool) (int64, error) {
	deleter, err := r.deleter(space)
	if err != nil {
		return 0, err
	}
	if dryRun {
		cells, err := r.Aggregate(ctx, []query.Aggregate{{Subject: query.Traces, Spaces: []string{space}, Range: within, Filter: filter}})
		if err != nil {
			return 0, err
		}
		return report.Total(cells[0], new(query.Measures)).Count, nil
	}
	if _, err := r.admit(ctx, query.Page{Space: space, Filter: filter}); err != nil {
		return 0, err
	}
	count, err := deleter.DeleteTraces(ctx, space, within, filter)
	if err == nil || count > 0 { // the filter may name the person who is erased, so the line does not have it
		r.policy.audit.InfoContext(ctx, "audit", "subject", r.grant.Subject, "space", space, "action", "delete", "count", count)
	}
	return count, err
}
