package resolvers

import (
	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/loaders"
)

// cut gives the page among the hits that follow the cursor.
func cut[T any](p *pager, following []query.Hit[T]) []query.Hit[T] {
	return following[:min(p.first, len(following))]
}

// connectionOf makes a page from the hits that follow the cursor. One hit beyond the page is enough.
func connectionOf[T, N any](p *pager, owner loaders.Key, following []query.Hit[T], total int64, node func(T) N) *model.Connection[N] {
	page := cut(p, following)
	return &model.Connection[N]{
		Nodes:      model.Each(page, func(hit query.Hit[T]) N { return node(hit.Item) }),
		TotalCount: total,
		CursorAt:   func(i int) string { return p.cursorAt(owner, page[i].Position) },
		HasNext:    len(following) > len(page),
		HasEarlier: p.after != nil,
	}
}
