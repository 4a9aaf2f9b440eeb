// Package align sets the steps of two traces side by side.
package align

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"

	"spangraph/internal/trace"
)

// Pair is a step in either trace or in both.
type Pair struct{ Own, Other *trace.Span }

// step is equal for spans that do the same thing. A model's name is no part of it, so a run on another model still aligns.
type step struct {
	kind  trace.Kind
	name  string
	depth int // among steps
}

type placed struct {
	step
	span *trace.Span
}

// Steps pairs as many steps as can be while both traces keep their order.
func Steps(own, other *trace.Trace) (pairs []Pair) {
	ours, theirs, letters := stepsOf(own), stepsOf(other), map[step]rune{}
	spell := func(steps []placed) (word []rune) {
		for _, s := range steps {
			if letters[s.step] == 0 {
				const pastSurrogates = 0x10000
				letters[s.step] = pastSurrogates + rune(len(letters))
			}
			word = append(word, letters[s.step])
		}
		return word
	}
	// The best alignment can take quadratic time. Past a size, a good one has to do.
	const exactUpTo = 20_000
	differ := diffmatchpatch.New()
	if differ.DiffTimeout = 0; len(ours)+len(theirs) > exactUpTo {
		differ.DiffTimeout = 2 * time.Second
	}
	for _, run := range differ.DiffMainRunes(spell(theirs), spell(ours), false) {
		for range utf8.RuneCountInString(run.Text) {
			var pair Pair
			if run.Type != diffmatchpatch.DiffDelete {
				pair.Own, ours = ours[0].span, ours[1:]
			}
			if run.Type != diffmatchpatch.DiffInsert {
				pair.Other, theirs = theirs[0].span, theirs[1:]
			}
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func stepsOf(t *trace.Trace) (steps []placed) {
	depths := make([]int, len(t.Spans)) // of the steps below each span
	for i, span := range t.Spans {
		if span.Parent != nil {
			depths[i] = depths[span.Parent.Index()]
		}
		name, isStep := map[trace.Kind]string{
			trace.KindAgent: span.Agent.Key, trace.KindModel: "", trace.KindEmbedding: "", trace.KindTool: span.Tool.Name, trace.KindRetrieval: span.Record.Name,
		}[span.Kind]
		if isStep {
			steps = append(steps, placed{step{span.Kind, name, depths[i]}, span})
			depths[i]++
		}
	}
	for first := 0; first < len(steps); first++ {
		end := first + 1
		for end < len(steps) && sideBySide(steps, first, end) {
			end++
		}
		// Which of them starts first is chance.
		slices.SortStableFunc(steps[first:end], func(a, b placed) int { return cmp.Compare(a.name, b.name) })
		first = end - 1
	}
	return steps
}

// sideBySide reports whether two tool calls, with no steps below them, ran at once.
func sideBySide(steps []placed, first, next int) bool {
	a, b := steps[first], steps[next]
	return a.kind == trace.KindTool && b.kind == a.kind && b.depth == a.depth && b.span.Start.Add(time.Millisecond).Before(a.span.End()) &&
		(next+1 == len(steps) || steps[next+1].depth <= b.depth)
}
