package dialect_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"spangraph/internal/store"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// samples gives every trace under testdata.
func samples(t *testing.T) (all []store.Batch) {
	var batches []store.Batch
	for _, recording := range fixture.Recordings(t) {
		batches = append(batches, recording.Batch)
	}
	for _, c := range fixture.Cases(t) {
		batches = append(batches, c.Batch)
	}
	for _, batch := range batches {
		byTrace := map[string]store.Batch{}
		for _, record := range batch.Records {
			byTrace[record.TraceID] = store.Batch{Records: append(byTrace[record.TraceID].Records, record), Logs: batch.Logs}
		}
		all = slices.AppendSeq(all, maps.Values(byTrace))
	}
	return all
}

var rules = trace.Rules{Dialects: dialect.Builtin}

// factsOf gives what a span says by itself.
func factsOf(span *trace.Span) map[dialect.Fact]bool {
	var own trace.Facts
	dialect.Builtin.Read(span.Record, span.Events, &own)
	said := false
	for _, attributes := range append([]trace.Attributes{span.Record.Attributes}, eventAttributes(span)...) {
		for name := range attributes {
			key, _ := dialect.Of(span).Content().Find(name)
			said = said || key != nil && key.Use <= dialect.EventField || name == dialect.EventBodyKey
		}
	}
	return map[dialect.Fact]bool{
		"model": own.Call.Model() != "", "tokens": own.Tokens.Input.Value > 0, "cached tokens": own.Tokens.CacheRead.Value > 0,
		"reasoning tokens": own.Tokens.Reasoning.Value > 0, "cost": own.HasReportedCost, "user": own.User.Key != "",
		"conversation": own.Conversation != "", "agents": own.Agent.Key != "", "tools": own.Tool.Name != "", "content": said,
	}
}

func eventAttributes(span *trace.Span) (all []trace.Attributes) {
	for _, event := range span.Events {
		all = append(all, event.Attributes)
	}
	return all
}

// hasKeysFor reports whether a dialect has keys of its own for a fact that no sample may show.
func hasKeysFor(d *dialect.Dialect, fact dialect.Fact) bool {
	fields := map[dialect.Fact][]dialect.Field{
		"cached tokens": {dialect.CacheReadTokens, dialect.UsageObject}, "reasoning tokens": {dialect.ReasoningTokens, dialect.UsageObject}, "cost": {dialect.Cost}, "user": {dialect.UserID},
		"conversation": {dialect.Conversation, dialect.Session}, "agents": {dialect.AgentName}, "tools": {dialect.ToolName},
	}[fact]
	return slices.ContainsFunc(fields, func(field dialect.Field) bool { return d.Keys[field] != nil || d.Fallbacks[field] != nil }) ||
		fact == "content" && d.Content != nil
}

func TestEachDialect(t *testing.T) {
	seen := map[string]map[dialect.Fact]bool{}
	for _, sample := range samples(t) {
		whole := rules.Resolve("", sample.Records, sample.Logs)
		for _, span := range whole.Spans {
			name := span.Dialect.Name()
			if seen[name] == nil {
				seen[name] = map[dialect.Fact]bool{}
			}
			for fact, holds := range factsOf(span) {
				seen[name][fact] = seen[name][fact] || holds
			}
		}
		checkDeclaredKeysSuffice(t, sample, whole)
	}

	for _, d := range dialect.Builtin.All() {
		t.Run(d.Name, func(t *testing.T) {
			if seen[d.Name] == nil {
				t.Fatal("no span under testdata is in this dialect")
			}
			for _, fact := range dialect.Facts {
				if read, absent := seen[d.Name][fact] || hasKeysFor(d, fact), slices.Contains(d.Lacks, fact); read == absent {
					t.Errorf("%s: read is %t, and so is declared absent", fact, read)
				}
			}
			checkLeavesWebSpansAlone(t, d)
		})
	}
}

// checkDeclaredKeysSuffice keeps of each span what a store fetches for its figures.
func checkDeclaredKeysSuffice(t *testing.T, sample store.Batch, whole *trace.Trace) {
	narrow := store.Batch{Records: slices.Clone(sample.Records), Logs: slices.Clone(sample.Logs)}
	only := func(attributes trace.Attributes, keep func(string) bool) trace.Attributes {
		attributes = maps.Clone(attributes)
		maps.DeleteFunc(attributes, func(key string, _ any) bool { return !keep(key) })
		return attributes
	}
	isEventKey := func(key string) bool { return slices.Contains(dialect.EventKeys, key) }
	for i := range narrow.Records {
		record := &narrow.Records[i]
		record.Attributes, record.Events = only(record.Attributes, dialect.Builtin.TableFor(record).Affects), slices.Clone(record.Events)
		for j := range record.Events {
			record.Events[j].Attributes = only(record.Events[j].Attributes, isEventKey)
		}
	}
	for i := range narrow.Logs {
		narrow.Logs[i].Attributes, narrow.Logs[i].Body = only(narrow.Logs[i].Attributes, isEventKey), nil
	}
	figures := func(span *trace.Span) string {
		return fmt.Sprint(span.Dialect.Name(), span.Kind, span.Status, span.ErrorType, span.Usage, span.Cost, span.Tokens, span.Tool, span.Agent, span.User,
			span.Call.RequestModel, span.Call.ResponseModel, span.Call.Provider, span.Call.ServiceTier)
	}
	got := rules.Resolve("", narrow.Records, narrow.Logs)
	if got.Summary != whole.Summary {
		t.Errorf("from the declared keys\n   got %+v\n  want %+v", got.Summary, whole.Summary)
	}
	for i, span := range whole.Spans {
		if got, want := figures(got.Spans[i]), figures(span); got != want {
			t.Errorf("%s from the declared keys\n   got %s\n  want %s", span.Record.Name, got, want)
		}
	}
}

// checkLeavesWebSpansAlone puts each of the dialect's keys that has no namespace on an ordinary request.
func checkLeavesWebSpansAlone(t *testing.T, d *dialect.Dialect) {
	names := d.ReadKeys()
	for _, key := range d.Content {
		names = append(names, key.Key)
	}
	attributes := trace.Attributes{"http.request.method": "GET", "span.type": "app", "thread.id": strings.Repeat("a", 36), "conversation.id": "c"}
	for _, name := range names {
		if !strings.ContainsAny(name, ".:") {
			attributes[name] = "true"
		}
	}
	span := rules.Resolve("", []trace.Record{{SpanID: "s", Name: "turn", Scope: trace.Scope{Name: "web"}, Attributes: attributes}}, nil).Root
	facts := factsOf(span)
	facts["content"] = slices.ContainsFunc(names, func(name string) bool {
		key, _ := dialect.Of(span).Content().Find(name)
		return attributes[name] != nil && key != nil && key.Use < dialect.EventField
	})
	maps.DeleteFunc(facts, func(_ dialect.Fact, holds bool) bool { return !holds })
	if span.Dialect.Name() != "otel" || span.Kind != trace.KindOther || span.Status != trace.StatusUnset || len(facts) > 0 {
		t.Errorf("a web span with %v is a %s of %s with status %s and %v", attributes, span.Kind, span.Dialect.Name(), span.Status, facts)
	}
}

func TestTheDocsListEveryDialect(t *testing.T) {
	var table strings.Builder
	for _, d := range slices.SortedFunc(slices.Values(dialect.Builtin.All()), func(a, b *dialect.Dialect) int { return strings.Compare(a.Name, b.Name) }) {
		fmt.Fprintf(&table, "| `%s` | %s |", d.Name, d.Title)
		for _, fact := range dialect.Facts {
			table.WriteString(map[bool]string{false: " ✓ |", true: " |"}[slices.Contains(d.Lacks, fact)])
		}
		table.WriteString("\n")
	}
	if docs, err := os.ReadFile("../../../docs/emitters.md"); err != nil || !strings.Contains(string(docs), table.String()) {
		t.Errorf("docs/emitters.md should have these rows (%v):\n%s", err, table.String())
	}
}
