package resolvers

import (
	"github.com/99designs/gqlgen/graphql"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
)

const (
	maxSeries = 50
	maxBounds = 200
)

var distinctFields = map[string]query.Field{"traceCount": query.TraceID, "conversationCount": query.Conversation, "userCount": query.User}

// selectedMeasures gives what the selections, of Stats or of Comparisons, need beside the base.
func selectedMeasures(subject query.Subject, base query.Measures, selections ...graph.Selection) (query.Measures, error) {
	measures := base
	for _, selection := range selections {
		children := selection.Children()
		for _, field := range children.Fields {
			if field.Name == "traceCount" && subject == query.Traces { // it is their count
				continue
			}
			part, err := measuresOf(subject, children.Only(field))
			if err != nil {
				return measures, err
			}
			if measures = report.Union(measures, part); len(measures.Series) > maxSeries || len(measures.Labels) > maxSeries {
				return measures, fault.New(fault.LimitExceeded,
					"one aggregate can measure up to the limit of %d distributions and histograms; split it up", maxSeries)
			}
		}
	}
	return measures, nil
}

func measuresOf(subject query.Subject, field graph.Selection) (query.Measures, error) {
	name, ofComparison := field.Fields[0].Name, field.Fields[0].ObjectDefinition.Name == "Comparison"
	switch {
	case distinctFields[name] != "":
		return query.Measures{Distinct: []query.Field{distinctFields[name]}}, nil
	case ofComparison && name == "totalTokens":
		return distributionMeasures(field, query.Series{Number: query.CallTokens})
	case query.Number(name).Reader() != nil:
		return distributionMeasures(field, query.Series{Number: query.Number(name)})
	case name == "durationPercentile":
		return query.Measures{Series: []query.Series{{Number: query.Duration, Percentiles: true}}}, checkPercentile(field)
	case name == "score":
		return scoreMeasures(field, ofComparison)
	case name == "attribute":
		key, err := graphql.UnmarshalString(field.Argument("key"))
		if err != nil {
			return query.Measures{}, err
		}
		return distributionMeasures(field, model.AttributeSeries(key))
	}
	ofTraces := subject == query.Traces // which have nothing below them
	return query.Measures{
		Usage: name == "usage" || name == "totalUsage" && ofTraces, Cost: name == "cost" || name == "totalCost" && ofTraces,
		Subtrees: (name == "totalUsage" || name == "totalCost") && !ofTraces, ByKind: name == "timeByKind",
	}, nil
}

func scoreMeasures(field graph.Selection, ofComparison bool) (measures query.Measures, err error) {
	name, _ := graphql.UnmarshalString(field.Argument("name"))
	switch {
	case name == "":
		return measures, errNoScoreName
	case ofComparison:
		return distributionMeasures(field, query.Series{Number: query.MeanScore(name)})
	case field.Has("value"):
		measures, err = distributionMeasures(field.Get("value"), query.Series{Score: name})
	}
	if field.Has("count", "labels") {
		measures.Labels = []string{name}
	}
	return measures, err
}

func checkPercentile(field graph.Selection) error {
	if p, err := model.UnmarshalFloat(field.Argument("p")); err != nil || p < 0 || p > 100 {
		return fault.New(fault.BadUserInput, "a percentile's p must be from 0 to 100, such as 99.9")
	}
	return nil
}

func distributionMeasures(distribution graph.Selection, series query.Series) (query.Measures, error) {
	for _, field := range distribution.Get("percentile").Fields {
		if err := checkPercentile(distribution.Only(field)); err != nil {
			return query.Measures{}, err
		}
	}
	series.Percentiles = distribution.Has("p50", "p95", "p99", "percentile")
	measures := query.Measures{Series: []query.Series{series}}
	for _, field := range distribution.Get("histogram").Fields {
		bounds, err := boundsOf(distribution.Only(field).Argument("bounds"))
		if err != nil {
			return measures, err
		}
		series.Percentiles, series.Bounds = false, bounds
		measures.Series = append(measures.Series, series)
	}
	return measures, nil
}

func boundsOf(argument any) ([]float64, error) {
	var bounds []float64
	for _, item := range graphql.CoerceList(argument) {
		bound, err := model.UnmarshalFloat(item)
		if err != nil {
			return nil, err
		}
		if len(bounds) > 0 && bound <= bounds[len(bounds)-1] {
			return nil, fault.New(fault.BadUserInput, "a histogram's bounds must ascend, but %v follows %v", bound, bounds[len(bounds)-1])
		}
		bounds = append(bounds, bound)
	}
	if len(bounds) == 0 {
		return nil, fault.New(fault.BadUserInput, "a histogram needs at least one bound")
	}
	if len(bounds) > maxBounds {
		return nil, fault.New(fault.LimitExceeded, "a histogram has more than the limit of %d bounds; use fewer", maxBounds)
	}
	return bounds, nil
}
