package rows

import (
	"context"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// Finder gives a store the methods of store.Reader that follow from finding rows and loading traces.
type Finder struct {
	// Find finds a page, and passes it to read while the rows can be read.
	Find func(ctx context.Context, subject query.Subject, page query.Page, read func([]query.Hit[Row]) error) error
	Load store.Loader
}

// FindTraces implements store.Reader.
func (f Finder) FindTraces(ctx context.Context, page query.Page) (found []query.Hit[trace.Summary], err error) {
	err = f.Find(ctx, query.Traces, page, func(hits []query.Hit[Row]) (err error) {
		found, err = summaries(hits)
		return err
	})
	return found, err
}

// FindSpans implements store.Reader.
func (f Finder) FindSpans(ctx context.Context, page query.Page) (found []query.Hit[query.Row], err error) {
	err = f.Find(ctx, query.Spans, page, func(hits []query.Hit[Row]) (err error) {
		found = make([]query.Hit[query.Row], len(hits))
		for i := 0; i < len(hits) && err == nil; i++ {
			found[i].Position = hits[i].Position
			found[i].Item, err = outline(&page, hits[i])
		}
		return err
	})
	return found, err
}

// latest visits, for each key that has one, the latest span that matches and has the key in a field.
func (f Finder) latest(ctx context.Context, space string, filter query.Filter, by query.Field, keys []string, visit func(key string, hit query.Hit[Row]) error) error {
	page := query.Page{Space: space, Range: query.AllTime, Order: query.Order{By: query.Start, Descending: true}, Limit: 20 * len(keys)}
	for missing := slices.Clone(keys); len(missing) > 0; {
		page.Filter = query.And(filter, query.Is(by, missing...))
		err := f.Find(ctx, query.Spans, page, func(hits []query.Hit[Row]) error {
			for _, hit := range hits {
				key, err := hit.Item.Field(by)
				if err == nil && slices.Contains(missing, key) {
					if err = visit(key, hit); err == nil {
						missing = slices.DeleteFunc(missing, func(other string) bool { return other == key })
					}
				}
				if err != nil {
					return err
				}
				page.After = &hit.Position
			}
			if len(hits) < page.Limit {
				missing = nil
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Agents implements store.Reader.
func (f Finder) Agents(ctx context.Context, space string, keys []string, among query.Filter) (map[string]trace.Agent, error) {
	agents, runs := map[string]trace.Agent{}, query.And(among, query.Is(query.Kind, trace.KindRound, trace.KindAgent))
	return agents, f.latest(ctx, space, runs, query.Agent, keys, func(key string, hit query.Hit[Row]) error {
		name, err := hit.Item.Field(query.AgentName)
		agents[key] = trace.Agent{Key: key, Name: name}
		return err
	})
}

// Users implements store.Reader. Rows hold no identity, so they only tell which spans to load.
func (f Finder) Users(ctx context.Context, space string, keys []string, among query.Filter) (map[string]trace.User, error) {
	var refs []trace.Ref
	latest := map[string]map[string]query.Position{query.HasUserID: {}, query.HasUserName: {}}
	for part, positions := range latest {
		saysIt := query.And(among, query.Is(query.Identity, part, query.HasUserIDAndName))
		err := f.latest(ctx, space, saysIt, query.User, keys, func(key string, hit query.Hit[Row]) error {
			positions[key], refs = hit.Position, query.With(refs, trace.Ref{Space: space, TraceID: hit.Position.TraceID})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	users := map[string]trace.User{}
	if len(refs) == 0 {
		return users, nil
	}
	traces, err := f.Load(ctx, refs, store.Figures)
	said := func(part, key string) trace.User {
		at := latest[part][key]
		if t := traces[trace.Ref{Space: space, TraceID: at.TraceID}]; t != nil && t.Span(at.SpanID) != nil && t.Span(at.SpanID).User.Key == key {
			return t.Span(at.SpanID).User
		}
		return trace.User{}
	}
	for _, key := range keys {
		if user := (trace.User{Key: key, ID: said(query.HasUserID, key).ID, Name: said(query.HasUserName, key).Name}); user.ID != "" || user.Name != "" {
			users[key] = user
		}
	}
	return users, err
}
