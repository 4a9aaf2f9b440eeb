package resolvers

import (
	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
)

var (
	orderNumbers = map[model.OrderField]query.Number{
		model.OrderFieldStartTime: query.Start, model.OrderFieldDuration: query.Duration,
		model.OrderFieldTotalTokens: query.TotalTokens, model.OrderFieldCost: query.Cost,
	}
	measureFigures = map[model.Measure]report.Figure{
		model.MeasureCount: report.Count, model.MeasureErrorCount: report.ErrorCount, model.MeasureErrorRate: report.ErrorRate,
		model.MeasureInputTokens: report.InputTokens, model.MeasureOutputTokens: report.OutputTokens,
		model.MeasureTotalTokens: report.TotalTokens, model.MeasureCost: report.Cost,
		model.MeasureMeanDuration: report.MeanDuration, model.MeasureP95Duration: report.P95Duration,
		model.MeasureMaxDuration: report.MaxDuration,
	}
)

var newestFirst = query.Order{By: query.Start, Descending: true}

func rowOrder(order *model.Order) (query.Order, error) {
	if order == nil {
		return newestFirst, nil
	}
	by := orderNumbers[order.By]
	switch byScore := order.By == model.OrderFieldScore; {
	case byScore && (order.Score == nil || *order.Score == ""):
		return query.Order{}, fault.New(fault.BadUserInput, `an order by SCORE needs the scores' name, as in {by: SCORE, score: "correctness"}`)
	case byScore:
		by = query.MeanScore(*order.Score)
	case order.Score != nil:
		return query.Order{}, fault.New(fault.BadUserInput, "an order with `score` needs `by: SCORE`")
	}
	return query.Order{By: by, Descending: order.Direction == model.DirectionDesc}, nil
}

func groupOrder(order *model.MetricOrder) report.Order {
	if order == nil {
		return report.Order{By: report.Count, Descending: true}
	}
	return report.Order{By: measureFigures[order.By], Descending: order.Direction == model.DirectionDesc}
}
