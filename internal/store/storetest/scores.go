package storetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// ScoresApart lists the scores of a batch that are not about the trace that they came in.
func ScoresApart(rules trace.Rules, batch store.Batch) (apart []trace.Score) {
	add := func(carrier string, scores ...trace.Score) {
		apart = append(apart, slices.DeleteFunc(scores, func(s trace.Score) bool { return carrier != "" && s.TraceID == carrier })...)
	}
	for i := range batch.Records {
		add(batch.Records[i].TraceID, rules.Dialects.ScoresOn(&batch.Records[i])...)
	}
	for i := range batch.Logs {
		if score, ok := rules.Dialects.ScoreIn(&batch.Logs[i]); ok {
			add(batch.Logs[i].TraceID, score)
		}
	}
	return apart
}

func withoutEmpty(attributes trace.Attributes) trace.Attributes {
	maps.DeleteFunc(attributes, func(_ string, value any) bool { return value == nil || value == "" })
	return attributes
}

// evaluation is a score as OpenTelemetry has it.
func evaluation(of trace.Target, at time.Time, name string, value any, label string) trace.Log {
	return trace.Log{TraceID: of.TraceID, SpanID: of.SpanID, Event: trace.Event{Name: "gen_ai.evaluation.result", Time: at, Attributes: withoutEmpty(trace.Attributes{
		"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": value, "gen_ai.evaluation.score.label": label,
		keyResponseID: of.ResponseID, keyConversation: of.Conversation,
	})}}
}

// annotation is a score as OpenInference has it.
func annotation(scope, name string, value any, label, identifier string) trace.Attributes {
	prefix := scope + "annotations.0.annotation."
	return withoutEmpty(trace.Attributes{
		prefix + "name": name, prefix + "score": value, prefix + "label": label, prefix + "identifier": identifier, prefix + "annotator_kind": "LLM",
	})
}

func laterVerdict(about *trace.Record, annotations trace.Attributes) *node {
	verdict := step("judge").from("judges").with("openinference.span.kind", "EVALUATOR")
	maps.Copy(verdict.record.Attributes, annotations)
	verdict.record.Links = []trace.Link{{TraceID: about.TraceID, SpanID: about.SpanID}}
	return verdict
}

func describeScores(scores []trace.Score) (lines []string) {
	for _, score := range scores {
		value := "no value"
		if score.Value != nil {
			value = fmt.Sprint(float32(*score.Value))
		}
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(score.Name, value, score.Label, score.Source, score.Author, score.SpanID)), " "))
	}
	return lines
}

// expectScores checks a trace's scores when it is loaded, and their number in an aggregate. A line has a span's label for its id.
func (s *suite) expectScores(t *testing.T, c scope, root *node, want ...string) {
	t.Helper()
	id := root.record.TraceID
	for _, detail := range []store.Detail{store.Figures, store.Events} {
		loaded := s.load(t, detail, trace.Ref{Space: c.space, TraceID: id})[0]
		got := describeScores(loaded.Scores)
		for i, score := range loaded.Scores {
			if score.SpanID != "" {
				got[i] = strings.Replace(got[i], score.SpanID, "on "+s.labels[id+score.SpanID], 1)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	var counted int64
	for _, cell := range s.agreeOnAggregates(t, c.where(query.Is(query.TraceID, id)).aggregate(query.Traces, query.Measures{Labels: []string{""}}))[0] {
		for _, count := range cell.Labels[0] {
			counted += count
		}
	}
	if s.agreeOnAggregates(t, c.aggregate(query.Spans, query.Measures{Labels: []string{""}}, query.Kind)); counted != int64(len(want)) {
		t.Errorf("an aggregate counts %d scores, want %d", counted, len(want))
	}
}

func (s *suite) testScores(t *testing.T) {
	c := s.freshDay()
	logs := func(all ...trace.Log) { s.write(t, c.space, store.Batch{Logs: all}) }
	run := func(responseID string) (root, call *node, batch store.Batch) {
		call = chat(10, 1).with(keyResponseID, responseID).as("call")
		root = agent("support", call).as("root")
		return root, call, s.build(c.at(time.Hour), root)
	}
	onSpan := func(n *node) trace.Target { return trace.Target{TraceID: n.record.TraceID, SpanID: n.record.SpanID} }

	t.Run("late, twice, and replaced", func(t *testing.T) {
		root, call, batch := run("resp-late")
		s.write(t, c.space, batch)
		s.expectScores(t, c, root)
		first := evaluation(onSpan(call), c.at(20*day), "correct", 0.25, "fail")
		logs(first, first, evaluation(trace.Target{TraceID: root.record.TraceID}, c.at(9*day), "helpful", nil, "yes"))
		s.expectScores(t, c, root, "correct 0.25 fail on call", "helpful no value yes")
		logs(evaluation(onSpan(call), c.at(21*day), "correct", 0.92, "pass"), evaluation(onSpan(call), c.at(19*day), "correct", 0.5, ""))
		s.expectScores(t, c, root, "correct 0.92 pass on call", "helpful no value yes")
	})
	t.Run("before the span", func(t *testing.T) {
		root, call, batch := run("resp-early")
		logs(evaluation(onSpan(root), c.at(time.Hour), "helpful", 1.0, ""), evaluation(trace.Target{ResponseID: "resp-early"}, c.at(time.Hour), "correct", 0.0, ""))
		s.write(t, c.space, s.build(c.at(0), laterVerdict(&call.record, annotation("", "tone", 0.5, "", "ann"))))
		s.agreeOnAggregates(t, c.aggregate(query.Traces, query.Measures{Labels: []string{""}}))
		s.write(t, c.space, batch)
		s.expectScores(t, c, root, "correct 0 on call", "helpful 1 on root", "tone 0.5 MODEL ann on call")
	})
	t.Run("from a judge's own trace", func(t *testing.T) {
		root, call, batch := run("resp-judged")
		s.write(t, c.space, batch)
		s.expectScores(t, c, root)
		judge, linking := step("judge"), laterVerdict(&call.record, annotation("trace.", "tone", 0.75, "calm", "ann"))
		s.write(t, c.space, s.build(c.at(20*time.Hour), judge), s.build(c.at(21*time.Hour), linking), s.build(c.at(22*time.Hour), laterVerdict(&call.record, annotation("trace.", "tone", 0.25, "", "bo"))))
		logs(evaluation(trace.Target{TraceID: judge.record.TraceID, SpanID: judge.record.SpanID, ResponseID: "resp-judged"}, c.at(20*time.Hour), "correct", 1.0, ""))
		s.expectScores(t, c, root, "correct 1 on call", "tone 0.25 MODEL bo", "tone 0.75 calm MODEL ann")
		s.expectScores(t, c, judge)
		s.expectScores(t, c, linking)
	})
	t.Run("on a second record of a call", func(t *testing.T) {
		outer := chat(10, 1, chat(10, 1).as("call"))
		root := agent("support", outer)
		s.write(t, c.space, s.build(c.at(time.Hour), root))
		logs(evaluation(onSpan(outer), c.at(day), "correct", 1.0, ""), evaluation(onSpan(outer), c.at(day), "failed judge", nil, ""))
		s.expectScores(t, c, root, "correct 1 on call")
	})
	t.Run("an id that Ollama reuses names no call", func(t *testing.T) {
		root, _, batch := run("chatcmpl-417")
		s.write(t, c.space, batch)
		logs(evaluation(trace.Target{ResponseID: "chatcmpl-417"}, c.at(day), "correct", 1.0, ""))
		s.expectScores(t, c, root)
	})
	t.Run("of conversations", func(t *testing.T) {
		root := agent("support").with("session.id", "talk-1")
		maps.Copy(root.record.Attributes, annotation("session.", "resolved", 0.5, "", ""))
		s.write(t, c.space, s.build(c.at(time.Hour), root))
		logs(evaluation(trace.Target{Conversation: "talk-1"}, c.at(day), "resolved", 1.0, ""), evaluation(trace.Target{Conversation: "talk-2"}, c.at(2*day), "polite", nil, "no"))
		s.expectScores(t, c, root)
		for _, ids := range [][]string{nil, {"talk-1", "talk-2", "talk-3"}} {
			if got := describeScores(must(s.reader.ConversationScores(t.Context(), c.space, ids))(t)); !slices.Equal(got, []string{"resolved 1", "polite no value no"}) {
				t.Errorf("got %q", got)
			}
		}
		if names := must(s.reader.ScoreNames(t.Context(), c.space))(t); !slices.Contains(names, "polite") || !slices.Contains(names, "tone") {
			t.Errorf("the names are %q", names)
		}
	})
}
