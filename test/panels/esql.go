package panels

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/store/storetest/fixture"
)

// Statements gives the body of an ES|QL request for each panel, from dashboard.esql.
func Statements(t testing.TB, space string, from, to time.Time) (bodies []map[string]any) {
	t.Helper()
	for line := range strings.Lines(string(fixture.Read(t, "operations/dashboard.esql"))) {
		if !strings.HasPrefix(line, "//") {
			bodies = append(bodies, map[string]any{
				"query":  "FROM traces-agent_builder.otel-" + space + " | WHERE @timestamp >= ?from AND @timestamp < ?to | " + line,
				"params": []map[string]any{{"from": from}, {"to": to}},
			})
		}
	}
	return bodies
}

// OfESQL reads the replies to Statements. A row holds the value, then the label and the bucket if it has them.
func OfESQL(replies []gjson.Result) (d Dashboard) {
	for i, reply := range replies {
		number := i + 1
		d[number] = panel{}
		for _, row := range reply.Get("values").Array() {
			value, label, hour := row.Get("0").Float(), "", time.Time{}
			for i, cell := range row.Array()[1:] {
				switch column := reply.Get("columns." + strconv.Itoa(i+1)); {
				case column.Get("type").Str == "date":
					hour = cell.Time()
				case column.Get("name").Str == "status.code":
					label = strings.ToUpper(cell.Str)
				case cell.Type == gjson.Number: // the failures, beside all calls
					value = 1 - cell.Float()/value
				default:
					label = cell.Str
				}
			}
			d[number][pointAt(label, hour)] = value
		}
	}
	return d
}
