package acceptance

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/test/harness"
)

// A bill adds up the ledger's calls.
type bill struct {
	input, output, unpriced int64
	usd                     float64
}

func (b *bill) add(call corpus.Call) {
	b.input, b.output = b.input+call.Input, b.output+call.Output
	usd, priced := harness.CostOf(call)
	b.usd += usd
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
