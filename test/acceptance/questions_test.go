package acceptance

import (
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
	"spangraph/test/questions"
)

func TestQuestionsOfQualityOwnersAndStructure(t *testing.T) {
	t.Parallel()
	from := time.Date(2025, time.November, 30, 23, 0, 0, 0, time.UTC)
	to := from.Add(31 * day)
	harness.EachStore(t, append(harness.PriceFlags(t), "--open-attribute", "app.*"), func(t *testing.T, backend *harness.Backend) {
		space := testenv.Space(t)
		ledger := questions.Write(t, backend, corpus.Options{Space: space, Spans: 6000, Days: 33, End: to.Add(day), Seed: 4})
		client := backend.Reader(t, space).With(object{"range": object{"from": "2025-12-01", "to": "2026-01-01", "timeZone": "Europe/Berlin"}})
		client.Token = harness.Token(t, []string{space}, "traces:read")

		emitters := client.Query(t, `query($range: TimeRange) { space {
			spanMetrics(range: $range, filter: {timeToFirstTokenMs: {gt: 0}}, groupBy: {dimensions: [DIALECT]}) { rows { key { dialect } } } } }`)
		harness.Expect(t, emitters.Get("space.spanMetrics.rows.#"), 2)
		for _, client.Operation = range questions.Names {
			t.Run(client.Operation, func(t *testing.T) {
				ledger.Expect(t, client.Operation, client.Query(t, operation(t, "questions.graphql")), from, to)
			})
		}
	})
}
