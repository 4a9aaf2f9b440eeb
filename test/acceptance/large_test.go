package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

func TestATraceOf5000SpansOpensPagesAndExports(t *testing.T) {
	t.Parallel()
	const calls = 4999
	space, r := testenv.Space(t), newRun("large", at("2026-05-11 09:00"))
	text := func(call int) string { return fmt.Sprintf("%sQuestion %d.", strings.Repeat("word ", 400), call) }
	root := r.add("", "CHAIN", "support", 0, 10*calls)
	for i := range calls {
		r.add(root, "LLM", "small", 10*i, 10*i+9, tokens(100, 10), trace.Attributes{"gen_ai.input.messages": jsonText([]any{message("user", textPart(text(i)))})})
	}
	const overview = `query($id: ID!, $span: ID!) { space { trace(traceId: $id) {
		spanCount modelCallCount usage { totalTokens } timeByKind { kind durationMs } span(spanId: $span) { content { inputMessages { text } } } } } }`
	variables := object{"id": r.id, "span": r.Records[calls].SpanID}
	expectOverview := func(t *testing.T, server *harness.Server) {
		t.Helper()
		harness.Expect(t, server.Reader(t, space).With(variables).Query(t, overview).
			Get(`space.trace.[spanCount,modelCallCount,usage.totalTokens,timeByKind.#(kind=="MODEL").durationMs,span.content.inputMessages.0.text]`),
			[]any{calls + 1, calls, 110 * calls, 9 * calls, text(calls - 1)})
	}

	harness.EachStore(t, nil, func(t *testing.T, backend *harness.Backend) {
		backend.Write(t, space, r.Batch)
		expectOverview(t, backend.Server)

		client := backend.Reader(t, space).With(variables)
		for page := range 5 {
			spans := client.Query(t, `query($id: ID!, $after: String) { space { trace(traceId: $id) {
				spans(after: $after) { nodes { spanId } pageInfo { hasNextPage endCursor } } } } }`).Get("space.trace.spans")
			var want []string
			for _, record := range r.Records[1000*page : 1000*(page+1)] {
				want = append(want, record.SpanID)
			}
			harness.Expect(t, spans.Get("[nodes.#.spanId,pageInfo.hasNextPage]"), []any{want, page < 4})
			client = client.With(object{"after": spans.Get("pageInfo.endCursor").Str})
		}
		harness.Expect(t, client.Query(t, `query($id: ID!) { space { spans(filter: {traceId: [$id], text: "QUESTION 4321."}) { nodes { spanId } } } }`).
			Get("space.spans.nodes.#.spanId"), []string{r.Records[4322].SpanID})

		exported := client.Query(t, `query($id: ID!) { space { trace(traceId: $id) { export(format: OTLP_JSON) } } }`).Get("space.trace.export")
		folder := t.TempDir()
		harness.Run(t, "import", "--data-dir", folder, "--space", space, harness.File(t, "large.json", exported.Raw))
		expectOverview(t, harness.Start(t, "serve", "--data-dir", folder))
	})
}
