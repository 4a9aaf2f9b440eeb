package resolvers

import (
	"context"
	"slices"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

const (
	maxNamedConversations = 5_000 // the most that are worth naming to spare a store the others
	tracesPerConversation = 4     // a guess; when it is too low, a page takes another round
)

// rankedConversations gives a page of a space's conversations: of those in which a trace matches, unless hasTrace is nil.
// Only those on the page get their stats added up.
func rankedConversations(
	ctx context.Context, l listing, p *pager, sorted query.Order, hasTrace query.Filter,
) (_ map[loaders.Key]*model.ConversationConnection, err error) {
	space, selected := l.owners.keys[0], graph.Resolving(ctx)
	ranking := query.Ranking{Page: query.Page{Space: space.Space, Range: l.when, Order: sorted, After: p.after, Limit: p.first + 1}, HasTrace: hasTrace}
	if measuresScores(l.measures) {
		if ranking.Own, err = reader(ctx).ConversationScores(ctx, space.Space, nil); err != nil {
			return nil, err
		}
	}
	rank := reader(ctx).RankConversations
	switch counted := selected.Has("totalCount"); {
	case !counted && query.NeedsOf(hasTrace).Content:
		rank = rankWhileSearching
	case hasTrace != nil:
		rank = rankMatching
	case !counted:
		rank = rankUncounted
	}
	ranked, err := rank(ctx, ranking)
	if err != nil {
		return nil, err
	}

	stats := map[string]report.Stats{}
	if page := cut(p, ranked.Hits); len(page) > 0 && selected.Get("edges").Has("stats") {
		l.filter = query.Is(query.Conversation, idsOn(page)...)
		groups, err := list(ctx, l)
		if err != nil {
			return nil, err
		}
		own := loaders.ByConversation(ranking.Own)
		for _, group := range groups[space] {
			stats[idOf(group)] = group.Stats.WithScores(own[idOf(group)])
		}
	}
	hits := model.Each(ranked.Hits, func(hit query.Hit[string]) query.Hit[*report.Group] {
		group := &report.Group{Values: query.GroupOf(hit.Item), Stats: stats[hit.Item]}
		if group.Stats.Partial == nil { // not selected, or deleted meanwhile
			group.Stats = report.Empty(&l.measures)
		}
		return query.Hit[*report.Group]{Position: hit.Position, Item: group}
	})
	return pagedConnections(p, map[loaders.Key]groupPage{space: {hits, ranked.Count}}, model.NewConversation), nil
}

func idsOn(page []query.Hit[string]) []string {
	return distinct(model.Each(page, func(hit query.Hit[string]) string { return hit.Item }))
}

func ofTheirConversations(traces []query.Hit[trace.Summary]) query.Filter {
	return query.Is(query.Conversation, distinct(model.Each(traces, func(hit query.Hit[trace.Summary]) string { return hit.Item.Conversation }))...)
}

var inAnyConversation = query.Prefix{Field: query.Conversation}

// rankMatching names the conversations if few traces match. A lookup by id covers all time, and must not add it all up.
func rankMatching(ctx context.Context, ranking query.Ranking) (query.Ranked, error) {
	const few = 500
	page := query.Page{Space: ranking.Space, Range: ranking.Range, Filter: query.And(inAnyConversation, ranking.HasTrace), Order: newestFirst, Limit: few}
	traces, err := reader(ctx).FindTraces(ctx, page)
	if len(traces) == 0 || err != nil {
		return query.Ranked{}, err
	} else if len(traces) < few {
		ranking.Filter, ranking.HasTrace = ofTheirConversations(traces), nil
	}
	return reader(ctx).RankConversations(ctx, ranking)
}

// rankWhileSearching gives no count. Reading text is slow, so it searches the conversations in their order until the page is full.
func rankWhileSearching(ctx context.Context, ranking query.Ranking) (found query.Ranked, _ error) {
	const growth = 4
	next := ranking
	for next.HasTrace, next.Limit = nil, growth*ranking.Limit; next.Limit <= maxNamedConversations; next.Limit *= growth {
		tried, err := rankUncounted(ctx, next)
		if len(tried.Hits) == 0 || err != nil {
			return found, err
		}
		named := ranking
		named.Filter = query.Is(query.Conversation, idsOn(tried.Hits)...)
		matching, err := reader(ctx).RankConversations(ctx, named)
		if found.Hits = append(found.Hits, matching.Hits...); len(found.Hits) >= ranking.Limit || len(tried.Hits) < next.Limit || err != nil {
			return found, err
		}
		next.After = &tried.Hits[len(tried.Hits)-1].Position
	}
	return reader(ctx).RankConversations(ctx, ranking)
}

// rankUncounted finds the newest conversations without adding up all the others.
//
// It reads the newest traces. A conversation that starts after the oldest of them has its first trace
// among them, so the conversations that they name and that start that late are all there are.
func rankUncounted(ctx context.Context, all query.Ranking) (query.Ranked, error) {
	if all.Order != newestFirst {
		return reader(ctx).RankConversations(ctx, all)
	}
	page := query.Page{Space: all.Space, Range: all.Range, Filter: inAnyConversation, Order: newestFirst}
	if all.After != nil {
		page.After = &query.Position{Value: all.After.Value}
	}
	for page.Limit = tracesPerConversation * all.Limit; page.Limit <= maxNamedConversations; page.Limit *= tracesPerConversation {
		traces, err := reader(ctx).FindTraces(ctx, page)
		if err != nil || len(traces) == 0 {
			return query.Ranked{}, err
		}
		named := all
		named.Filter = ofTheirConversations(traces)
		ranked, err := reader(ctx).RankConversations(ctx, named)
		if err != nil || len(traces) < page.Limit {
			return ranked, err
		}
		oldest := traces[len(traces)-1].Position.Value
		if ranked.Hits = slices.DeleteFunc(ranked.Hits, func(hit query.Hit[string]) bool { return hit.Position.Value <= oldest }); len(ranked.Hits) == all.Limit {
			return ranked, nil
		}
	}
	return reader(ctx).RankConversations(ctx, all)
}
