package acceptance

import (
	"cmp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/test/harness"
)

// inputRates replace the list prices, which change. Output costs four times as much, and a cache read a
// tenth. The corpus's house model has no price.
var inputRates = map[string]float64{"gpt-4o-mini": 1, "gpt-4.1": 2, "claude-sonnet-4-5": 3, "gemini-2.5-flash": 4, "claude-haiku-4-5": 5, "small": 10}

func priceFlags(t *testing.T) []string {
	var prices []object
	for model, rate := range inputRates {
		prices = append(prices, object{"model": model, "input": rate, "output": 4 * rate, "cache_read": rate / 10})
	}
	return []string{"--prices", harness.File(t, "prices.json", jsonText(prices))}
}

// A bill adds up the ledger's calls.
type bill struct {
	input, output, unpriced int64
	usd                     float64
}

func (b *bill) add(call corpus.Call) {
	b.input, b.output = b.input+call.Input, b.output+call.Output
	rate, priced := inputRates[call.Model]
	b.usd += rate * (float64(call.Input-call.CacheRead) + float64(call.CacheRead)/10 + 4*float64(call.Output)) / 1e6
	if !priced {
		b.unpriced++
	}
}

const billFields = `usage { inputTokens outputTokens } cost { usd unpricedCalls }`

func (b *bill) json() object {
	cost := object{"usd": nil, "unpricedCalls": b.unpriced}
	if b.usd > 0 {
		cost["usd"] = b.usd
	}
	return object{"usage": object{"inputTokens": b.input, "outputTokens": b.output}, "cost": cost}
}

// bills groups the calls for which key gives true.
func (w messyWeek) bills(key func(corpus.Round, corpus.Call) (string, bool)) object {
	bills := map[string]*bill{}
	for _, round := range w.ledger {
		for _, call := range round.Calls {
			if group, counts := key(round, call); counts {
				bills[group] = cmp.Or(bills[group], &bill{})
				bills[group].add(call)
			}
		}
	}
	all := object{}
	for group, bill := range bills {
		all[group] = bill.json()
	}
	return all
}

// A call counts in a span aggregate if it starts in the week, and in a trace aggregate if its round does.
func (w messyWeek) billsOfCalls(key func(corpus.Round, corpus.Call) string) object {
	return w.bills(func(r corpus.Round, c corpus.Call) (string, bool) { return key(r, c), c.Start.Before(corpusEnd) })
}

func (w messyWeek) billsOfRounds(key func(corpus.Round) string) object {
	return w.bills(func(r corpus.Round, _ corpus.Call) (string, bool) { return key(r), true })
}

// keyed turns rows into one object of their stats, by the values at these paths. It drops empty buckets.
func keyed(rows []gjson.Result, paths ...string) gjson.Result {
	stats := object{}
	for _, row := range rows {
		var key []string
		for _, path := range paths {
			key = append(key, row.Get(path).Str)
		}
		if row.Get("stats.usage.inputTokens").Int() > 0 {
			stats[strings.Join(key, " ")] = row.Get("stats").Value()
		}
	}
	return gjson.Parse(jsonText(stats))
}
