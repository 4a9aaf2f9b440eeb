package acceptance

import (
	"testing"

	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

// The neighbours' names are those that a wildcard for the space would also match.
func TestATokenGetsNothingOfNeighbouringSpaces(t *testing.T) {
	t.Parallel()
	sales := testenv.Space(t) + "_sales"
	spaces := []string{sales, sales + "-eu", "a-" + sales}
	harness.EachStore(t, nil, func(t *testing.T, backend *harness.Backend) {
		ids := map[string]string{}
		for _, space := range spaces {
			r := oneCall(space, at("2026-05-11 09:00"), trace.Attributes{"gen_ai.conversation.id": "c", "user.id": "user-1", "only." + space: true})
			r.add(r.Records[0].SpanID, "TOOL", "orders.get", 900, 950)
			backend.Write(t, space, r.Batch)
			ids[space] = r.id
		}

		client := backend.Reader(t, sales).With(object{"range": allTime, "other": ids[spaces[1]]})
		harness.Expect(t, client.Query(t, `query($range: TimeRange, $other: ID!) {
			spaces { id }
			spanMetrics(range: $range) { total { usage { totalTokens } } }
			space { trace(traceId: $other) { id } traces(range: $range) { nodes { traceId } } conversation(conversationId: "c") { traceCount } attributeKeys(prefix: "only.") }
		}`).Get("[spaces.#.id,spanMetrics.total.usage.totalTokens,space.trace,space.traces.nodes.#.traceId,space.conversation.traceCount,space.attributeKeys]"),
			[]any{[]string{sales}, 900, nil, []string{ids[sales]}, 1, []string{"only." + sales}})

		harness.Expect(t, backend.Reader(t, spaces...).With(object{"range": allTime}).
			Query(t, `query($range: TimeRange) { traceMetrics(range: $range, groupBy: {dimensions: [SPACE]}) { total { count userCount } rows { key { space } } } }`).
			Get("traceMetrics.[total.count,total.userCount,rows.#.key.space]"), []any{3, 1, []string{spaces[2], spaces[0], spaces[1]}})

		for _, neighbour := range spaces[1:] {
			refused := client.With(object{"id": neighbour}).Post(t, `query($id: ID!) { space(id: $id) { id } spanMetrics(spaces: [$id]) { total { count } } }`)
			harness.Expect(t, refused.Get("[data,errors.#.extensions.code]"), `[{"space": null, "spanMetrics": null}, ["FORBIDDEN", "FORBIDDEN"]]`)

			owner := backend.Reader(t, neighbour)
			nodes := owner.With(object{"id": ids[neighbour]}).Query(t, `query($id: ID!) { space {
				trace(traceId: $id) { id root { id } conversation { id } agent { id } user { id } } tool(name: "orders.get") { id } } }`).Get("space")
			for kind, path := range map[string]string{
				"Trace": "trace.id", "Span": "trace.root.id", "Conversation": "trace.conversation.id", "Agent": "trace.agent.id", "User": "trace.user.id", "Tool": "tool.id",
			} {
				const query = `query($id: ID!) { node(id: $id) { __typename id } }`
				id := object{"id": nodes.Get(path).Str}
				harness.Expect(t, owner.With(id).Query(t, query).Get("node"), object{"__typename": kind, "id": id["id"]})
				harness.Expect(t, client.With(id).Post(t, query).Get("data"), `{"node": null}`)
			}
		}
	})
}
