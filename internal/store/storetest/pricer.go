package storetest

import (
	"time"

	"spangraph/internal/trace"
)

const (
	costAttribute = "app.model_cost.usd"
	tierTokens    = 200_000
)

// priceCut is when the model "dated" became half as dear.
var priceCut = time.Date(2024, time.June, 1, 0, 0, 0, 0, time.UTC)

// pricer has round prices, so that costs can be worked out by hand. At the base rate an input token
// costs 0.00001, an output token 0.00002, a cache read 0.000001 and a cache write 0.0000125.
type pricer struct{}

func (pricer) Rates(offer trace.Offer, at time.Time, inputTokens int64) (trace.Rates, bool) {
	factor := 1.0
	switch offer.Model {
	case "small":
	case "large":
		factor = 10
	case "tiered":
		if inputTokens > tierTokens {
			factor = 2
		}
	case "dated":
		if !at.Before(priceCut) {
			factor = 0.5
		}
	default:
		return trace.Rates{}, false
	}
	if offer.Provider == "aws.bedrock" {
		factor *= 3
	}
	switch offer.ServiceTier {
	case "", "default":
	case "priority":
		factor *= 2
	default:
		return trace.Rates{}, false
	}
	return trace.Rates{Input: 10 * factor, Output: 20 * factor, CacheRead: factor, CacheWrite: 12.5 * factor}, true
}

func (pricer) FlatUpTo() int64 { return tierTokens }

func (pricer) Version() string { return "storetest" }
