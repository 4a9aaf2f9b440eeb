package questions

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/test/harness"
)

// Names are those of the operations.
var Names = []string{"ScoreByPromptVersion", "WorstConversations", "CostByTeamAndDay", "FailedSubAgents", "ToolAfterTool", "FirstTokenByModel"}

// Expect checks the data that an operation gave for a range.
func (l *Ledger) Expect(tb testing.TB, name string, data gjson.Result, from, to time.Time) {
	tb.Helper()
	a, space := answers{l, tb, from, to}, data.Get("space")
	switch name {
	case "ScoreByPromptVersion":
		a.scoreByVersion(space.Get("traceMetrics.rows"))
	case "WorstConversations":
		a.worstConversations(space.Get("conversations.edges"))
	case "CostByTeamAndDay":
		a.costByTeamAndDay(space.Get("spanMetrics.rows"))
	case "FailedSubAgents":
		a.traces(space.Get("traces"), func(_ *corpus.Round, n note) bool { return n.subAgentFailed && !n.agentFailed })
	case "ToolAfterTool":
		a.traces(space.Get("traces"), getsAfterSearching)
	case "FirstTokenByModel":
		a.firstTokens(space.Get("spanMetrics.rows"))
	default:
		tb.Fatalf("no question is named %s", name)
	}
}

type answers struct {
	*Ledger
	tb       testing.TB
	from, to time.Time
}

func (a answers) holds(t time.Time) bool { return !t.Before(a.from) && t.Before(a.to) }

func (a answers) rounds() iter.Seq2[*corpus.Round, note] {
	return func(yield func(*corpus.Round, note) bool) {
		for i := range a.Rounds {
			if a.holds(a.Rounds[i].Start) && !yield(&a.Rounds[i], a.notes[i]) {
				return
			}
		}
	}
}

// eachRow checks each row against the group with its key, and that no group lacks a row.
func eachRow[Group any](tb testing.TB, rows gjson.Result, key string, groups map[string]Group, check func(gjson.Result, Group)) {
	if len(groups) < 2 || len(rows.Array()) != len(groups) {
		tb.Fatalf("%d rows for %d groups: %.500s", len(rows.Array()), len(groups), rows.Raw)
	}
	for _, row := range rows.Array() {
		name := fmt.Sprint(row.Get(key).Value())
		group, known := groups[name]
		if delete(groups, name); !known {
			tb.Fatalf("a row too many: %s", row.Raw)
		}
		check(row.Get("stats"), group)
	}
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

func (a answers) scoreByVersion(rows gjson.Result) {
	scores := map[string][]float64{}
	for _, n := range a.rounds() {
		scores[n.version] = append(scores[n.version], n.score)
	}
	eachRow(a.tb, rows, "key.attribute", scores, func(stats gjson.Result, values []float64) {
		harness.Expect(a.tb, stats.Get("score.[count,value.mean]"), []any{len(values), mean(values)})
	})
}

func (a answers) worstConversations(edges gjson.Result) {
	scores := map[string][]float64{}
	for round, n := range a.rounds() {
		scores[round.Conversation] = append(scores[round.Conversation], n.score)
	}
	means := make(map[string]float64, len(scores))
	for id, values := range scores {
		means[id] = mean(values)
	}
	ids := slices.SortedFunc(maps.Keys(means), func(x, y string) int { return cmp.Or(cmp.Compare(means[x], means[y]), cmp.Compare(x, y)) })
	var want [][]any
	for _, id := range ids[:20] {
		want = append(want, []any{id, means[id]})
	}
	harness.Expect(a.tb, edges.Get("#.[node.conversationId,stats.score.value.mean]"), want)
}

func (a answers) costByTeamAndDay(rows gjson.Result) {
	winter := time.FixedZone("Berlin", 3600)
	type bill struct {
		calls int
		usd   *float64
	}
	bills := map[string]bill{}
	for i := range a.Rounds {
		for _, call := range a.Rounds[i].Calls {
			if !a.holds(call.Start) {
				continue
			}
			key := fmt.Sprint([]any{call.Start.In(winter).Format(time.DateOnly), a.notes[i].teamOf(&a.Rounds[i], call)})
			b := bills[key]
			if usd, priced := harness.CostOf(call); priced {
				b.usd = new(*cmp.Or(b.usd, new(0.0)) + usd)
			}
			bills[key] = bill{b.calls + 1, b.usd}
		}
	}
	eachRow(a.tb, rows, "key.[localDate,attribute]", bills, func(stats gjson.Result, b bill) {
		harness.Expect(a.tb, stats.Get("[count,cost.usd]"), []any{b.calls, b.usd})
	})
}

func getsAfterSearching(round *corpus.Round, _ note) bool {
	return slices.ContainsFunc(round.Tools, func(get corpus.ToolCall) bool {
		return get.Tool == "platform.core.get" && slices.ContainsFunc(round.Tools, func(search corpus.ToolCall) bool {
			return search.Tool == "platform.core.search" && search.Start.Add(search.Duration).Before(get.Start)
		})
	})
}

func (a answers) traces(got gjson.Result, matches func(*corpus.Round, note) bool) {
	var found []*corpus.Round
	for round, n := range a.rounds() {
		if matches(round, n) {
			found = append(found, round)
		}
	}
	slices.SortFunc(found, func(x, y *corpus.Round) int {
		return cmp.Or(cmp.Compare(y.Start.UnixMilli(), x.Start.UnixMilli()), cmp.Compare(x.TraceID, y.TraceID))
	})
	if len(found) == 0 {
		a.tb.Fatal("the corpus has no such trace")
	}
	var newest []string
	for _, round := range found[:min(len(found), 50)] {
		newest = append(newest, round.TraceID)
	}
	harness.Expect(a.tb, got.Get("[totalCount,nodes.#.traceId]"), []any{len(found), newest})
}

func (a answers) firstTokens(rows gjson.Result) {
	times := map[string][]float64{}
	for _, round := range a.Rounds {
		for _, call := range round.Calls {
			if a.holds(call.Start) {
				times[call.Model] = append(times[call.Model], firstToken(call.Duration))
			}
		}
	}
	eachRow(a.tb, rows, "key.model", times, func(stats gjson.Result, millis []float64) {
		slices.Sort(millis)
		got, want := stats.Get("timeToFirstTokenMs"), millis[(95*len(millis)+99)/100-1]
		if got.Get("count").Int() != int64(len(millis)) || math.Abs(got.Get("p95").Float()-want) > want/100 {
			a.tb.Errorf("got %s, want a p95 of %v over %d calls", got.Raw, want, len(millis))
		}
	})
}
