// Package insight finds what is worth fixing in a set of traces, from aggregates of their spans. It does no I/O.
package insight

import (
	"cmp"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Kind says what was found. The values are the API's.
type Kind string

// Insight is one thing to fix. An amount at stake that is not known is 0.
type Insight struct {
	Kind                Kind
	Agent, Tool, Family string
	TraceCount          int64
	USD, Millis         float64
	Message             string
	// Spans matches those that show it.
	Spans query.Filter
}

// Question asks about the traces of an aggregate, which has no grouping and no measures.
type Question struct {
	Traces       query.Aggregate
	Rules        trace.Rules
	ReadsContent bool
	Now          time.Time
}

// rule finds one kind of insight for each agent and each of its tools or models.
type rule struct {
	kind Kind
	by   query.Field
	// The insight is about the spans that match both. It is judged by how they stand to all that match the first.
	among, showing query.Filter
	measures       query.Measures
	// judge fills in the insight, and reports whether there is one.
	judge func(q *Question, found *Insight, showing report.Stats, all int64) bool
}

func (q *Question) rules() []rule {
	return slices.DeleteFunc(allRules(dialect.In(q.Rules)), func(r rule) bool { return query.NeedsOf(r.showing).Content && !q.ReadsContent })
}

// Aggregates lists what Answer needs.
func (q *Question) Aggregates() (aggregates []query.Aggregate) {
	for _, r := range q.rules() {
		all, showing := q.Traces, q.Traces
		all.Spans, showing.Spans, showing.Measures = r.among, query.And(r.among, r.showing), report.Union(r.measures, query.Measures{Distinct: []query.Field{query.TraceID}})
		all.GroupBy.Fields, showing.GroupBy.Fields = []query.Field{query.Agent, r.by}, []query.Field{query.Agent, r.by}
		aggregates = append(aggregates, all, showing)
	}
	return aggregates
}

// Answer takes the cells of Aggregates. It gives the most at stake first.
func (q *Question) Answer(cells []query.Cells) (insights []Insight) {
	aggregates := q.Aggregates()
	for i, r := range q.rules() {
		all := cells[2*i].ByKey(query.Measures{})
		for _, group := range report.Groups(cells[2*i+1], &aggregates[2*i+1]) {
			found := Insight{Kind: r.kind, Agent: group.Values.Value(0), TraceCount: group.Stats.DistinctCount(query.TraceID)}
			if name := group.Values.Value(1); r.by == query.Tool {
				found.Tool = name
			} else {
				found.Family = name
			}
			found.Spans = query.And(query.Equals(query.Agent, found.Agent), query.Equals(r.by, found.Tool+found.Family), aggregates[2*i+1].Spans)
			// The two aggregates can see different moments.
			if among := all[query.Key{Group: group.Values}]; among != nil && r.judge(q, &found, group.Stats, max(among.Count, group.Stats.Count)) {
				found.USD, found.Millis = query.Round(found.USD), query.Round(found.Millis)
				insights = append(insights, found)
			}
		}
	}
	slices.SortFunc(insights, func(a, b Insight) int {
		return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(b.Millis, a.Millis), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Message, b.Message))
	})
	return insights
}
