package resolvers

import (
	"context"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/loaders"
)

// listing asks for the agents, tools, users or conversations of some owners, with their stats.
type listing struct {
	owners   owners
	kind     query.Field // of what is listed; the owners' own kind lists the owners themselves
	when     query.Range
	filter   query.Filter
	measures query.Measures
}

// subjectOf says what the stats of a kind of entity are about.
func subjectOf(kind query.Field) query.Subject {
	if kind == query.User || kind == query.Conversation {
		return query.Traces
	}
	return query.Spans
}

// aggregates gives one aggregate for each space of the owners. It groups by owner, then by what is listed.
func (l listing) aggregates() []query.Aggregate {
	a := query.Aggregate{Subject: subjectOf(l.kind), Range: l.when, Measures: l.measures}
	if l.owners.kind != query.Space && l.owners.kind != l.kind {
		a.GroupBy.Fields = []query.Field{l.owners.kind}
	}
	a.GroupBy.Fields = append(a.GroupBy.Fields, l.kind)
	filter := l.filter
	if l.kind == query.Tool && l.owners.kind != query.Tool {
		filter = query.And(toolCalls, filter)
	}
	var aggregates []query.Aggregate
	for space, ids := range loaders.BySpace(l.owners.keys) {
		a.Spaces, a.Filter = []string{space}, query.And(l.owners.filter(a.Subject, ids...), filter)
		aggregates = append(aggregates, a)
	}
	return aggregates
}

// ofAgentRuns reports whether the stats are those of Agent.stats.
func (l listing) ofAgentRuns() bool {
	return l.kind == query.Agent && (l.owners.kind == query.Space || l.owners.kind == query.Agent)
}

// groupsByOwner holds groups in no order. The last of a group's values is the id of what is listed.
type groupsByOwner map[loaders.Key][]*report.Group

func idOf(group *report.Group) string { return group.Values.Last() }

// list computes the listing in one call.
func list(ctx context.Context, l listing) (groupsByOwner, error) {
	aggregates := l.aggregates()
	asked := aggregates
	if l.ofAgentRuns() {
		asked = nil
		for _, a := range aggregates {
			runs, charges := report.RunsAndCharges(a)
			asked = append(asked, runs, charges)
		}
	}
	answers, err := requestOf(ctx).Aggregate(ctx, asked...)
	if err != nil {
		return nil, err
	}
	groups := groupsByOwner{}
	for i, a := range aggregates {
		cells := answers[i]
		if l.ofAgentRuns() {
			cells = report.JoinRunsAndCharges(a, answers[2*i], answers[2*i+1])
		}
		for _, group := range report.Groups(cells, &a) {
			owner := loaders.Key{Space: a.Spaces[0], ID: group.Values.Value(0)}
			if l.owners.kind == query.Space {
				owner.ID = owner.Space
			}
			if idOf(group) != "" {
				groups[owner] = append(groups[owner], group)
			}
		}
	}
	return groups, nil
}

// ownStats resolves the stats field of an agent, tool or user.
func ownStats(ctx context.Context, owner model.Entity, r *model.TimeRange) (*model.Stats, error) {
	return forPeers(ctx, owner, func(ctx context.Context, o owners) (map[loaders.Key]*model.Stats, error) {
		when, err := chooser{requestOf(ctx).now()}.timeRange(r, nil)
		if err != nil {
			return nil, err
		}
		measures, err := selectedMeasures(subjectOf(o.kind), query.Measures{}, graph.Resolving(ctx))
		if err != nil {
			return nil, err
		}
		found, err := list(ctx, listing{owners: o, kind: o.kind, when: when, measures: measures})
		if err != nil {
			return nil, err
		}
		stats, none := map[loaders.Key]*model.Stats{}, model.NewStats(report.Empty(&measures))
		for _, key := range o.keys {
			stats[key] = none
			if groups := found[key]; len(groups) > 0 {
				stats[key] = model.NewStats(groups[0].Stats)
			}
		}
		return stats, nil
	})
}

// newNode is one of model's constructors of entities.
type newNode[N any] func(loaders.Key, *loaders.Batch) N

// listEntities resolves a list of agents, tools or users.
func listEntities[N any](
	ctx context.Context, owner model.Entity, kind query.Field, node newNode[N], r *model.TimeRange, given *model.TraceFilter, orderBy *model.MetricOrder,
) (*model.Connection[N], error) {
	return forPeers(ctx, owner, func(ctx context.Context, o owners) (map[loaders.Key]*model.Connection[N], error) {
		p, err := newPager(ctx, o.keys[0])
		if err != nil {
			return nil, err
		}
		l, order := listing{owners: o, kind: kind}, groupOrder(orderBy)
		if kind == query.Tool && orderBy != nil && orderBy.By == model.MeasureCost {
			order.By = report.TotalCost
		}
		if l.filter, err = p.traceFilter(given); err != nil {
			return nil, err
		} else if l.filter != nil && subjectOf(kind) == query.Spans {
			l.filter = query.InTrace{Filter: l.filter}
		}
		if l.when, err = p.timeRange(r, l.filter); err != nil {
			return nil, err
		}
		if l.measures, err = edgeMeasures(ctx, kind, order.By.Needs); err != nil {
			return nil, err
		}
		found, err := list(ctx, l)
		if err != nil {
			return nil, err
		}
		return groupConnections(p, o, found, order, node), nil
	})
}

func edgeMeasures(ctx context.Context, kind query.Field, base query.Measures) (query.Measures, error) {
	return selectedMeasures(subjectOf(kind), base, graph.Resolving(ctx).Get("edges").Get("stats"))
}

// groupConnections pages each owner's groups.
func groupConnections[N any](p *pager, o owners, groups groupsByOwner, order report.Order, node newNode[N]) map[loaders.Key]*model.Connection[N] {
	pages := map[loaders.Key]groupPage{}
	for _, owner := range o.keys {
		pages[owner] = groupPage{order.Page(groups[owner], p.after, p.first+1), int64(len(groups[owner]))}
	}
	return pagedConnections(p, pages, node)
}

// groupPage is the groups that follow the cursor, and the number of all.
type groupPage struct {
	following []query.Hit[*report.Group]
	total     int64
}

// pagedConnections makes one batch of the nodes on all the pages.
func pagedConnections[N any](p *pager, pages map[loaders.Key]groupPage, node newNode[N]) map[loaders.Key]*model.Connection[N] {
	var keys []loaders.Key
	for owner, page := range pages {
		for _, hit := range cut(p, page.following) {
			keys = append(keys, loaders.Key{Space: owner.Space, ID: idOf(hit.Item)})
		}
	}
	batch := loaders.BatchOfKeys(keys...)
	connections := map[loaders.Key]*model.Connection[N]{}
	for owner, page := range pages {
		connections[owner] = connectionOf(p, owner, page.following, page.total, func(group *report.Group) N {
			return node(loaders.Key{Space: owner.Space, ID: idOf(group)}, batch)
		})
		connections[owner].NodeStats = model.Each(cut(p, page.following), func(hit query.Hit[*report.Group]) *model.Stats {
			return model.NewStats(hit.Item.Stats)
		})
	}
	return connections
}
