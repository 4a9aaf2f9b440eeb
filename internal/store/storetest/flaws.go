package storetest

import (
	"maps"
	"slices"
	"time"

	"spangraph/internal/trace"
)

// A flaw is a way in which a trace can break a plain sum.
type flaw int

const (
	reportOnRoot flaw = iota
	otherDialect
	subAgents
	repeatedTotals
	severalOwners
	nestedDoubles
	twinsByID
	twinsByOverlap
	damaged
	oddKeys
	flawCount
)

// chooseFlaws leaves most traces clean, so that a store's own sums are at work too. Most others get
// one flaw, since a second could make a store look closer and hide that it missed the first.
func (f *forest) chooseFlaws() {
	f.flaws = nil
	for range pick(f.Rand, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 4) {
		f.flaws = append(f.flaws, pick(f.Rand, flaw(f.IntN(int(flawCount))), flaw(f.IntN(int(flawCount))), damaged, oddKeys))
	}
}

func (f *forest) has(flaw flaw) bool { return slices.Contains(f.flaws, flaw) }

// shows reports whether a span has its trace's flaw.
func (f *forest) shows(flaw flaw) bool { return f.has(flaw) && f.chance(0.5) }

// These hold attributes to set or, with nil, to remove.
var (
	oddCalls = [][]any{
		{keyModel, "tiered", keyInput, tierTokens + 1},
		{keyCacheRead, 9000},
		{keyReasoning, 9000},
		{keyInput, 1000, keyOutput, 100, keyCacheRead, 500, keyCacheWrite, nil, keyReasoning, nil, "gen_ai.usage.total_tokens", 1600},
		{keyInput, nil},
		{keyOutput, nil},
		{keyOutput, -1},
		{keyInput, "many"},
		{keyInput, 0, keyOutput, 0, keyCacheRead, nil, keyCacheWrite, nil, keyReasoning, nil},
		{keyInput, nil, "gen_ai.usage.prompt_tokens", 3000},
		{keyOperation, "embeddings", keyOutput, nil, keyReasoning, nil},
		{keyOperation, nil},
		{keyOperation, nil, keyBuilderKind, nil},
		{keyModel, nil},
		{keyModel, "", keyAnswerModel, "unknown"},
		{keyProvider, "unknown", "gen_ai.system", "bedrock"},
		{"server.address", "api.anthropic.com"},
		{keyCost, 0.25},
	}
	oddTools = [][]any{
		{"gen_ai.tool.name", nil},
		{"gen_ai.tool.name", "(merged tools)"},
		{"gen_ai.tool.status", "error"},
		{keyOperation, nil},
		{keyOperation, "retrieval", keyBuilderKind, nil},
		{keyCost, 0.5},
	}
	oddAgents = [][]any{
		{keyAgentID, nil},
		{keyAgentID, nil, keyAgentName, nil},
		{keyAgentID, "run-7", keyBuilderKind, nil},
		{keyOperation, "invoke_workflow"},
		{keyModel, "large"},
	}
)

// maybeOdd gives a trace's odd keys to a span or two.
func (f *forest) maybeOdd(n *node, oddities [][]any) *node {
	if f.has(oddKeys) && f.chance(0.3) {
		n.with(pick(f.Rand, oddities...)...)
	}
	return n
}

// damage does what pipelines do to a trace on its way. The root is the last record.
func (f *forest) damage(records []trace.Record) []trace.Record {
	some := func() *trace.Record { return &records[f.IntN(len(records))] }
	root := &records[len(records)-1]
	switch f.IntN(10) {
	case 0:
		return append(records, records...)
	case 1:
		return append(records, *some())
	case 2:
		later := *some()
		later.End, later.Status = later.End.Add(time.Second), trace.StatusError
		return append(records, later)
	case 3:
		richer := *some()
		richer.Attributes = maps.Clone(richer.Attributes)
		richer.Attributes["app.variant"], richer.Attributes["app.resent"] = "resent", true
		return append(records, richer)
	case 4:
		return records[:len(records)-1]
	case 5:
		lost := f.IntN(len(records))
		return slices.Delete(records, lost, lost+1)
	case 6:
		root.ParentID = some().SpanID
	case 7:
		records[0].ParentID = ""
	case 8:
		records[0].End = records[0].Start.Add(-time.Second)
	case 9:
		records[0].Start = root.Start.Add(-5 * time.Second) // its clock is behind
	}
	return records
}
