package acceptance

import (
	"testing"
	"time"

	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

const deleteTraces = `mutation($space: ID!, $filter: TraceFilter!, $dry: Boolean! = false) { deleteTraces(space: $space, filter: $filter, dryRun: $dry) }`

func TestADeletedUserIsInNoView(t *testing.T) {
	t.Parallel()
	backend := harness.Embedded(t)
	client := backend.Reader(t, "sales", "other").With(object{"space": "sales", "range": allTime})
	client.Token = harness.Token(t, []string{"sales", "other"}, "traces:read", "content:read", "identity:read", "scores:write", "traces:delete")
	for i, user := range []string{"ann", "ann", "bo"} {
		r := oneCall(user+string(rune('0'+i)), time.Now().Add(-time.Duration(i)*400*day-time.Hour), trace.Attributes{
			"user.id": "id-" + user, "user.name": user, "gen_ai.conversation.id": "talk-" + user, "app." + user: true,
		})
		r.Records[1].Attributes["gen_ai.input.messages"] = jsonText([]any{message("user", textPart("Hello from "+user))})
		backend.Write(t, "sales", r.Batch)
		backend.Write(t, "other", r.Batch)
		for _, target := range []object{{"traceId": r.id}, {"conversationId": "talk-" + user}} {
			target["name"], target["value"] = "by-"+user, 1
			client.With(object{"input": target}).Query(t, `mutation($input: ScoreInput!) { putScore(space: "sales", input: $input) { name } }`)
		}
	}
	expect := func(want string) {
		t.Helper()
		got := client.Query(t, `query($space: ID, $range: TimeRange) { space(id: $space) { scoreNames attributeKeys(prefix: "app.")
			users(range: $range) { nodes { name } } conversations(range: $range) { nodes { conversationId } }
			traces(range: $range, filter: {text: "hello"}) { totalCount } spanMetrics(range: $range) { total { usage { inputTokens } } } } }`)
		harness.Expect(t, got.Get("space.[scoreNames,attributeKeys,users.nodes.#.name,conversations.nodes.#.conversationId,traces.totalCount,spanMetrics.total.usage.inputTokens]"), want)
	}
	const both = `[["by-ann", "by-bo"], ["app.ann", "app.bo"], ["ann", "bo"], ["talk-ann", "talk-bo"], 3, 2400]`
	expect(both)

	ann := client.With(object{"filter": object{"userId": []string{"id-ann"}}})
	for _, filter := range []object{
		{"userId": []string{"id-ann"}}, {"userId": []string{"id-ann"}, "text": ""}, {"not": object{"userId": []string{"id-bo"}}},
		{"or": []object{{"userId": []string{}}, {"conversationId": []string{"talk-ann"}}}},
	} {
		harness.Expect(t, client.With(object{"filter": filter, "dry": true}).Query(t, deleteTraces).Get("deleteTraces"), 2)
	}
	for _, filter := range []object{
		{}, {"userId": nil}, {"and": []object{}}, {"text": ""}, {"traceIdPrefix": ""}, {"hasSpan": object{"namePrefix": ""}},
		{"not": object{"userId": []string{}}}, {"or": []object{{"userId": nil}, {"conversationId": []string{"talk-ann"}}}},
	} {
		harness.Expect(t, client.With(object{"filter": filter}).Post(t, deleteTraces).Get("[data.deleteTraces,errors.0.extensions.code]"), `[null, "BAD_USER_INPUT"]`)
	}
	for _, scopes := range [][]string{{"traces:read", "identity:read"}, {"traces:read", "traces:delete"}} {
		lacking := ann
		lacking.Token = harness.Token(t, []string{"sales"}, scopes...)
		harness.Expect(t, lacking.Post(t, deleteTraces).Get("errors.0.extensions.code"), `"FORBIDDEN"`)
	}
	expect(both)

	harness.Expect(t, ann.Query(t, deleteTraces).Get("deleteTraces"), 2)
	expect(`[["by-bo"], ["app.bo"], ["bo"], ["talk-bo"], 1, 800]`)
	harness.Expect(t, ann.Query(t, deleteTraces).Get("deleteTraces"), 0)
	harness.Expect(t, client.With(object{"filter": object{"conversationId": []string{"talk-bo"}}}).Query(t, deleteTraces).Get("deleteTraces"), 1)
	expect(`[[], [], [], [], 0, 0]`)

	client = client.With(object{"space": "other"})
	expect(`[[], ["app.ann", "app.bo"], ["ann", "bo"], ["talk-ann", "talk-bo"], 3, 2400]`)
}

func TestElasticsearchRefusesToDelete(t *testing.T) {
	t.Parallel()
	space := testenv.Space(t)
	client := harness.Elasticsearch(t).Reader(t, space).With(object{"space": space, "filter": object{"conversationId": []string{"talk"}}})
	client.Token = harness.Token(t, []string{space}, "traces:read", "traces:delete")
	harness.Expect(t, client.Post(t, deleteTraces).Get("[data.deleteTraces,errors.0.extensions.code]"), `[null, "FORBIDDEN"]`)
}
