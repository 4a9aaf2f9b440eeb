package bench

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// toolCalls are each named by their tool, and then by what sets them apart or what they need.
func (s *site) toolCalls() []errand {
	const versions = `"baseline": {"attributes": [{"key": "$attribute", "equals": "v1"}]}, "candidate": {"attributes": [{"key": "$attribute", "equals": "v2"}]}`
	return []errand{
		{"describe_space", `{}`, "space.newestTrace", nil},
		{"find_traces", `{"range": $week}`, "totalCount", s.traces},
		{"find_traces costliest", `{"range": $week, "orderBy": {"by": "COST"}}`, "totalCount", s.traces},
		{"find_traces failed $tool", `{"range": $week, "filter": {"hasError": true}}`, "traces.#", nil},
		{"find_traces by text", `{"range": $week, "filter": {"text": "$word"}}`, "traces.#", nil},
		{"explain_trace", `{"traceId": "$trace"}`, "spans.totalCount", s.ownSpans},
		{"diff_traces", `{"traceId": "$trace", "otherTraceId": "$other"}`, "other.traceId", s.otherTrace},
		{"metrics by model", `{"of": "spans", "range": $week, "filter": {"kind": ["MODEL"]}, "groupBy": {"dimensions": ["MODEL"]}, "orderBy": {"by": "COST"}}`, "rows.#", nil},
		{"metrics by day", `{"of": "traces", "range": $week, "groupBy": {"interval": "DAY"}}`, "total.count", s.traces},
		{"metrics by user", `{"of": "traces", "range": $week, "groupBy": {"dimensions": ["USER"]}}`, "total.count", s.traces},
		{"metrics by conversation", `{"of": "traces", "range": $week, "groupBy": {"dimensions": ["CONVERSATION"]}}`, "total.count", s.traces},
		{"metrics of scores", `{"of": "traces", "range": $week, "groupBy": {"attributes": [{"key": "$attribute"}]}, "scores": ["correctness"]}`, "total.scores.correctness.count", s.traces},
		{"metrics of time by kind", `{"of": "traces", "range": $week, "figures": ["timeByKind"]}`, "total.timeByKind.#", nil},
		{"compare periods", `{"range": $late, "baselineRange": $early}`, "overall.candidate.count", s.lateTraces},
		{"compare versions by agent", `{"range": $week, ` + versions + `, "groupBy": {"dimensions": ["AGENT"]}, "scores": ["correctness"]}`, "groups.#", nil},
		{"explain_change", `{"measure": "TOKENS", "range": $late, "baselineRange": $early}`, "candidate", s.lateTokens},
		{"insights", `{"range": $week}`, "traces.totalCount", s.traces},
		{"graphql", `{"query": ` + strconv.Quote(pageOfFigures) + `, "variables": {"range": $week}}`, "space.traces.totalCount", s.traces},
	}
}

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

func (s *site) callTools() []figure {
	transport := &sdk.StreamableClientTransport{Endpoint: s.backend.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(s.client().Token)}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "bench", Version: "1"}, nil).Connect(s.tb.Context(), transport, nil)
	if err != nil {
		s.tb.Fatal(err)
	}
	defer session.Close()
	errands := s.possible(s.toolCalls(), func(text string) string { return text })
	for tool, err := range session.Tools(s.tb.Context(), nil) {
		if err != nil {
			s.tb.Fatal(err)
		}
		if !slices.ContainsFunc(errands, func(e errand) bool { return strings.Fields(e.name)[0] == tool.Name }) {
			s.tb.Errorf("the tool %s is not timed; add it to toolCalls", tool.Name)
		}
	}
	call := func(e errand) func() func() {
		return func() func() {
			w := s.windows.next()
			early, late := s.halves(w)
			arguments := strings.NewReplacer("$week", w.json(), "$early", early.json(), "$late", late.json()).Replace(e.ask)
			result, err := session.CallTool(s.tb.Context(), &sdk.CallToolParams{Name: strings.Fields(e.name)[0], Arguments: json.RawMessage(arguments)})
			if err != nil {
				s.tb.Fatal(err)
			}
			return func() {
				text := result.Content[0].(*sdk.TextContent).Text
				if result.IsError {
					s.tb.Fatalf("%s: %.1000s", e.name, text)
				}
				s.expect(e, w, gjson.Get(text, "data"))
			}
		}
	}
	figures := make([]figure, len(errands))
	for i, e := range errands {
		figures[i] = figure{work: "MCP, " + e.name, first: once(call(e))}
	}
	for i, e := range errands {
		figures[i].later = median(s.runs, call(e))
	}
	return figures
}

func (w window) json() string {
	text, _ := json.Marshal(w.variables()["range"]) // it has times alone
	return string(text)
}
