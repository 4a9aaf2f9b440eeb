package dialect

const strandsSystem = "strands-agents"

var strands = &Dialect{
	Name: "strands", Title: "Strands",
	Marks: []Mark{{Scope: "strands.*"}, {Key: "gen_ai.system", Value: strandsSystem}, {Key: "gen_ai.provider.name", Value: strandsSystem}},
	Keys:  map[Field][]string{FirstTokenMillis: {serverFirstTokenKey}},
	Lacks: []Fact{factReasoning, factCost},
}
