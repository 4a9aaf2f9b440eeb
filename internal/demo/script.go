package demo

import (
	"bytes"
	_ "embed"
	"fmt"
	"time"

	"go.yaml.in/yaml/v3"
)

var (
	//go:embed agents.yaml
	agentsFile []byte
	//go:embed stories.yaml
	storiesFile []byte
)

// script is what the two files hold.
type script struct {
	Models  map[string]model
	Agents  map[string]agent
	Tools   map[string]tool
	stories []story
}

// How a provider caches prompts.
const (
	cacheWritten   = "written"   // writes are reported and charged
	cacheAutomatic = "automatic" // only reads are reported
)

type model struct {
	Provider        string
	Release         string        // the name in replies, where it differs
	FirstToken      time.Duration `yaml:"first_token"`
	TokensPerSecond float64       `yaml:"tokens_per_second"`
	Cache           string
	Reasoning       float64 // typical tokens in a call
}

type agent struct {
	Name         string
	Team         string // that pays for it
	Service      string // an application that sends plain OpenTelemetry; empty in Agent Builder
	Model        string
	Instructions string
	Context      int64 // input tokens besides the messages
	Tools        []string
}

type tool struct {
	Description string
	Parameters  []string
	Takes       time.Duration
	Fails       failure
	Agent       string // the sub-agent that does the work
	Prompt      string // the single prompt that does the work
	Embeds      bool   // its argument, before it searches
	Writes      bool   // so that no agent repeats it idly
}

type failure struct {
	Rate          float64
	Type, Message string
	After         time.Duration
}

type story struct {
	Agent  string
	Weight int
	Title  string
	Case   string // its name in the experiment
	Hard   bool   // the cheaper model often gets it wrong
	Cast   map[string][]string
	Turns  []turn
}

type turn struct {
	Ask   string
	Steps [][]use
	Reply string
	Wrong string
}

// use is one call of a tool.
type use struct {
	Tool  string
	With  []string // a value for each parameter
	Steps [][]use  // of a sub-agent
	Gives string
}

func readScript() script {
	var s script
	mustDecode(agentsFile, &s)
	mustDecode(storiesFile, &s.stories)
	return s
}

func mustDecode(file []byte, into any) {
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil {
		panic(fmt.Errorf("the demo's embedded script is broken: %w", err))
	}
}
