package harness

import (
	"encoding/json"
	"testing"

	"spangraph/internal/corpus"
)

// inputRates replace the list prices, which change. Output costs four times as much, and a cache read a
// tenth. The corpus's house model has no price.
var inputRates = map[string]float64{"gpt-4o-mini": 1, "gpt-4.1": 2, "claude-sonnet-4-5": 3, "gemini-2.5-flash": 4, "claude-haiku-4-5": 5, "small": 10}

// PriceFlags give a server the prices that CostOf goes by.
func PriceFlags(t testing.TB) []string {
	t.Helper()
	var prices []Variables
	for model, rate := range inputRates {
		prices = append(prices, Variables{"model": model, "input": rate, "output": 4 * rate, "cache_read": rate / 10})
	}
	text, err := json.Marshal(prices)
	if err != nil {
		t.Fatal(err)
	}
	return []string{"--prices", File(t, "prices.json", string(text))}
}

// CostOf works out what a call in the ledger cost.
func CostOf(call corpus.Call) (usd float64, priced bool) {
	rate, priced := inputRates[call.Model]
	return rate * (float64(call.Input-call.CacheRead) + float64(call.CacheRead)/10 + 4*float64(call.Output)) / 1e6, priced
}
