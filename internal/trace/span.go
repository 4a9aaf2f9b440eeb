package trace

import (
	"cmp"
	"strings"
	"time"
)

// maxCost is the greatest reported cost, in US dollars, that is believed.
const maxCost = 1e12

// ownFacts holds what a span says of itself, and the working state of the rules.
type ownFacts struct {
	marks        uint64 // see lookup
	call         ModelCall
	responseID   string
	tokens       tokens
	cost         float64
	hasCost      bool
	conversation string

	// The span's subtree is Trace.Spans[index:subtreeEnd].
	index, subtreeEnd int

	double bool
	twins  []*Span // the doubles beside this call, nearest first
}

// newSpan reads all that a span says without looking at any other.
func (r Rules) newSpan(record *Record, events []Event) *Span {
	span := new(spanOf(record))
	span.Events, span.Start, span.Duration = events, startOf(record), durationOf(record)
	span.Service, span.Kind = record.Resource.Text(ServiceKey), kindOf(span)
	span.Status, span.ErrorType = outcomeOf(span)
	span.Agent, span.User = agentOf(span), userOf(span)
	if span.Kind == KindTool {
		span.Tool = ToolCall{Name: toolNameOf(span), CallID: span.attributes().text(toolCallIDKeys...)}
	}

	own := &span.own
	own.conversation = conversationOf(span)
	own.cost, own.hasCost = r.reportedCost(span.attributes())
	if span.Kind.IsCall() || span.attributes().first(InputKeys...) != nil || span.attributes().first(OutputKeys...) != nil {
		own.call = modelCallOf(span)
		own.responseID = span.attributes().name(ResponseIDKeys...)
		own.tokens = tokensOf(span, cmp.Or(own.call.Provider, providerOfModel(own.call)))
	}
	if own.tokens.stated() {
		span.ReportedUsage = new(own.tokens.usage())
	}
	return span
}

func spanOf(record *Record) Span {
	span := Span{Record: record, own: ownFacts{marks: record.Attributes.marks()}}
	span.Dialect = dialectOf(&span)
	return span
}

func startOf(record *Record) time.Time { return record.Start.Truncate(time.Millisecond) }

func durationOf(record *Record) time.Duration { return max(record.End.Sub(record.Start), 0) }

func outcomeOf(span *Span) (Status, string) {
	attributes := span.attributes()
	status, errorType := cmp.Or(span.Record.Status, StatusUnset), attributes.text(ErrorTypeKey)
	if status == StatusUnset && errorType != "" || attributes.text(toolStatusKey) == "error" ||
		span.Dialect == DialectBallerina && attributes.text(ballerinaErrorKey) == "true" {
		status = StatusError
	}
	if status != StatusError || errorType != "" {
		return status, errorType
	}
	errorType = attributes.text(ExceptionTypeKey)
	for i := len(span.Events) - 1; i >= 0 && errorType == ""; i-- { // earlier exceptions were handled
		errorType = span.Events[i].Attributes.Text(ExceptionTypeKey)
	}
	return status, errorType
}

// NeedsEvents reports whether a span's user, and whether its error type, can depend on the EventKeys
// of its events and log records. No other figure does.
func NeedsEvents(record *Record) (forUser, forErrorType bool) {
	span := spanOf(record)
	status, errorType := outcomeOf(&span)
	return span.Dialect == DialectGoogleADK, status == StatusError && errorType == ""
}

// reportedCost takes totals only, since emitters put other things under the keys of the parts.
func (r Rules) reportedCost(attributes lookup) (float64, bool) {
	if cost, ok := attributes.amount(maxCost, r.CostAttributes...); ok {
		return cost, true
	}
	if cost, ok := attributes.amount(maxCost, costKeys...); ok {
		return cost, true
	}
	if cost, ok := attributes.amount(maxCost, costAmountKey); ok {
		return cost, strings.EqualFold(cmp.Or(attributes.text(costCurrencyKey), "USD"), "USD")
	}
	prompt, hasPrompt := attributes.amount(maxCost, costPartKeys[0])
	completion, hasCompletion := attributes.amount(maxCost, costPartKeys[1])
	return prompt + completion, hasPrompt && hasCompletion
}
