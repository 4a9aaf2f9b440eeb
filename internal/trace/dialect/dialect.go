// Package dialect reads what one span says of itself, by the table of the emitter that wrote it. Each
// emitter has a file with one Dialect, and a place in builtin. The rules of package trace do the rest.
package dialect

import "spangraph/internal/trace"

// builtin is in order of precedence: a framework comes before the convention that it builds on, and an
// emitter before those that write on other emitters' spans.
var builtin = []*Dialect{
	agentBuilder, smolagents, llamaIndex, openInference, ballerina, vercel, pydanticAI, strands, googleADK,
	langSmith, mlflow, genkit, haystack, mastra, springAI, claudeCode, codex, geminiCLI, pipecat, liveKit,
	semanticKernel, extensionsAI, autoGen, openRouter, liteLLM, openLIT, logfire, mcp, langfuse, openLLMetry,
}

// Dialect is one emitter's keys and habits. What it leaves out is read as plain OpenTelemetry.
type Dialect struct {
	Name  string // as the API gives it
	Title string
	Marks []Mark // a span that has any of these is the emitter's
	Kinds []Kinds

	// Keys are tried before OpenTelemetry's and Fallbacks after them. Emitters write one value under
	// several keys, so the first that has one wins and none is added to another. "KEY#PATH" reads from
	// inside a document, in gjson's syntax, and "KEY#" reads a value that is encoded as JSON.
	Keys, Fallbacks map[Field][]string

	Content []Content
	// Structure and Identity classify further keys. A key of one plain word, such as "input", has its
	// meaning on the emitter's spans alone. In these lists * stands for any text.
	Structure, Identity []string

	Habits           Habits
	CacheApartAt     []string // the providers whose cached tokens it leaves out of the input
	FirstTokenEvents []string
	Placeholders     []string // what it writes in place of content
	Lacks            []Fact

	// These cover the rest, and Reads declares the further keys that they look at.
	Kind   func(r *Reading, labelled trace.Kind) trace.Kind
	Usage  func(r *Reading, stated *usage) // before the counts are made inclusive
	Finish func(r *Reading)
	Reads  []string
	// Takes says which of those keys Finish may take a field's value from, so that a store can look for the value.
	Takes map[Field][]string
}

// Mark matches a span that meets all of its conditions. Scope and Name may end in *.
type Mark struct {
	Scope, Name string
	Key, Value  string // without a Value, any will do
}

func scopes(names ...string) (marks []Mark) {
	for _, name := range names {
		marks = append(marks, Mark{Scope: name})
	}
	return marks
}

func keys(names ...string) (marks []Mark) {
	for _, name := range names {
		marks = append(marks, Mark{Key: name})
	}
	return marks
}

// Kinds gives a span's kind by the value of a key, in any letter case, or by its name if Key is empty.
type Kinds struct {
	Key    string
	Values map[string]trace.Kind // in lower case
	Else   trace.Kind            // for any other value; empty leaves the kind open
}

// Habits are ways in which an emitter differs from the conventions.
type Habits uint8

// The habits.
const (
	OmitsZeros      Habits = 1 << iota // a missing count is 0
	ZeroIsUnpriced                     // it reports a cost of 0 for a model whose price it does not know
	AgentsAreModels                    // it names a run after its model, so the span's name is no agent's
	PlainMessages                      // its message keys also hold plain text and typed results
)

// Fact is something that users expect of an emitter.
type Fact string

// Facts lists all. Each emitter gives a fact or declares that it Lacks it.
var Facts = []Fact{factModel, factTokens, factCache, factReasoning, factCost, factUser, factConversation, factAgent, factTools, factContent}

const (
	factModel        Fact = "model"
	factTokens       Fact = "tokens"
	factCache        Fact = "cached tokens"
	factReasoning    Fact = "reasoning tokens"
	factCost         Fact = "cost"
	factUser         Fact = "user"
	factConversation Fact = "conversation"
	factAgent        Fact = "agents"
	factTools        Fact = "tools"
	factContent      Fact = "content"
)

func prefixed(prefix string, names ...string) []string {
	full := make([]string, len(names))
	for i, name := range names {
		full[i] = prefix + name
	}
	return full
}
