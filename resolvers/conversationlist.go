package resolvers

import (
	"context"
	"slices"

	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

func listConversations(
	ctx context.Context, owner model.Entity, r *model.TimeRange, filter *model.ConversationFilter, orderBy *model.Order,
) (*model.ConversationConnection, error) {
	if filter == nil {
		filter = &model.ConversationFilter{}
	}
	return forPeers(ctx, owner, func(ctx context.Context, o owners) (map[loaders.Key]*model.ConversationConnection, error) {
		p, err := newPager(ctx, o.keys[0])
		if err != nil {
			return nil, err
		}
		hasTrace, err := p.traceFilter(filter.HasTrace)
		if err != nil {
			return nil, err
		}
		sorted, err := rowOrder(orderBy)
		if err != nil {
			return nil, err
		}
		l, order, bounds := listing{owners: o, kind: query.Conversation}, report.ConversationOrder(sorted), conversationBounds(filter)
		if l.when, err = p.timeRange(r, hasTrace); err != nil {
			return nil, err
		}
		needs := model.Each(bounds, func(bound report.Bound) query.Measures { return bound.Figure.Needs })
		if l.measures, err = edgeMeasures(ctx, l.kind, report.Union(append(needs, order.By.Needs)...)); err != nil {
			return nil, err
		}

		var groups groupsByOwner
		switch {
		case len(bounds) == 0 && filter.Score == nil && o.kind == query.Space:
			return rankedConversations(ctx, l, p, sorted, hasTrace)
		case hasTrace != nil:
			groups, err = conversationsWith(ctx, l, hasTrace)
		default:
			groups, err = list(ctx, l)
		}
		if err == nil {
			err = applyScores(ctx, l, filter.Score, groups)
		}
		if err != nil {
			return nil, err
		}
		for owner := range groups {
			groups[owner] = slices.DeleteFunc(groups[owner], func(group *report.Group) bool {
				return slices.ContainsFunc(bounds, func(bound report.Bound) bool { return !bound.Holds(group.Stats) })
			})
		}
		return groupConnections(p, o, groups, order, model.NewConversation), nil
	})
}

func conversationBounds(filter *model.ConversationFilter) []report.Bound {
	var bounds []report.Bound
	add := func(figure report.Figure, r *model.NumberRange) {
		eachBound(r, func(operator query.Operator, value float64) {
			bounds = append(bounds, report.Bound{Figure: figure, Operator: operator, Value: value})
		})
	}
	add(report.Count, filter.TraceCount)
	add(report.Duration, filter.DurationMs)
	add(report.TotalTokens, filter.TotalTokens)
	add(report.Cost, filter.CostUsd)
	return bounds
}

func measuresScores(m query.Measures) bool {
	return len(m.Labels) > 0 || slices.ContainsFunc(m.Series, func(s query.Series) bool { return s.Score != "" })
}

// applyScores adds the conversations' own scores to their stats, and keeps those with a score that passes a filter, unless that is nil.
func applyScores(ctx context.Context, l listing, filter *model.ScoreFilter, groups groupsByOwner) (err error) {
	if !measuresScores(l.measures) && filter == nil {
		return nil
	}
	var passing groupsByOwner
	if l.measures = (query.Measures{}); filter != nil {
		if l.filter, err = checked(tests{hasScore(filter)}); err != nil {
			return err
		} else if passing, err = list(ctx, l); err != nil {
			return err
		}
	}
	bySpace := map[string]map[string][]trace.Score{}
	for owner := range groups {
		if bySpace[owner.Space] == nil {
			if bySpace[owner.Space], err = requestOf(ctx).ScoresByConversation(ctx, owner.Space, nil); err != nil {
				return err
			}
		}
		kept := make(map[string]bool, len(passing[owner]))
		for _, group := range passing[owner] {
			kept[idOf(group)] = true
		}
		groups[owner] = slices.DeleteFunc(groups[owner], func(group *report.Group) bool {
			own := bySpace[owner.Space][idOf(group)]
			if len(own) > 0 {
				group.Stats = group.Stats.WithScores(own)
			}
			return filter != nil && !kept[idOf(group)] &&
				!slices.ContainsFunc(own, func(score trace.Score) bool { return score.Name == filter.Name && hasScore(filter).Admits(&score) })
		})
	}
	return nil
}

// conversationsWith gives the conversations in which a trace matches, with the stats of all their traces.
func conversationsWith(ctx context.Context, l listing, hasTrace query.Filter) (groupsByOwner, error) {
	matching := l
	matching.filter, matching.measures = hasTrace, query.Measures{}
	found, err := list(ctx, matching)
	if err != nil {
		return nil, err
	}
	type match struct {
		owner loaders.Key
		id    string
	}
	matches := map[match]bool{}
	var ids []string
	for owner, groups := range found {
		for _, group := range groups {
			matches[match{owner, idOf(group)}], ids = true, append(ids, idOf(group))
		}
	}
	if len(ids) == 0 {
		return found, nil
	}
	if len(ids) <= maxNamedConversations { // a lookup by id covers all time, and must not read it all
		l.filter = query.Is(query.Conversation, distinct(ids)...)
	}
	all, err := list(ctx, l)
	for owner := range all {
		all[owner] = slices.DeleteFunc(all[owner], func(group *report.Group) bool { return !matches[match{owner, idOf(group)}] })
	}
	return all, err
}

// distinct sorts values and drops repeats.
func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
