//nolint:revive // the schema describes each method that is a field
package model

// Connection is one page of a list. Cursors are made only when they are selected.
type Connection[T any] struct {
	Nodes      []T
	TotalCount int64
	NodeStats  []*Stats // one for each node, in lists whose edges have stats
	CursorAt   func(node int) string
	HasNext    bool
	HasEarlier bool
}

// Edge is an item of a Connection.
type Edge[T any] struct {
	Node  T
	Stats *Stats
	list  *Connection[T]
	index int
}

// The connections and their edges.
type (
	TraceConnection        = Connection[*Trace]
	SpanConnection         = Connection[*Span]
	ConversationConnection = Connection[*Conversation]
	AgentConnection        = Connection[*Agent]
	ToolConnection         = Connection[*Tool]
	UserConnection         = Connection[*User]

	TraceEdge        = Edge[*Trace]
	SpanEdge         = Edge[*Span]
	ConversationEdge = Edge[*Conversation]
	AgentEdge        = Edge[*Agent]
	ToolEdge         = Edge[*Tool]
	UserEdge         = Edge[*User]
)

func (c *Connection[T]) Edges() []*Edge[T] {
	edges := make([]*Edge[T], len(c.Nodes))
	for i, node := range c.Nodes {
		edges[i] = &Edge[T]{Node: node, list: c, index: i}
		if c.NodeStats != nil {
			edges[i].Stats = c.NodeStats[i]
		}
	}
	return edges
}

func (c *Connection[T]) PageInfo() *PageInfo {
	info := &PageInfo{HasNextPage: c.HasNext, HasPreviousPage: c.HasEarlier}
	if len(c.Nodes) > 0 {
		info.StartCursor, info.EndCursor = new(c.CursorAt(0)), new(c.CursorAt(len(c.Nodes)-1))
	}
	return info
}

func (e *Edge[T]) Cursor() string { return e.list.CursorAt(e.index) }
