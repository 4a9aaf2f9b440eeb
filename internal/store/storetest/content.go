package storetest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

func (s *suite) testPickedContent(t *testing.T) {
	if _, inMemory := s.reader.(interface{ HoldsAllContent() }); inMemory {
		return
	}
	const calls, messageBytes = 40, 5000
	message := func(i int) string { return fmt.Sprint("question ", i, strings.Repeat(".", messageBytes)) }
	root := round("a")
	for i := range calls {
		reply := fmt.Sprintf(`[{"role":"assistant","parts":[{"type":"text","content":"reply %d"}]}]`, i)
		root.children = append(root.children, chat(100, 10).during(time.Duration(i)*time.Second, time.Second).with(keyMessages, said(message(i)), "gen_ai.output.messages", reply))
	}
	root.children[0].record.Attributes[keyMessages] = "[]"
	s.write(t, s.space, s.build(s.freshDay().at(time.Hour), root))
	ref := s.refOf(root)

	t.Run("picked spans alone have theirs", func(t *testing.T) {
		got := s.load(t, store.Detail{Level: store.LevelEvents, Pick: func(t *trace.Trace) []*trace.Span { return t.Spans[7:9] }}, ref)[0]
		for i, span := range got.Spans[2:] {
			if has := strings.Contains(content.SearchText(span), message(i+1)); has != (i+2 == 7 || i+2 == 8) {
				t.Errorf("call %d has its message: %t", i+1, has)
			}
		}
	})
	t.Run("content gives way at a limit, and figures do not", func(t *testing.T) {
		detail := store.Events
		detail.MaxBytes = calls / 2 * messageBytes
		got, whole := must(s.reader.Traces(t.Context(), []trace.Ref{ref}, detail))(t)[ref], 0
		for i, span := range got.Spans[2:] {
			if content.Gap(span) == "" {
				if whole++; !strings.Contains(content.SearchText(span), message(i+1)) {
					t.Errorf("call %d lacks its message, and does not say so", i+1)
				}
			}
		}
		if last := got.Warnings[len(got.Warnings)-1]; whole == 0 || whole > calls/2 || last.Code != trace.WarnContentTooLarge || got.Usage != usage(100*calls, 10*calls) {
			t.Errorf("%d calls are whole; got %v with %v", whole, got.Usage, got.Warnings)
		}
	})
	t.Run("the turn, whose first call has no input", func(t *testing.T) {
		turns := must(s.reader.Turns(t.Context(), []trace.Ref{ref, {Space: s.space, TraceID: digest(32, "unknown")}}))(t)
		if got := turns[ref]; got.Input != message(1) || got.Output != fmt.Sprint("reply ", calls-1) || len(turns) != 1 {
			t.Errorf("got %.100v", turns)
		}
	})
}
