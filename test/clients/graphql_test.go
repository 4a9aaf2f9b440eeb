package clients

import (
	"strings"
	"testing"

	"spangraph/internal/store/storetest/fixture"
	"spangraph/test/harness"
)

func TestGraphQLOverHTTPAudit(t *testing.T) {
	t.Parallel()
	passed := map[string]int{}
	for _, audit := range script(t, harness.Embedded(t).Reader(t, "sales"), "audit.js").Array() {
		level, _, _ := strings.Cut(audit.Get("name").Str, " ")
		if audit.Get("status").Str == "ok" {
			passed[level]++
		} else if level != "MAY" {
			t.Errorf("%s: %s", audit.Get("name"), audit.Get("reason"))
		}
	}
	if t.Logf("passed: %v", passed); passed["MUST"] == 0 || passed["SHOULD"] == 0 {
		t.Error("the audit checked nothing")
	}
}

func TestServedSchemaKeepsTheContract(t *testing.T) {
	t.Parallel()
	client := harness.Embedded(t).Reader(t, "sales")
	if changes := script(t, client, "breaking.js", fixture.Path(t, "api-contract.graphql")); len(changes.Array()) > 0 {
		t.Errorf("breaking changes: %s", changes.Raw)
	}

	wider := harness.File(t, "wider.graphql", string(fixture.Read(t, "api-contract.graphql"))+"extend type Trace { mood: String }")
	harness.Expect(t, script(t, client, "breaking.js", wider).Get("#.type"), `["FIELD_REMOVED"]`)
}
