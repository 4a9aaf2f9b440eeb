package resolvers

import (
	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
)

var (
	orderNumbers = map[model.OrderField]query.Number{
		model.OrderFieldStartTime: query.Start, model.OrderFieldDuration: query.Duration,
		model.OrderFieldTotalTokens: query.TotalTokens, model.OrderFieldCost: query.Cost,
	}
	conversationFigures = map[query.Number]report.Figure{
		query.Start: report.StartTime, query.Duration: report.Duration, query.TotalTokens: report.TotalTokens, query.Cost: report.Cost,
	}
	measureFigures = map[model.Measure]report.Figure{
		model.MeasureCount: report.Count, model.MeasureErrorCount: report.ErrorCount, model.MeasureErrorRate: report.ErrorRate,
		model.MeasureInputTokens: report.InputTokens, model.MeasureOutputTokens: report.OutputTokens,
		model.MeasureTotalTokens: report.TotalTokens, model.MeasureCost: report.Cost,
		model.MeasureMeanDuration: report.MeanDuration, model.MeasureP95Duration: report.P95Duration,
		model.MeasureMaxDuration: report.MaxDuration,
	}
)

func rowOrder(order *model.Order) query.Order {
	if order == nil {
		return query.Order{By: query.Start, Descending: true}
	}
	return query.Order{By: orderNumbers[order.By], Descending: order.Direction == model.DirectionDesc}
}

func conversationOrder(order *model.Order) report.Order {
	rows := rowOrder(order)
	return report.Order{By: conversationFigures[rows.By], Descending: rows.Descending}
}

func groupOrder(order *model.MetricOrder) report.Order {
	if order == nil {
		return report.Order{By: report.Count, Descending: true}
	}
	return report.Order{By: measureFigures[order.By], Descending: order.Direction == model.DirectionDesc}
}
