package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/test/harness"
)

// views have paths that start with the name of an operation, and go on inside its space.
func (s *site) views() []errand {
	return []errand{
		{"overview", "overview?$week", "Overview.summary.total.count", s.traces},
		{"why", "why?$late&measure=TOKENS", "Why.explainChange.candidate", s.lateTokens},
		{"insights", "insights?$week", "Insights.insights.#", nil},
		{"traces", "traces?$week", "Traces.traces.totalCount", s.traces},
		{"traces, costliest", "traces?$week&sort=COST", "Traces.traces.totalCount", s.traces},
		{"traces, with a failed tool", "traces?$week&step=failed-tool&tool=$tool", "Traces.traces.nodes.#", nil},
		{"traces, by text", "traces?$week&q=$word", "Traces.traces.nodes.#", nil},
		{"traces, by a phrase that occurs nowhere", "traces?$week&q=a+long+phrase+that+nobody+in+this+space+has+ever+said", "Traces.traces.nodes.#", func(window) any { return 0 }},
		{"trace", "trace?id=$trace", "Trace.trace.spanCount", s.ownSpans},
		{"trace, at a text", "trace?id=$trace&find=$word", "Trace.trace.spanCount", s.ownSpans},
		{"diff", "diff?id=$trace&other=$other", "Diff.other.traceId", s.otherTrace},
		{"conversations $conversation", "conversations?$week", "Conversations.conversations.edges.#", nil},
		{"conversations, costliest $conversation", "conversations?$week&sort=COST", "Conversations.conversations.edges.#", nil},
		{"conversations, by text $conversation", "conversations?$week&q=$word", "Conversations.conversations.edges.#", nil},
		{"conversation", "conversation?id=$conversation", "Transcript.conversation.traces.nodes.#", nil},
		{"compare", "compare?$week&by=$attribute", "Compare.overall.0.candidate.count", nil},
		{"compare, by an attribute that is not held $attribute", "compare?$week&by=elastic.conversation.title", "AttributeValues.traceMetrics.rows.#", nil},
		{"agents", "agents?$week", "Table.list.edges.#", nil},
		{"agent", "agent?$week&id=$agent", "Agent.any.total.count", nil},
		{"models", "models?$week", "Table.list.rows.#", nil},
		{"model", "model?$week&id=$model", "Model.any.total.count", nil},
		{"tools $tool", "tools?$week", "Table.list.edges.#", nil},
		{"tool", "tool?$week&id=$tool", "Tool.any.total.count", nil},
		{"users", "users?$week", "Table.list.edges.#", nil},
		{"user", "user?$week&id=$user", "User.any.total.count", nil},
	}
}

type exchange struct {
	Request struct {
		Query     string
		Variables json.RawMessage
	}
	Reply json.RawMessage
	Sent  float64 // in milliseconds since 1970
	Ms    float64
}

type visit struct {
	Exchanges      []exchange
	Links, Notices []string
}

// visitViews gives the time for which each view waits for its requests. Chromium sends them first, and shares the processors as no baseline's
// client does. So they are sent again, one by one, to a restarted server, and then some more times with their times moved on.
func (s *site) visitViews() []figure {
	errands := s.possible(s.views(), url.QueryEscape)
	var addresses []string
	var windows []window
	for _, e := range errands {
		w := s.windows.next()
		_, late := s.halves(w)
		addresses, windows = append(addresses, strings.NewReplacer("$week", w.params(), "$late", late.params()).Replace(e.ask)), append(windows, w)
	}
	var figures []figure
	visits, sliding := s.browse(addresses), s.windows
	s.restart()
	s.windows = sliding
	for i, v := range visits {
		e, client := errands[i], s.client()
		for _, link := range v.Links {
			if !slices.ContainsFunc(s.views(), func(e errand) bool { return strings.HasPrefix(e.ask, link+"?") }) {
				s.tb.Errorf("the view %s is not timed; add it to views", link)
			}
		}
		if findsNothing := e.want != nil && e.want(windows[i]) == 0; len(v.Notices) > 0 && !findsNothing {
			s.tb.Errorf("%s shows %q", e.name, v.Notices)
		}
		inBrowser, _ := s.addUp(e, windows[i], v.Exchanges)
		var times []time.Duration
		var slowest []string
		for range 1 + s.runs {
			w := s.windows.next()
			for j := range v.Exchanges {
				v.Exchanges[j].repeat(s, client, w.to.Sub(windows[i].to))
			}
			took, name := s.addUp(e, w, v.Exchanges)
			times, slowest = append(times, took), append(slowest, name)
		}
		note := "; first in Chromium " + ms(inBrowser)
		if len(v.Exchanges) > 1 {
			note += fmt.Sprintf("; the slowest of %d: %s, then %s", len(v.Exchanges), slowest[0], slowest[s.runs])
		}
		figures = append(figures, figure{"explorer, " + e.name, note, times[0], middle(times[1:])})
	}
	return figures
}

// firstOverview is the slowest of all views. It is timed in Chromium, on a restarted server, from its first request to its last answer.
func (s *site) firstOverview() time.Duration {
	s.restart()
	w, e := s.windows.next(), s.views()[0]
	exchanges := s.browse([]string{strings.Replace(e.ask, "$week", w.params(), 1)})[0].Exchanges
	s.addUp(e, w, exchanges)
	began, ended := exchanges[0].Sent, 0.0
	for _, x := range exchanges {
		began, ended = min(began, x.Sent), max(ended, x.Sent+x.Ms)
	}
	return time.Duration((ended - began) * float64(time.Millisecond))
}

func (s *site) browse(addresses []string) (visits []visit) {
	var log strings.Builder
	cmd := exec.CommandContext(s.tb.Context(), "node", append([]string{"../browser/views.bench.js", s.backend.URL, s.client().Token}, addresses...)...)
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &visits)
	}
	if err != nil || len(visits) != len(addresses) {
		s.tb.Fatalf("node: %v (make test-tools installs what it needs)\n%s", err, log.String())
	}
	return visits
}

var (
	moment        = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
	operationName = regexp.MustCompile(`query (\w+)`)
)

func (x *exchange) repeat(s *site, client harness.Client, later time.Duration) {
	moved := moment.ReplaceAllStringFunc(string(x.Request.Variables), func(text string) string {
		at, _ := time.Parse(time.RFC3339, text) // the explorer or the server wrote it
		return at.Add(later).Format(time.RFC3339Nano)
	})
	client.Variables, _ = gjson.Parse(moved).Value().(harness.Variables)
	x.Sent = float64(time.Now().UnixMicro()) / 1000
	x.Ms = timed(func() { x.Reply = client.Send(s.tb, x.Request.Query) }).Seconds() * 1000
}

// addUp counts once the time in which several requests were under way. It also checks the answers.
func (s *site) addUp(e errand, w window, exchanges []exchange) (took time.Duration, slowest string) {
	var answers []string
	var most time.Duration
	var answered float64
	for _, x := range slices.SortedFunc(slices.Values(exchanges), func(a, b exchange) int { return cmp.Compare(a.Sent, b.Sent) }) {
		name, own := operationName.FindStringSubmatch(x.Request.Query)[1], time.Duration(x.Ms*float64(time.Millisecond))
		answers = append(answers, fmt.Sprintf("%q: %s", name, harness.Data(s.tb, gjson.ParseBytes(x.Reply)).Get("space").Raw))
		took += time.Duration(max(x.Sent+x.Ms-max(x.Sent, answered), 0) * float64(time.Millisecond))
		if answered = max(answered, x.Sent+x.Ms); own > most {
			most, slowest = own, name+" "+ms(own)
		}
	}
	s.expect(e, w, gjson.Parse("{"+strings.Join(answers, ",")+"}"))
	return took, slowest
}

func (w window) params() string {
	return "from=" + w.from.Format(time.RFC3339Nano) + "&to=" + w.to.Format(time.RFC3339Nano)
}
