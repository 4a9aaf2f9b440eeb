package leak

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"spangraph/auth"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

// This file has the ways out other than queries: mutations, exports and metrics.

func (w *world) mutate(c caller) []string {
	if fields := w.schema.types["Mutation"].Fields; len(fields) != 4 || len(w.schema.types["Subscription"].Fields) != 1 {
		w.Fatal("add the new mutation or subscription to the walk")
	}
	refused := w.ask(w.client(c, w.space), fmt.Sprintf(`mutation{clearSpace(id:%q)}`, w.space),
		fmt.Sprintf(`mutation{deleteTraces(space:%q,filter:{hasError:true},dryRun:true)}`, w.space))
	put := func(id string) string {
		return fmt.Sprintf(`mutation{putScore(input:{traceId:%[1]q,name:"passing",value:1}){author explanation} deleteScore(traceId:%[1]q,name:"passing")}`, id)
	}
	if !slices.Contains(c.scopes, auth.ScoresWrite) {
		refused = append(refused, w.ask(w.client(c, w.space), put(traceID(1)))...)
	}
	c.scopes = append(slices.Clone(c.scopes), auth.ScoresWrite, auth.TracesDelete)
	if c.user != "" { // another's trace, a shared one and one that does not exist look alike
		others := w.ask(w.client(c, w.space), put(traceID(3)), put(traceID(5)), put(traceID(77)))
		if others[0] != strings.ReplaceAll(others[2], traceID(77), traceID(3)) {
			w.Errorf("%s token: scoring tells which traces exist: %s", c.name, others)
		}
		refused = append(refused, others...)
	}
	if c.user != "" || !slices.Contains(c.sees, content) { // a count would answer the filter
		refused = append(refused, w.ask(w.client(c, w.space), fmt.Sprintf(`mutation{deleteTraces(space:%q,filter:{text:"zq"},dryRun:true)}`, w.space))...)
	}
	for _, reply := range refused {
		if !strings.Contains(reply, "FORBIDDEN") {
			w.Errorf("%s token got %s", c.name, reply)
		}
	}
	return refused
}

// export asks for every table, with and without secret columns and filters, and for another space's.
func (w *world) export(c caller) (bodies []string) {
	for _, parameters := range []string{
		"of=spans&attribute=" + openKey, "of=traces", "of=scores", "space=" + w.space + "-eu",
		"attribute=exception.message", "of=traces&attribute=resource:user.email", "attribute=inherited:note", `filter={"text":"zq"}`,
	} {
		status, body := w.client(c, w.space).Export(w, "from=2026-03-02&to=2026-03-03&"+strings.ReplaceAll(parameters, `"`, "%22"))
		if status != http.StatusForbidden && (status != http.StatusOK || strings.HasPrefix(parameters, "filter") && !slices.Contains(c.sees, content)) {
			w.Errorf("%s token, %s: %d %.200s", c.name, parameters, status, body)
		}
		bodies = append(bodies, strings.Join(slices.Sorted(strings.Lines(body)), ""))
	}
	return bodies
}

// checkMetrics follows listen, whose traces are of the last hour.
func (w *world) checkMetrics() {
	metrics := harness.Scrape(w, w.metricsURL)
	if w.expect("the metrics", metrics, otherUser); strings.Contains(metrics, trace.Hash(me)) {
		w.Error("the metrics name a user")
	}
}
