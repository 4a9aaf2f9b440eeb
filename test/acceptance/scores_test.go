package acceptance

import (
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

const (
	scoreFields = `scores { name value label explanation source author span { name } }`
	putScore    = `mutation($input: ScoreInput!) { putScore(input: $input) { author } }`
)

func TestElasticsearchRefusesAScoreWithTheEventToSend(t *testing.T) {
	t.Parallel()
	backend, space := harness.Elasticsearch(t), testenv.Space(t)
	r := oneCall("refused", time.Now().Add(-time.Hour), trace.Attributes{"gen_ai.conversation.id": "talk"})
	backend.Write(t, space, r.Batch)
	client := backend.Reader(t, space)
	client.Token = harness.Token(t, []string{space}, "traces:read", "content:read", "scores:write")

	for _, input := range []object{
		{"traceId": r.id, "name": "thumbs", "value": 1, "label": "up"},
		{"traceId": r.id, "spanId": r.Records[1].SpanID, "name": "tone", "value": 0.25, "explanation": "Curt.", "source": "MODEL"},
		{"conversationId": "talk", "name": "resolved", "label": "yes"},
	} {
		refusal := client.With(object{"input": input}).Post(t, putScore).Get("errors.0")
		harness.Expect(t, refusal.Get("extensions.code"), `"FORBIDDEN"`)
		_, text, _ := strings.Cut(refusal.Get("message").Str, "instead: ")
		event := gjson.Parse(text)
		attributes, _ := event.Get("attributes").Value().(object)
		backend.Write(t, space, store.Batch{Logs: []trace.Log{{
			TraceID: event.Get("traceId").Str, SpanID: event.Get("spanId").Str,
			Event: trace.Event{Name: event.Get("eventName").Str, Time: r.start, Attributes: attributes},
		}}})
	}
	got := client.With(object{"id": r.id}).Query(t, `query($id: ID!) { space { trace(traceId: $id) { `+scoreFields+` conversation { scores { name label } } } } }`)
	harness.Expect(t, got.Get("space.trace.[scores.#.[name,value,label,explanation,source,span.name],conversation.scores]"), `[
		[["thumbs", 1, "up", null, "HUMAN"], ["tone", 0.25, null, "Curt.", "MODEL", "chat small"]], [{"name": "resolved", "label": "yes"}]]`)

	refusal := client.Post(t, `mutation { deleteScore(conversationId: "talk", name: "resolved") }`)
	harness.Expect(t, refusal.Get("[data.deleteScore,errors.0.extensions.code]"), `[null, "FORBIDDEN"]`)
}

func TestAnExportCarriesScoresToAnotherFolder(t *testing.T) {
	t.Parallel()
	start := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	r := oneCall("exported", start, trace.Attributes{
		"gen_ai.conversation.id": "talk", "trace.annotations.0.annotation.name": "safe", "trace.annotations.0.annotation.score": 0.5,
		"trace.annotations.0.annotation.identifier": "filter", "trace.annotations.0.annotation.annotator_kind": "CODE",
	})
	r.Records[1].Attributes["gen_ai.response.id"] = "resp-exported"
	evaluation := func(after time.Duration, attributes trace.Attributes) trace.Event {
		return trace.Event{Name: "gen_ai.evaluation.result", Time: start.Add(after), Attributes: attributes}
	}
	late := store.Batch{Logs: []trace.Log{
		{Event: evaluation(3*day, trace.Attributes{
			"gen_ai.response.id": "resp-exported", "gen_ai.evaluation.name": "correct", "gen_ai.evaluation.score.value": 0.75, "gen_ai.evaluation.explanation": "Nearly.",
		})},
		{TraceID: r.id, Event: evaluation(4*day, trace.Attributes{
			"gen_ai.evaluation.name": "thumbs", "gen_ai.evaluation.score.label": "up", "spangraph.evaluation.author": "user-17", "spangraph.evaluation.source": "HUMAN",
		})},
		{Event: evaluation(5*day, trace.Attributes{"gen_ai.conversation.id": "talk", "gen_ai.evaluation.name": "resolved", "gen_ai.evaluation.score.value": int64(1)})},
	}}
	const (
		ask  = `{ space { conversation(conversationId: "talk") { export(format: OTLP_JSON) scores { name value time } traces { nodes { ` + scoreFields + ` } } } } }`
		want = `[[{"name": "resolved", "value": 1, "time": "2026-03-07T12:00:00Z"}], [
			{"name": "safe", "value": 0.5, "label": null, "explanation": null, "source": "CODE", "author": "filter", "span": null},
			{"name": "correct", "value": 0.75, "label": null, "explanation": "Nearly.", "source": null, "author": null, "span": {"name": "chat small"}},
			{"name": "thumbs", "value": null, "label": "up", "explanation": null, "source": "HUMAN", "author": "user-17", "span": null}]]`
	)
	harness.EachStore(t, nil, func(t *testing.T, backend *harness.Backend) {
		space, folder := testenv.Space(t), t.TempDir()
		backend.Write(t, space, r.Batch, late)
		first := backend.Reader(t, space).Query(t, ask).Get("space.conversation")
		harness.Expect(t, first.Get("[scores,traces.nodes.0.scores]"), want)

		file := harness.File(t, "talk.json", first.Get("export").Raw)
		harness.Run(t, "import", "--data-dir", folder, "--space", space, file, file)
		second := harness.Start(t, "serve", "--data-dir", folder).Reader(t, space).Query(t, ask).Get("space.conversation")
		harness.Expect(t, second.Get("[scores,traces.nodes.0.scores]"), want)
	})
}
