package corpus

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"time"

	"spangraph/internal/trace"
)

// Each call of a Histories run reports these tokens.
const (
	HistoryInputTokens  = 900
	HistoryOutputTokens = 100
)

// Histories describes long runs, in which each model call is sent all that was said before.
type Histories struct {
	Runs, Calls           int
	FirstBytes, LastBytes int // of the first call's history, and of the last's
	ImageBytes            int // unless 0, every fifth turn also has a screenshot of this size
	End                   time.Time
	Seed                  uint64
}

// LongRuns are runs of 50 calls whose history grows from 20 to 200 KB.
func LongRuns(runs int, end time.Time) Histories {
	return Histories{Runs: runs, Calls: 50, FirstBytes: 20_000, LastBytes: 200_000, End: end, Seed: 1}
}

// Question is what the user said last before a call, and Answer the call's reply. Both are found in no other run.
func (Histories) Question(run, call int) string {
	return fmt.Sprintf("Question %d of run %d.", call, run)
}

// Answer goes with Question.
func (Histories) Answer(run, call int) string { return fmt.Sprintf("Answer %d of run %d.", call, run) }

// TraceID names a run's trace. Runs count from 0, and start a minute apart.
func (h Histories) TraceID(run int) string { return fmt.Sprintf("%016x%016x", h.Seed, run+1) }

// Records yields the spans in the order in which they end: a run's calls, and then its root.
func (h Histories) Records() iter.Seq[trace.Record] {
	return func(yield func(trace.Record) bool) {
		random := rand.New(rand.NewPCG(h.Seed, 3))
		for run := range h.Runs {
			start := h.End.Add(time.Duration(run-h.Runs) * time.Minute).Add(-time.Duration(h.Calls) * time.Second)
			root := trace.Record{
				TraceID: h.TraceID(run), SpanID: fmt.Sprintf("%016x", 1), Name: "invoke_agent researcher", OtelKind: "INTERNAL", Status: trace.StatusOK,
				Start: start, End: start.Add(time.Duration(h.Calls) * time.Second), Resource: resource,
				Attributes: trace.Attributes{
					"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.id": "researcher", "gen_ai.agent.name": "Researcher",
					"user.id": fmt.Sprint("user-", run%3), "user.name": fmt.Sprint("Account ", run%3),
				},
			}
			said := []string{messageOf("system", textPart(prose(random, h.FirstBytes)))}
			for number := range h.Calls {
				if growth := (h.LastBytes - h.FirstBytes) / max(h.Calls-1, 1); number > 0 && growth > 0 {
					said = append(said, messageOf("assistant", textPart(prose(random, growth))))
				}
				parts := []any{textPart(h.Question(run, number))}
				if h.ImageBytes > 0 && number%5 == 0 {
					parts = append(parts, imagePart(random, h.ImageBytes))
				}
				asked := messageOf("user", parts...)
				call := root
				call.ParentID, call.SpanID, call.Name = root.SpanID, fmt.Sprintf("%016x", number+2), "chat large"
				call.Start = start.Add(time.Duration(number) * time.Second)
				call.End = call.Start.Add(900 * time.Millisecond)
				call.Attributes = trace.Attributes{
					"gen_ai.operation.name": "chat", "gen_ai.request.model": "large",
					"gen_ai.usage.input_tokens": int64(HistoryInputTokens), "gen_ai.usage.output_tokens": int64(HistoryOutputTokens),
					"gen_ai.input.messages":  "[" + strings.Join(said, ",") + "," + asked + "]",
					"gen_ai.output.messages": "[" + messageOf("assistant", textPart(h.Answer(run, number))) + "]",
				}
				if h.LastBytes > h.FirstBytes {
					said = append(said, asked)
				}
				if !yield(call) {
					return
				}
			}
			if !yield(root) {
				return
			}
		}
	}
}

func messageOf(role string, parts ...any) string {
	encoded, _ := json.Marshal(map[string]any{"role": role, "parts": parts}) // it has texts alone
	return string(encoded)
}

func textPart(text string) any { return map[string]string{"type": "text", "content": text} }

func imagePart(random *rand.Rand, size int) any {
	pixels := make([]byte, size*3/4)
	for i := range pixels {
		pixels[i] = byte(random.Uint32())
	}
	return map[string]string{"type": "blob", "modality": "image", "mime_type": "image/png", "content": base64.StdEncoding.EncodeToString(pixels)}
}

// prose compresses about as well as English does.
func prose(random *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		word := rand.New(rand.NewPCG(uint64(random.ExpFloat64()*500), 0))
		for range 2 + word.IntN(7) {
			text.WriteByte(byte('a' + word.IntN(26)))
		}
		text.WriteByte(' ')
	}
	return text.String()
}
