// Package panels reads the 26 panels of the overview dashboard from a GraphQL reply, from plain ES|QL
// and from a ledger, so that they can be compared.
package panels

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Dashboard has its panels by number, from 1.
type Dashboard [27]panel

// A panel gives each point's value. Durations are in seconds, and points without data are left out.
type panel map[point]float64

// point has a label, and an hour if its panel runs over time.
type point struct {
	label string
	hour  int64
}

// Percentiles are the numbers of the panels that may be off by 1%.
var Percentiles = []int{9, 15}

func pointAt(label string, hour time.Time) point {
	return point{label, hour.Truncate(time.Hour).Unix()}
}

func single(value float64) panel { return panel{pointAt("", time.Time{}): value} }

// Single gives the value of a panel that shows one number.
func (d *Dashboard) Single(number int) float64 { return d[number][pointAt("", time.Time{})] }

// Expect checks the data of a reply to dashboard.graphql.
func Expect(t testing.TB, reply gjson.Result, want Dashboard) {
	t.Helper()
	got := ofReply(reply.Get("space"))
	for number := 1; number < len(want); number++ {
		tolerance := 1e-9
		if slices.Contains(Percentiles, number) {
			tolerance = 0.01
		}
		if len(want[number]) == 0 || len(got[number]) != len(want[number]) {
			t.Errorf("panel %d has %d points, want %d", number, len(got[number]), len(want[number]))
		}
		for key, value := range want[number] {
			if math.Abs(got[number][key]-value) > tolerance*value {
				t.Errorf("panel %d at %v: got %v, want %v", number, key, got[number][key], value)
				break
			}
		}
	}
}

func ofReply(space gjson.Result) (d Dashboard) {
	total := func(aggregate, figure string) float64 { return space.Get(aggregate + ".total." + figure).Float() }
	rows := func(aggregate, label, figure string, unit float64) panel {
		points := panel{}
		for _, row := range space.Get(aggregate + ".rows").Array() {
			if value := row.Get("stats." + figure).Float(); value != 0 {
				points[pointAt(row.Get("key."+label).Str, row.Get("key.time").Time())] = value / unit
			}
		}
		return points
	}
	d[1], d[2], d[3] = single(total("tokens", "usage.inputTokens")), single(total("tokens", "usage.outputTokens")), single(total("tokens", "count"))
	d[4] = rows("tokens", "requestModel", "usage.totalTokens", 1)
	d[5], d[6] = rows("requestsByModel", "requestModel", "count", 1), rows("requestsByProvider", "provider", "count", 1)
	for first, aggregate := range map[int]string{7: "rounds", 13: "agentRuns"} {
		d[first] = single(total(aggregate, "count"))
		for i, figure := range []string{"mean", "p95", "max"} {
			d[first+1+i] = single(total(aggregate, "durationMs."+figure) / 1000)
		}
		d[first+4], d[first+5] = rows(aggregate+"OverTime", "agent.key", "count", 1), rows(aggregate+"OverTime", "agent.key", "durationMs.mean", 1000)
	}
	d[19], d[20], d[21] = single(total("toolCalls", "count")), single(total("toolCalls", "errorCount")), single(1-total("toolCalls", "errorRate"))
	d[22] = single(total("toolCalls", "durationMs.mean") / 1000)
	d[23], d[24] = rows("toolCallsOverTime", "name", "count", 1), rows("toolStatusOverTime", "status", "count", 1)
	d[25] = rows("topTools", "name", "count", 1)
	d[26] = d[25]
	return d
}
