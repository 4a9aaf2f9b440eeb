package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
	"spangraph/test/questions"
)

// BenchmarkInterfaces times each tool of the MCP server, and the queries of each view of the explorer.
func BenchmarkInterfaces(b *testing.B) {
	for _, name := range []string{"embedded", "Elasticsearch"} {
		b.Run(name, func(b *testing.B) {
			b.Run("small", func(b *testing.B) { newSite(b, name, 5).withCorpus(10_000).measure() })
			b.Run("large", func(b *testing.B) { newSite(b, name, 5).withCorpus(1_000_000).measure() })
			b.Run("long", func(b *testing.B) { newSite(b, name, 5).withLongRuns(120).measure() })
		})
	}
}

func TestInterfaces(t *testing.T) {
	t.Run("small", func(t *testing.T) { newSite(t, "embedded", 1).withCorpus(3000).measure() })
	t.Run("long", func(t *testing.T) { newSite(t, "embedded", 1).withLongRuns(4).measure() })
}

// site is a filled space, and what is known of it.
type site struct {
	tb                           testing.TB
	store, label, space, folder  string
	runs                         int
	backend                      *harness.Backend
	metrics                      string
	windows                      *slider
	rounds                       []corpus.Round
	own, other                   corpus.Round  // two traces to open
	half                         time.Duration // of the time that has traces
	word, model, tool, attribute string        // each is empty if the data has none
	baselineName                 string
	baseline                     func() (check func())
}

// errand is a tool with its arguments, or an address. An answer must have what want gives at path, or else anything but 0.
type errand struct {
	name, ask, path string
	want            func(window) any
}

func newSite(tb testing.TB, storeName string, runs int) *site {
	s := &site{tb: tb, store: storeName, runs: runs, space: testenv.Space(tb), folder: tb.TempDir()}
	s.restart()
	return s
}

// restart empties the caches, so that one interface does not answer for the other. Elasticsearch's own
// stay warm, and the data folder keeps what it has derived.
func (s *site) restart() {
	if s.backend != nil {
		s.backend.Stop()
	}
	s.metrics, s.windows = testenv.FreeAddress(s.tb), &slider{corpusEnd}
	flags := append(harness.PriceFlags(s.tb), "--open-attribute", "app.*", "--metrics-listen", s.metrics)
	if s.store == "embedded" {
		s.backend = harness.Embedded(s.tb, append(flags, "--data-dir", s.folder)...)
	} else {
		s.backend = harness.Elasticsearch(s.tb, append(flags, "--redis", testenv.StartRedis(s.tb).URL)...)
	}
	if s.rounds != nil {
		waitUntilComplete(s.tb, s.client(), s.metrics)
	}
}

func (s *site) withCorpus(spans int) *site {
	s.rounds = questions.Write(s.tb, s.backend, corpusOf(s.space, spans)).Rounds
	s.label, s.half, s.word, s.attribute = fmt.Sprint(spans, " spans"), week/2, "refund", "gen_ai.prompt.version"
	full := slices.DeleteFunc(slices.Clone(s.rounds), func(r corpus.Round) bool {
		return len(r.Tools) == 0 || r.User == "" || r.Conversation == "" || r.Start.Before(corpusEnd.Add(-s.half))
	})
	s.own, s.other, s.model, s.tool = full[0], full[1], "gpt-4.1", full[0].Tools[0].Tool
	board := newDashboard(s.tb, s.space, s.rounds)
	s.baselineName, s.baseline = "the dashboard", func() func() { return board.ask(s.client(), s.windows.next()) }
	if s.store != "embedded" {
		s.baselineName, s.baseline = "the plain ES|QL dashboard", func() func() { return board.askDirectly(s.windows.next()) }
	}
	return s
}

func (s *site) withLongRuns(runs int) *site {
	h := corpus.LongRuns(runs, corpusEnd)
	s.backend.WriteAll(s.tb, s.space, h.Records(), 5)
	call := corpus.Call{Input: corpus.HistoryInputTokens, Output: corpus.HistoryOutputTokens}
	for run := range runs {
		start := h.End.Add(time.Duration(run-runs)*time.Minute - time.Duration(h.Calls)*time.Second)
		s.rounds = append(s.rounds, corpus.Round{
			Timing: corpus.Timing{Start: start}, TraceID: h.TraceID(run), Spans: h.Calls + 1, Calls: slices.Repeat([]corpus.Call{call}, h.Calls),
		})
	}
	s.label, s.half, s.word, s.model = "long runs", time.Duration(runs/2+2)*time.Minute, h.Answer(0, 7), "large"
	s.own, s.other = s.rounds[0], s.rounds[1]
	keys := s.client().Query(s.tb, `{ space { trace(traceId: "`+s.own.TraceID+`") { agent { key } user { key } } } }`).Get("space.trace")
	s.own.Agent, s.own.User = keys.Get("agent.key").Str, keys.Get("user.key").Str
	s.baselineName, s.baseline = "a page of figures", func() func() {
		w := s.windows.next()
		reply := s.client().With(w.variables()).Send(s.tb, pageOfFigures)
		return func() {
			harness.Expect(s.tb, harness.Data(s.tb, gjson.ParseBytes(reply)).Get("space.traces.totalCount"), s.traces(w))
		}
	}
	return s
}

const pageOfFigures = "query($range: TimeRange) { space { traces(range: $range, first: 50) { totalCount nodes { traceId usage { totalTokens } } } } }"

func (s *site) client() harness.Client { return s.backend.Reader(s.tb, s.space) }

func (s *site) measure() {
	label := s.store + ", " + s.label + ": "
	for _, measure := range []func() []figure{s.callTools, s.visitViews} {
		s.restart()
		figures := measure()
		// It comes last, since it would fill the caches for the first times.
		first, baseline := once(s.baseline), median(2*s.runs, s.baseline)
		for _, f := range append(figures, figure{work: s.baselineName, first: first, later: baseline}) {
			report(s.tb, label+f.work, "%10s first, then %9s: %5.1f times %s%s", ms(f.first), ms(f.later), f.later.Seconds()/baseline.Seconds(), s.baselineName, f.note)
		}
	}
	ours, baseline := medians(s.runs, s.firstOverview, func() time.Duration { return median(s.runs, s.baseline) })
	compare(s.tb, label+"the first overview in Chromium, against "+s.baselineName, ours, baseline)
}

type figure struct {
	work, note   string
	first, later time.Duration
}

// possible fills in the ids, and leaves out the errands that need what the data lacks.
// A need that is not part of what is asked stands at the end of the name.
func (s *site) possible(errands []errand, escape func(string) string) []errand {
	for name, value := range map[string]string{
		"$trace": s.own.TraceID, "$other": s.other.TraceID, "$conversation": s.own.Conversation, "$user": s.own.User, "$agent": s.own.Agent,
		"$word": s.word, "$model": s.model, "$tool": s.tool, "$attribute": s.attribute,
	} {
		errands = slices.DeleteFunc(errands, func(e errand) bool { return value == "" && strings.Contains(e.name+e.ask, name) })
		for i := range errands {
			errands[i].name, errands[i].ask = strings.TrimSuffix(errands[i].name, " "+name), strings.ReplaceAll(errands[i].ask, name, escape(value))
		}
	}
	return errands
}

func (s *site) expect(e errand, w window, answer gjson.Result) {
	got := answer.Get(e.path)
	if e.want == nil && slices.Contains([]string{"", "0", "[]"}, got.String()) || !got.Exists() {
		s.tb.Errorf("%s has nothing at %s: %.1000s", e.name, e.path, answer.Raw)
	} else if e.want != nil && got.String() != fmt.Sprint(e.want(w)) {
		s.tb.Errorf("%s has %s at %s, want %v", e.name, got.Raw, e.path, e.want(w))
	}
}

func (s *site) halves(w window) (early, late window) {
	return window{w.to.Add(-2 * s.half), w.to.Add(-s.half)}, window{w.to.Add(-s.half), w.to}
}

func (s *site) sum(w window, of func(*corpus.Round) int) (total int) {
	for i := range s.rounds {
		if w.holds(s.rounds[i].Start) {
			total += of(&s.rounds[i])
		}
	}
	return total
}

func (s *site) traces(w window) any { return s.sum(w, func(*corpus.Round) int { return 1 }) }

func (s *site) lateTraces(w window) any {
	_, late := s.halves(w)
	return s.traces(late)
}

func (s *site) lateTokens(w window) any {
	_, late := s.halves(w)
	return s.sum(late, func(r *corpus.Round) (tokens int) {
		for _, call := range r.Calls {
			tokens += int(call.Input + call.Output)
		}
		return tokens
	})
}

func (s *site) ownSpans(window) any { return s.own.Spans }

func (s *site) otherTrace(window) any { return s.other.TraceID }
