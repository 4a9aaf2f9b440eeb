package bench

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"spangraph/internal/corpus"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/test/harness"
	"spangraph/test/panels"
)

// dashboard asks for the 26 panels of a space, and knows their right figures.
type dashboard struct {
	tb       testing.TB
	space    string
	ledger   []corpus.Round
	document string
}

func newDashboard(tb testing.TB, space string, ledger []corpus.Round) *dashboard {
	return &dashboard{tb, space, ledger, string(fixture.Read(tb, "operations/dashboard.graphql"))}
}

func (d *dashboard) ask(client harness.Client, w window) (check func()) {
	reply := client.With(w.variables()).With(harness.Variables{"space": d.space}).Send(d.tb, d.document)
	return func() {
		panels.Expect(d.tb, harness.Data(d.tb, gjson.ParseBytes(reply)), panels.OfLedger(d.ledger, w.from, w.to))
	}
}

// askDirectly runs the plain ES|QL, four panels at a time. Its figures are wrong on messy data.
func (d *dashboard) askDirectly(w window) (check func()) {
	statements := panels.Statements(d.tb, d.space, w.from, w.to)
	replies := make([]gjson.Result, len(statements))
	var group errgroup.Group
	group.SetLimit(4)
	for i, statement := range statements {
		group.Go(func() error {
			replies[i] = harness.AskElasticsearch(d.tb, http.MethodPost, "/_query", statement)
			return nil
		})
	}
	_ = group.Wait()
	return func() {
		if got := panels.OfESQL(replies); got.Single(1) == 0 {
			d.tb.Error("plain ES|QL found no tokens")
		}
	}
}
