package storetest

import (
	"math/rand/v2"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

var (
	traceFields = []query.Field{query.Service, query.Name, query.Status, query.Agent, query.User, query.Conversation}
	spanFields  = append(slices.Clone(traceFields), query.Kind, query.ErrorType, query.Model, query.RequestModel, query.Provider, query.Tool,
		query.ModelFamily, query.Dialect, query.FinishReason, query.Caller, query.WithinTool)
	operators = []query.Operator{query.Above, query.AtLeast, query.Below, query.AtMost}
)

// An examiner makes random questions. It takes their values from the data, so that filters match
// some rows and bounds fall exactly on some.
type examiner struct {
	*rand.Rand
	spaces []string
	traces []*trace.Trace
}

func (e *examiner) subject() query.Subject { return pick(e.Rand, query.Spans, query.Traces) }

func (e *examiner) row(subject query.Subject) query.Row {
	return pick(e.Rand, subject.Rows(pick(e.Rand, e.traces...))...)
}

func (e *examiner) field(subject query.Subject) query.Field {
	if subject == query.Spans {
		return pick(e.Rand, spanFields...)
	}
	return pick(e.Rand, traceFields...)
}

func (e *examiner) attribute() query.Attribute {
	if e.IntN(8) == 0 {
		return query.Attribute{Key: "deployment.environment", On: pick(e.Rand, query.Resource, query.Inherited)}
	}
	key := pick(e.Rand, "app.variant", "app.retries", "app.score", "app.passed", "app.size", "app.tags", "app.never")
	return pick(e.Rand, own(key), own(key), onRoot(key), query.Attribute{Key: key, On: query.Inherited})
}

// number gives any, and the plainest most often.
func (e *examiner) number(subject query.Subject) query.Number {
	if e.IntN(2) == 0 {
		return pick(e.Rand, query.Duration, query.TotalTokens, query.Cost, query.ErrorCount)
	}
	return pick(e.Rand, append(subject.Numbers(), query.InputTokens, query.CallTokens, query.UnknownCalls, query.MeanScore(e.scoreName()))...)
}

func (e *examiner) scoreName() string { return pick(e.Rand, "helpful", "helpful", "correct", "never") }

func (e *examiner) timeRange() query.Range {
	edge := func() time.Time {
		at := forestStart.Add(time.Duration(e.Int64N(int64(forestLength))))
		return pick(e.Rand, at.Truncate(day), at.Truncate(time.Hour), at.Truncate(time.Millisecond), e.row(query.Spans).Start())
	}
	from, to := edge(), edge()
	if to.Before(from) {
		from, to = to, from
	}
	switch {
	case e.IntN(12) == 0:
		return query.AllTime
	case e.IntN(8) == 0:
		return query.Range{From: from, To: from.Add(pick(e.Rand, time.Second, time.Hour))}
	case e.IntN(3) == 0 || from.Equal(to):
		return query.Range{From: forestStart, To: forestStart.Add(forestLength)}
	}
	return query.Range{From: from, To: to}
}

func (e *examiner) maybeFilter(subject query.Subject) query.Filter {
	if e.IntN(3) == 0 {
		return nil
	}
	return e.filter(subject, 2)
}

func (e *examiner) filter(subject query.Subject, depth int) query.Filter {
	if depth == 0 {
		return e.test(subject)
	}
	switch e.IntN(9) {
	case 7, 8:
		if subject == query.Spans && e.IntN(4) == 0 {
			return query.InTrace{Filter: e.filter(query.Traces, depth-1)}
		} else if subject == query.Spans {
			return query.Related{Relation: pick(e.Rand, query.Under, query.Over, query.After), Filter: e.filter(subject, depth-1)}
		}
	case 0:
		return query.All{e.filter(subject, depth-1), e.filter(subject, depth-1)}
	case 1:
		return query.Any{e.filter(subject, depth-1), e.filter(subject, depth-1)}
	case 2:
		return not(e.filter(subject, depth-1))
	case 3:
		if subject == query.Traces {
			return query.HasSpan{Filter: e.filter(query.Spans, depth-1)}
		}
		return query.Is(query.Kind, trace.KindModel)
	}
	return e.test(subject)
}

func (e *examiner) test(subject query.Subject) query.Filter {
	row, attribute := e.row(subject), e.attribute()
	switch e.IntN(13) {
	case 7:
		bounds := []query.Bound{{Operator: pick(e.Rand, operators...), Value: 0.5}}
		return query.HasScore{Name: e.scoreName(), Bounds: pick(e.Rand, nil, bounds), Labels: pick(e.Rand, nil, nil, []string{"pass"})}
	case 0, 1, 2:
		number := pick(e.Rand, e.number(subject), e.number(subject), e.number(subject), query.End)
		value, _ := row.Number(number)
		if number == query.End {
			value = float64(int64(value))
		}
		return compare(number, pick(e.Rand, operators...), value)
	case 3:
		field := pick(e.Rand, query.Name, query.TraceID)
		return query.Prefix{Field: field, Text: row.Field(field)[:1]}
	case 4:
		texts := []string{"baseline", "blue", "true", "10", "0.5"}
		for _, element := range query.Elements(row.Attribute(attribute)) {
			texts = append(texts, query.TextOf(element))
		}
		return equals(attribute, texts...)
	case 5:
		return pick[query.Filter](e.Rand, query.HasAttribute{Attribute: attribute}, query.AttributePrefix{Attribute: attribute, Text: pick(e.Rand, "b", "1", "l")},
			query.AttributeCompare{Attribute: attribute, Operator: pick(e.Rand, operators...), Value: pick(e.Rand, 0, 0.5, 1, 8)})
	case 6:
		if subject == query.Spans {
			return pick[query.Filter](e.Rand, query.HasContent{}, query.Text{Needle: pick(e.Rand, "Kettle", "CAFÉ")}, query.ErrorText{Needle: pick(e.Rand, "Rate LIMIT", "refused")})
		}
	}
	field := pick(e.Rand, e.field(subject), e.field(subject), e.field(subject), query.SoleUser, query.TraceID)
	return query.Is(field, row.Field(field), e.row(subject).Field(field), e.row(subject).Field(field))
}

func (e *examiner) aggregate() query.Aggregate {
	subject := e.subject()
	aggregate := query.Aggregate{
		Subject: subject, Spaces: e.spaces[:1+e.IntN(len(e.spaces))], Range: e.timeRange(), Filter: e.maybeFilter(subject),
		Measures: query.Measures{Usage: e.IntN(3) > 0, Cost: e.IntN(2) > 0, Extent: e.IntN(4) == 0},
	}
	groupBy, measures := &aggregate.GroupBy, &aggregate.Measures
	measures.Subtrees, measures.ByKind = subject == query.Spans && e.IntN(3) == 0, e.IntN(4) == 0
	if subject == query.Traces && e.IntN(4) == 0 {
		subject, aggregate.Spans, measures.Distinct = query.Spans, query.All{e.maybeFilter(query.Spans)}, []query.Field{query.TraceID}
	}
	if e.IntN(4) == 0 {
		measures.Labels, measures.Series = []string{e.scoreName(), ""}, []query.Series{{Score: e.scoreName(), Percentiles: true}}
	}
	for range e.IntN(3) {
		if field := pick(e.Rand, e.field(subject), e.field(subject), e.field(subject), e.field(subject), query.Space); !slices.Contains(groupBy.Fields, field) {
			groupBy.Fields = append(groupBy.Fields, field)
		}
	}
	if e.IntN(4) == 0 {
		groupBy.Attributes = []query.Attribute{e.attribute()}
	}
	if e.IntN(3) == 0 {
		groupBy.Step = pick(e.Rand, time.Minute, 15*time.Minute, time.Hour, day)
	}
	if e.IntN(3) == 0 {
		measures.Distinct = []query.Field{query.User, query.Conversation, query.TraceID}[e.IntN(3):]
	}
	for range e.IntN(3) {
		series := query.Series{Number: pick(e.Rand, e.number(subject), e.number(subject), e.number(subject), ""), Percentiles: e.IntN(2) == 0}
		if series.Number == "" {
			series.Attribute = own(e.attribute().Key)
		}
		if e.IntN(3) == 0 {
			series.Bounds = []float64{0, 0.03125, 1, 1100}
		}
		measures.Series = append(measures.Series, series)
	}
	return aggregate
}

// panel asks what dashboards do, which is what stores are most likely to have a short cut for.
func (e *examiner) panel() query.Aggregate {
	ownFields := []query.Field{
		query.Kind, query.Name, query.Service, query.Status, query.ErrorType, query.Model, query.RequestModel, query.Provider, query.Tool, query.Agent,
	}
	panel := query.Aggregate{
		Subject: query.Spans, Spaces: []string{pick(e.Rand, e.spaces...)}, Range: e.timeRange(),
		GroupBy:  query.Grouping{Fields: []query.Field{pick(e.Rand, ownFields...)}, Step: pick(e.Rand, 0, 0, 15*time.Minute, time.Hour, day)},
		Measures: query.Measures{Usage: e.IntN(2) == 0, Cost: e.IntN(3) == 0},
	}
	if e.IntN(3) > 0 {
		panel.Filter = query.Is(query.Kind, pick(e.Rand, trace.KindModel, trace.KindModel, trace.KindTool, trace.KindAgent, trace.KindRound, trace.KindOther))
	}
	if field := pick(e.Rand, ownFields...); e.IntN(3) == 0 {
		test := query.Is(field, e.row(query.Spans).Field(field))
		panel.Filter = query.And(panel.Filter, pick(e.Rand, query.Filter(test), not(test)))
	}
	if e.IntN(2) == 0 {
		panel.Measures.Series = []query.Series{{Number: query.Duration, Percentiles: e.IntN(2) == 0}}
	}
	return panel
}

// ownerPanel asks what lists of users, agents and conversations do, for which a store may read only a part of each trace.
func (e *examiner) ownerPanel() query.Aggregate {
	panel := e.aggregate()
	panel.Spaces, panel.Filter, panel.Spans = []string{pick(e.Rand, e.spaces...)}, nil, nil
	panel.GroupBy.Fields = []query.Field{pick(e.Rand, query.User, query.SoleUser, query.Agent, query.Conversation, e.field(panel.Subject))}
	if e.IntN(2) == 0 {
		panel.Measures = query.Measures{Usage: e.IntN(3) == 0}
	}
	if e.IntN(2) == 0 {
		panel.Filter = not(e.test(panel.Subject))
	}
	if panel.Subject == query.Spans {
		panel.Filter = query.And(e.someKind(), panel.Filter)
	} else if e.IntN(3) == 0 {
		panel.Filter = query.HasSpan{Filter: query.And(e.someKind(), not(e.test(query.Spans)))}
	}
	return panel
}

func (e *examiner) someKind() query.Filter {
	return query.Is(query.Kind, pick(e.Rand, trace.KindModel, trace.KindModel, trace.KindTool, trace.KindAgent, trace.KindRound))
}

// ranking asks for the longest or dearest rows among those of an ownerPanel.
func (e *examiner) ranking() (query.Subject, query.Page) {
	panel := e.ownerPanel()
	return panel.Subject, query.Page{
		Space: panel.Spaces[0], Range: panel.Range, Filter: panel.Filter, Limit: pick(e.Rand, 7, 50),
		Order: query.Order{By: pick(e.Rand, query.Duration, query.TotalTokens, query.Cost), Descending: e.IntN(2) == 0},
	}
}

func (e *examiner) page(subject query.Subject) query.Page {
	return query.Page{
		Space: pick(e.Rand, e.spaces...), Range: e.timeRange(), Filter: e.maybeFilter(subject), Limit: pick(e.Rand, 1, 7, 50, 0),
		Order: query.Order{By: pick(e.Rand, query.Start, query.Start, query.Duration, query.TotalTokens, query.Cost, query.MeanScore("helpful")), Descending: e.IntN(2) == 0},
	}
}
