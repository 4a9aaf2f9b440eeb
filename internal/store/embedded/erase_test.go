package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spangraph/internal/pricing"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/content/contenttest"
)

// storedText is all that a closed store's files hold: as it is, and with every zstd frame in them unpacked.
func storedText(t *testing.T, dir string) string {
	t.Helper()
	var all []byte
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		all = append(all, data...)
		for at := range data {
			if bytes.HasPrefix(data[at:], []byte{0x28, 0xb5, 0x2f, 0xfd}) {
				unpacked, _ := chunk.Unpack(data[at:]) // what follows the frame is an error
				all = append(all, unpacked...)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(all)
}

func compact(t *testing.T, s *Store, config Config) string {
	t.Helper()
	config.Dir = s.config.Dir
	if err := errors.Join(s.Close(), Compact(t.Context(), config)); err != nil {
		t.Fatal(err)
	}
	return storedText(t, config.Dir)
}

func TestADeletedUserIsInNoFile(t *testing.T) {
	s, shared := open(t, Config{}), letters(rand.New(rand.NewPCG(1, 0)), 600)
	for number, user := range []string{"qzjvx", "wkpfy", "wkpfy"} {
		batch := calls("a", number+1, 1, 2)
		batch.Records[0].Attributes = trace.Attributes{"user.id": "id-" + user, "gen_ai.conversation.id": "talk-" + user}
		batch.Records[1].Attributes[inputKey], batch.Records[1].Resource = messages(shared, "secret-"+user), trace.Attributes{"host.name": "host-" + user}
		batch.Logs = []trace.Log{{TraceID: traceID(number + 1), SpanID: spanID(2), Event: trace.Event{Name: "note", Time: noon, Body: "log-" + user}}}
		put(t, s, batch)
		for _, target := range []trace.Target{{TraceID: traceID(number + 1)}, {Conversation: "talk-" + user}} {
			if _, err := s.PutScore(t.Context(), "a", &trace.Score{Target: target, Name: "thumbs", Label: "up", Explanation: "why-" + user}); err != nil {
				t.Fatal(err)
			}
		}
	}
	if found := spansSaying(t, s, "a", shared); found != 3 {
		t.Fatalf("%d spans have the shared message", found)
	}
	if count, err := s.DeleteTraces(t.Context(), "a", query.AllTime, query.Is(query.User, trace.Hash("id-qzjvx"))); count != 1 || err != nil {
		t.Fatalf("deleted %d: %v", count, err)
	}
	scores, err := s.ConversationScores(t.Context(), "a", nil)
	if got := totals(t, s, "a"); got.Count != 4 || load(t, s, 1) != nil || len(scores) != 1 || err != nil {
		t.Errorf("%+v and %+v are left: %v", got, scores, err)
	}
	if text := compact(t, s, Config{}); strings.Contains(text, "qzjvx") || strings.Contains(text, trace.Hash("id-qzjvx")) || !strings.Contains(text, "secret-wkpfy") {
		t.Error("the files have the deleted user, or lack the other")
	}
	if s = reopen(t, s, Config{}); spansSaying(t, s, "a", shared) != 2 || load(t, s, 2).Spans[1].Record.Attributes[inputKey] != messages(shared, "secret-wkpfy") {
		t.Error("the other user's messages have changed")
	}
}

// figuresOf is every field, number and score of some traces.
func figuresOf(t *testing.T, s *Store, sent *contenttest.Sent) (figures []string, gaps map[trace.ContentGap]bool) {
	t.Helper()
	var refs []trace.Ref
	for _, record := range sent.Records {
		refs = query.With(refs, trace.Ref{Space: "a", TraceID: record.TraceID})
	}
	traces, err := s.Traces(t.Context(), refs, store.Figures)
	if err != nil {
		t.Fatal(err)
	}
	gaps = map[trace.ContentGap]bool{}
	for _, ref := range refs {
		for _, subject := range []query.Subject{query.Traces, query.Spans} {
			for _, row := range subject.Rows(traces[ref]) {
				usage, cost := row.Figures()
				line := fmt.Sprint(usage, cost, len(row.Trace.Scores))
				for _, field := range subject.Fields() {
					line += fmt.Sprintf(" %s=%s", field, field.Reader()(row))
				}
				for _, number := range subject.Numbers() {
					if value, known := number.Reader()(row); known && number.Detail() != query.ToolArguments {
						line += fmt.Sprintf(" %s=%v", number, value)
					}
				}
				if figures = append(figures, line); row.Span != nil {
					gaps[content.Gap(row.Span)] = true
				}
			}
		}
	}
	return figures, gaps
}

func TestFiguresOutliveContent(t *testing.T) {
	prices, err := pricing.Load("")
	if err != nil {
		t.Fatal(err)
	}
	priced, never, briefly := trace.Rules{Pricer: prices}, new(time.Duration(0)), new(time.Nanosecond)
	for _, name := range contenttest.Names(t) {
		sent := contenttest.Load(t, name)
		batch := store.Batch{Space: "a", Records: sent.Records, Logs: sent.Logs}
		whole := open(t, Config{Rules: priced})
		put(t, whole, batch)
		want, _ := figuresOf(t, whole, sent)
		hadContent := spansSaying(t, whole, "a", "e") > 0

		unstored := open(t, Config{ContentRetention: never})
		put(t, unstored, batch)
		if err := unstored.Close(); err != nil {
			t.Fatal(err)
		}
		texts := map[*Store]string{unstored: storedText(t, unstored.config.Dir), whole: compact(t, whole, Config{ContentRetention: never})}
		for s, gap := range map[*Store]trace.ContentGap{unstored: trace.ContentNotStored, whole: trace.ContentExpired} {
			for _, turn := range contenttest.Turns(t, name) {
				for _, said := range []string{turn.Input, turn.Output} {
					if len(said) > 10 && strings.Contains(texts[s], said[:min(len(said), 25)]) {
						t.Errorf("%s, %s: the files have %q", name, gap, said)
					}
				}
			}
			s = reopen(t, s, Config{Rules: priced, ContentRetention: briefly})
			got, gaps := figuresOf(t, s, sent)
			for i := range want {
				if got[i] != want[i] {
					t.Errorf("%s, %s:\ngot  %s\nwant %s", name, gap, got[i], want[i])
					break
				}
			}
			if hadContent && !gaps[gap] || spansSaying(t, s, "a", "e") > 0 {
				t.Errorf("%s: the gaps are %v, want %s, or search still finds content", name, gaps, gap)
			}
			_ = s.Close()
		}
	}
}

func TestOnlyOldContentExpires(t *testing.T) {
	s := open(t, Config{})
	for number, age := range []time.Duration{time.Hour, 50 * time.Hour} {
		record := call(number+1, 2)
		record.Start, record.End = time.Now().Add(-age), time.Now().Add(-age)
		record.Status, record.StatusMessage, record.Attributes[inputKey] = trace.StatusError, "GraphInterrupt(may I pay?)", messages("hello")
		record.Attributes["team"], record.Attributes["note"], record.Attributes["opened"] = "billing", "two words", "two words"
		put(t, s, store.Batch{Space: "a", Records: []trace.Record{record}})
	}
	s = reopen(t, s, Config{ContentRetention: new(48 * time.Hour), IsOpened: func(key string) bool { return key == "opened" }})
	if err := s.applyRetention(t.Context()); err != nil {
		t.Fatal(err)
	}
	recent, old := load(t, s, 1).Spans[0], load(t, s, 2).Spans[0]
	if kept := old.Record.Attributes; kept["team"] != "billing" || kept["opened"] == nil || kept["note"] != nil {
		t.Errorf("the old span kept %v", kept)
	}
	if content.Gap(recent) != "" || content.Gap(old) != trace.ContentExpired || spansSaying(t, s, "a", "hello") != 1 ||
		old.Status != trace.StatusUnset || old.Record.StatusMessage != "GraphInterrupt" || totals(t, s, "a").Usage.Input != 20 {
		t.Errorf("recent %+v, old %+v", recent.Record, old.Record)
	}
}
