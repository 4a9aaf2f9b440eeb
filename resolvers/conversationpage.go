package resolvers

import (
	"context"
	"maps"
	"math"
	"slices"

	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
)

const (
	maxNamedConversations    = 5_000 // the most that are worth naming to spare a store the others
	tracesPerConversation    = 4     // a guess; when it is too low, a page takes another round
	tracesPerFarConversation = 12    // the same, among extreme scores, which the other traces of a conversation mostly even out
)

// newestConversations gives at least the page, and one more, of a space's conversations from the
// newest on, without adding up all the others.
//
// It reads the newest traces. A conversation that starts after the oldest of them has its first trace
// among them, so the conversations that they name and that start that late are all there are.
func newestConversations(ctx context.Context, l listing, p *pager) (groupsByOwner, error) {
	space := l.owners.keys[0]
	page := query.Page{
		Space: space.Space, Range: l.when, Filter: query.Prefix{Field: query.Conversation}, Order: newestFirst,
	}
	if p.after != nil {
		page.After = &query.Position{Value: p.after.Value}
	}
	for page.Limit = tracesPerConversation * (p.first + 1); page.Limit <= maxNamedConversations; page.Limit *= tracesPerConversation {
		hits, err := reader(ctx).FindTraces(ctx, page)
		if err != nil || len(hits) == 0 {
			return nil, err
		}
		ids := model.Each(hits, func(hit query.Hit[trace.Summary]) string { return hit.Item.Conversation })
		named := l
		named.filter = query.Is(query.Conversation, distinct(ids)...)
		groups, err := list(ctx, named)
		if err != nil || len(hits) < page.Limit {
			return groups, err
		}
		oldest := hits[len(hits)-1].Position.Value
		groups[space] = slices.DeleteFunc(groups[space], func(group *report.Group) bool { return group.Stats.FirstStart <= oldest })
		if len(conversationOrder(newestFirst).Page(groups[space], p.after, p.first+1)) > p.first {
			return groups, nil
		}
	}
	return list(ctx, l)
}

// conversationsByScore is newestConversations for an order by score. The stats lack the conversations' own scores.
//
// A conversation's mean is never further out than that of its furthest trace. So one whose mean reaches some edge has
// a trace that does, or scores of its own.
func conversationsByScore(ctx context.Context, l listing, p *pager, sorted query.Order) (groupsByOwner, error) {
	space, series := l.owners.keys[0], query.Series{Number: sorted.By, Percentiles: true}
	own, err := requestOf(ctx).ScoresByConversation(ctx, space.Space, nil)
	if err != nil {
		return nil, err
	}
	name, _ := sorted.By.ScoreName()
	maps.DeleteFunc(own, func(_ string, scores []trace.Score) bool {
		return !slices.ContainsFunc(scores, func(score trace.Score) bool { return score.Name == name })
	})
	spread := query.Aggregate{Subject: query.Traces, Spaces: []string{space.Space}, Range: l.when, Measures: query.Measures{Series: []query.Series{series}}}
	cells, err := requestOf(ctx).Aggregate(ctx, spread)
	if err != nil {
		return nil, err
	}
	means := report.Total(cells[0], &spread.Measures).Distribution(series)
	for rank := int64(tracesPerFarConversation * (p.first + 1)); rank < min(means.Count, maxNamedConversations); rank *= tracesPerConversation {
		edge := edgeAt(means, rank, sorted)
		named := l
		named.filter, named.measures = edge, query.Measures{}
		groups, err := list(ctx, named)
		if err != nil {
			return nil, err
		} else if len(groups[space])+len(own) > maxNamedConversations { // as with ties
			break
		}
		named.filter, named.measures = query.Is(query.Conversation, distinct(slices.AppendSeq(model.Each(groups[space], idOf), maps.Keys(own)))...), l.measures
		if groups, err = list(ctx, named); err != nil {
			return nil, err
		}
		found := conversationOrder(sorted).Page(withOwnScores(groups[space], own), p.after, p.first+1)
		if len(found) > p.first && !found[p.first].Position.Null && edge.Operator.Holds(found[p.first].Position.Value, edge.Value) {
			return groups, nil
		}
	}
	return list(ctx, l)
}

// edgeAt matches about so many of the traces that come first. It moves in coarse steps, so that the store's sums for it can be used again.
func edgeAt(means *query.Distribution, rank int64, sorted query.Order) query.Compare {
	if sorted.Descending {
		value := means.AtRank(means.Count + 1 - rank)
		return query.Compare{Number: sorted.By, Operator: query.AtLeast, Value: value - math.Abs(value)*query.BucketWidth/2}
	}
	value := means.AtRank(rank)
	return query.Compare{Number: sorted.By, Operator: query.AtMost, Value: value + math.Abs(value)*query.BucketWidth/2}
}

func withOwnScores(groups []*report.Group, own map[string][]trace.Score) []*report.Group {
	return model.Each(groups, func(group *report.Group) *report.Group {
		if scores := own[idOf(group)]; len(scores) > 0 {
			group = new(*group)
			group.Stats = group.Stats.WithScores(scores)
		}
		return group
	})
}
