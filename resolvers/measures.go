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
			part, err := measuresOf(children.Only(field), field.Name)
			if err != nil {
				return measures, err
			}
			if measures = report.Union(measures, part); len(measures.Series) > maxSeries {
				return measures, fault.New(fault.LimitExceeded,
					"one aggregate can measure up to the limit of %d distributions and histograms; split it up", maxSeries)
			}
		}
	}
	return measures, nil
}

func measuresOf(field graph.Selection, name string) (query.Measures, error) {
	switch {
	case distinctFields[name] != "":
		return query.Measures{Distinct: []query.Field{distinctFields[name]}}, nil
	case query.Number(name).Reader() != nil:
		return distributionMeasures(field, query.Series{Number: query.Number(name)})
	case name == "attribute":
		key, err := graphql.UnmarshalString(field.Argument("key"))
		if err != nil {
			return query.Measures{}, err
		}
		return distributionMeasures(field, model.AttributeSeries(key))
	}
	return query.Measures{Usage: name == "usage", Cost: name == "cost"}, nil
}

func distributionMeasures(distribution graph.Selection, series query.Series) (query.Measures, error) {
	for _, field := range distribution.Get("percentile").Fields {
		if p, err := model.UnmarshalFloat(distribution.Only(field).Argument("p")); err != nil || p < 0 || p > 100 {
			return query.Measures{}, fault.New(fault.BadUserInput, "a percentile's p must be from 0 to 100, such as 99.9")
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
