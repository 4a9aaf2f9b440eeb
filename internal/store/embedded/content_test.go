package embedded

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"spangraph/internal/pricing"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

const inputKey, outputKey = "gen_ai.input.messages", "gen_ai.output.messages"

func letters(random *rand.Rand, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = "abcdefghijklmnopqrstuvwxyz    "[random.IntN(30)]
	}
	return string(text)
}

func messages(texts ...string) string {
	var all []any
	for i, text := range texts {
		all = append(all, map[string]any{"role": []string{"user", "assistant"}[(len(texts)-1-i)%2], "parts": []any{map[string]any{"type": "text", "content": text}}})
	}
	encoded, _ := json.Marshal(all)
	return string(encoded)
}

func TestAHistoryThatIsSentAgainIsStoredOnce(t *testing.T) {
	for name, write := range map[string]func(said []string) any{
		"JSON":             func(said []string) any { return messages(said...) },
		"JSON within JSON": func(said []string) any { return fmt.Sprintf(`{"request":%q}`, messages(said...)) },
		"one text":         func(said []string) any { return strings.Join(said, "\n") },
		"a list": func(said []string) (list any) {
			_ = json.Unmarshal([]byte(messages(said...)), &list)
			return list
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, random := open(t, Config{}), rand.New(rand.NewPCG(1, 0))
			const runs, distinctBytes, emptyBytes = 4, 4 * 50 * 4000, 25 * pageBytes
			sent := map[[2]int]any{}
			for run := 1; run <= runs; run++ {
				var said []string
				for number := 2; number <= 51; number++ {
					record := call(run, number)
					said = append(said, letters(random, 4000))
					record.Attributes[inputKey], sent[[2]int{run, number}] = write(said), write(said)
					if put(t, s, store.Batch{Space: "a", Records: []trace.Record{record}}); number == 30 {
						s = reopen(t, s, Config{})
					}
				}
			}
			// The index for search takes room too, and a search does not leave it to the background.
			if found, err := s.FindSpans(t.Context(), query.Page{Space: "a", Range: query.AllTime, Filter: query.Text{Needle: "0 of these"}, Order: query.Order{By: query.Start}}); err != nil || len(found) > 0 {
				t.Fatal(found, err)
			}
			s = reopen(t, s, Config{})
			if info, err := os.Stat(s.folder.databasePath()); err != nil || info.Size() > emptyBytes+distinctBytes*3/2 {
				t.Errorf("%d bytes hold %d: %v", info.Size(), distinctBytes, err)
			}
			for run := 1; run <= runs; run++ {
				for i, span := range load(t, s, run).Spans {
					if !reflect.DeepEqual(span.Record.Attributes[inputKey], sent[[2]int{run, i + 2}]) {
						t.Fatalf("call %d of run %d came back changed", i+2, run)
					}
				}
			}
		})
	}
}

// loseContent makes any reading of large values fail.
func loseContent(t *testing.T, s *Store) {
	if err := s.db.write(t.Context(), func(tx *transaction) { tx.exec("UPDATE blocks SET data = x'00'") }); err != nil {
		t.Fatal(err)
	}
}

func TestRepeatedToolCallsAreReadOnceWhateverThePrices(t *testing.T) {
	s, batch := open(t, Config{}), calls("a", 1, 10, 2200)
	look := func(number int) trace.Record {
		tool := call(1, number)
		tool.Attributes = trace.Attributes{
			"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look", "gen_ai.tool.call.id": spanID(number), "gen_ai.tool.call.arguments": strings.Repeat("word ", 200),
		}
		return tool
	}
	repeating := query.Page{Space: "a", Range: query.AllTime, Filter: query.Has(query.RepeatTime), Order: query.Order{By: query.Start}}
	expect := func(want int) {
		t.Helper()
		if found, err := s.FindSpans(t.Context(), repeating); err != nil || len(found) != want {
			t.Fatalf("%d calls repeat another, not %d: %v", len(found), want, err)
		}
	}
	awaitRest := func() {
		t.Helper()
		totals(t, s, "a")
		for deadline, unread := time.Now().Add(time.Minute), true; unread || s.Incomplete() > 0; time.Sleep(50 * time.Millisecond) {
			err := s.db.read(t.Context(), func(tx *transaction) { unread = len(findTraces(tx, "unread > ?", allRead)) > 0 })
			if err != nil || time.Now().After(deadline) {
				t.Fatal("the content was never read", err)
			}
		}
	}
	batch.Records = append(batch.Records, look(2), look(3))
	put(t, s, batch)
	awaitRest()
	expect(1)
	put(t, s, store.Batch{Space: "a", Records: []trace.Record{look(4)}})
	expect(2)
	awaitRest()

	prices, err := pricing.Load("")
	if err != nil {
		t.Fatal(err)
	}
	loseContent(t, s)
	s = reopen(t, s, Config{Rules: trace.Rules{Pricer: prices}})
	expect(2)
	awaitRest()
	if found, err := s.FindTraces(t.Context(), repeating); err != nil || len(found) > 0 {
		t.Errorf("%d traces have what only spans can: %v", len(found), err)
	}
}

func TestFiguresNeedNoContent(t *testing.T) {
	record, long := call(1, 2), strings.Repeat("word ", 200)
	record.Attributes = trace.Attributes{
		"genkit:type": "action", "genkit:metadata:subtype": "model", "genkit:name": "openai/gpt-4o",
		"genkit:output": fmt.Sprintf(`{"message":{"role":"model","content":[{"text":%q}]},"finishReason":"length","usage":{"inputTokens":70,"outputTokens":9},"own":{"user":"user-5"}}`, long),
	}
	s := open(t, Config{})
	put(t, s, store.Batch{Space: "a", Records: []trace.Record{record}})

	file := filepath.Join(t.TempDir(), "dialects.yaml")
	if err := os.WriteFile(file, []byte(`[{name: own, match: {key: "genkit:type"}, keys: {user: "genkit:output#own.user"}}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	own, err := dialect.Load(file, nil)
	if err != nil {
		t.Fatal(err)
	}
	if s = reopen(t, s, Config{Rules: trace.Rules{Dialects: own}}); load(t, s, 1).UserKey != trace.Hash("user-5") {
		t.Error("a new dialect did not get to read the content")
	}

	prices, err := pricing.Load("")
	if err != nil {
		t.Fatal(err)
	}
	loseContent(t, s)
	s = reopen(t, s, Config{Rules: trace.Rules{Pricer: prices}})
	if got := totals(t, s, "a"); got.Usage != (trace.Usage{Input: 70, Output: 9}) || !got.Cost.HasEstimated {
		t.Errorf("with new prices: %+v", got)
	}
	refs := trace.RefsOf("a", []string{traceID(1)})
	if loaded, err := s.Traces(t.Context(), refs, store.Detail{Level: store.LevelEvents}); err != nil || fmt.Sprint(loaded[refs[0]].Root.Call.FinishReasons) != "[length]" {
		t.Errorf("without picked spans: %v", err)
	}
	if _, err := s.Traces(t.Context(), refs, store.Events); err == nil {
		t.Error("the content was not lost")
	}
}

func TestSearchAndTurnsFollowAGrowingTrace(t *testing.T) {
	s, refs := open(t, Config{}), trace.RefsOf("a", []string{traceID(1)})
	said := []string{"Where is my kettle?" + strings.Repeat(" Please.", 100)}
	for number := 2; number <= 5; number++ {
		record, reply := call(1, number), fmt.Sprint("Reply ", number)
		record.Attributes[inputKey], record.Attributes[outputKey] = messages(said...), fmt.Sprintf(`[{"role":"assistant","content":%q}]`, reply)
		put(t, s, store.Batch{Space: "a", Records: []trace.Record{record}})
		for _, when := range []string{"before it is indexed", "after"} {
			if turns, err := s.Turns(t.Context(), refs); err != nil || turns[refs[0]] != (store.Turn{Input: said[0], Output: reply}) {
				t.Errorf("%s: got %v, %v", when, turns, err)
			}
			if kettles, replies := spansSaying(t, s, "a", "KETTLE"), spansSaying(t, s, "a", reply); kettles != int64(number-1) || replies != 1 {
				t.Errorf("after call %d: %d and %d spans", number, kettles, replies)
			}
		}
		said = append(said, reply, "Go on")
	}
	better := call(1, 5)
	better.End = noon.Add(time.Hour)
	if put(t, s, store.Batch{Space: "a", Records: []trace.Record{better}}); spansSaying(t, s, "a", "kettle") != 3 {
		t.Error("a copy without content has replaced a span, which is still found")
	}
}

func TestContentGivesWayBeforeFiguresAtTheLimitOfATrace(t *testing.T) {
	s := open(t, Config{})
	say := func(number int) store.Batch {
		batch := calls("a", 1, number, number)
		batch.Records[0].Attributes[inputKey] = messages(strings.Repeat("word ", 100))
		return batch
	}
	put(t, s, say(2))
	put(t, s, say(3))
	held, _ := s.growing.GetIfPresent(1)
	held.size = trace.MaxBytes * 3 / 4
	if receipt := put(t, s, say(4)); receipt != (store.Receipt{}) || totals(t, s, "a").Usage.Input != 30 {
		t.Errorf("got %+v", receipt)
	}
	got := load(t, s, 1)
	if last := got.Warnings[len(got.Warnings)-1]; last.Code != trace.WarnContentTooLarge || last.SpanID != spanID(4) || got.Span(spanID(4)).Record.Attributes[inputKey] != nil {
		t.Errorf("got %+v", got.Warnings)
	}
}

func TestASearchFindsAnyStretchOfALongText(t *testing.T) {
	s, random := open(t, Config{}), rand.New(rand.NewPCG(2, 0))
	word := func(size int) string { return strings.ReplaceAll(letters(random, size), " ", `"`) } // which are cut at, and fold to themselves
	first, second := word(3000)+strings.Repeat("é", 2000), strings.ReplaceAll(word(9000), `"`, "-")
	early, late := call(1, 2), call(1, 3)
	early.Attributes[inputKey], late.Attributes[inputKey] = messages(first), messages(first, second)
	put(t, s, store.Batch{Space: "a", Records: []trace.Record{early, late}})
	expect := func(needle string, want int) {
		found, err := s.FindSpans(t.Context(), query.Page{Space: "a", Range: query.AllTime, Filter: query.Text{Needle: needle}, Order: query.Order{By: query.Start}})
		if err != nil || len(found) != want {
			t.Fatalf("%d spans say %q, want %d: %v", len(found), needle, want, err)
		}
	}
	for _, length := range []int{20, 1500} {
		for at := 0; at+length <= len(second); at += 13 + length/20 {
			expect(second[at:at+length], 1)
			expect(second[at:at+length/2]+second[at+length/2+1:at+length]+"0", 0)
		}
	}
	expect(first, 2)
	expect("éé"+second[:20], 0) // two messages are not one text
}
