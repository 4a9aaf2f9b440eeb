package dialect

const mlflowOutputs = "mlflow.spanOutputs"

// mlflow writes every value as JSON.
var mlflow = &Dialect{
	Name: "mlflow", Title: "MLflow Tracing",
	Marks: append(scopes("mlflow.tracing.*"), keys("mlflow.spanType")...),
	Kinds: []Kinds{{Key: "mlflow.spanType#", Values: kindByLabel}},
	Keys: map[Field][]string{
		Session: {"session.id#", "mlflow.traceTag.mlflow.trace.session#"},
		UserID:  {"user.id#", "mlflow.traceTag.mlflow.trace.user#"},
		// With OpenTelemetry's keys turned on, gen_ai.request.model is the response's.
		RequestModel: {"model#", "mlflow.spanInputs#model"},
	},
	Fallbacks: map[Field][]string{
		UsageObject:   {"mlflow.chat.tokenUsage", mlflowOutputs + "#usage", mlflowOutputs + "#usage_metadata"},
		Cost:          {"mlflow.llm.cost#total_cost"},
		ResponseModel: {"mlflow.llm.model#"},
		ResponseID:    {mlflowOutputs + "#id"},
		Provider:      {"mlflow.llm.provider#"},
		ServiceTier:   {mlflowOutputs + "#service_tier"},
		Temperature:   {"mlflow.spanInputs#temperature"},
		FinishReason:  prefixed(mlflowOutputs, "#choices.#.finish_reason", "#stop_reason"),
	},
	FirstTokenEvents: []string{"mlflow.chunk.item.0"},
	Content: append([]Content{
		{Key: "mlflow.spanInputs", Use: Input, Form: Anything},
		{Key: mlflowOutputs, Use: Output, Form: Anything},
		{Key: "mlflow.chat.tools", Use: Definitions, Form: Data},
	}, withheld("mlflow.chunk.value", "mlflow.chat.messages")...),
	Structure: prefixed("mlflow.", "spanFunctionName", "message.format", "chat.tokenUsage", "llm.cost", "spanLogLevel", "traceRequestId"),
}
