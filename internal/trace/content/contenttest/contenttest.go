// Package contenttest loads the traces in testdata for the tests of the packages that read one trace.
package contenttest

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spangraph/internal/trace"
	"spangraph/internal/tracefile"
)

// testdata is its place as seen from a package directly below internal/trace.
const testdata = "../../../testdata/"

// Turn is what a recording says of one of its traces.
type Turn struct{ TraceID, Input, Output string }

// Names lists the recorded and the written conversations, such as "recorded/strands".
func Names(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(testdata + "[rw]*/*.expected.json")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(strings.TrimPrefix(filepath.ToSlash(path), testdata), ".expected.json")
	}
	return paths
}

// Turns reads what is expected of a conversation.
func Turns(t *testing.T, name string) []Turn {
	t.Helper()
	text, err := os.ReadFile(testdata + name + ".expected.json")
	if err != nil {
		t.Fatal(err)
	}
	var expected struct {
		Traces     []Turn
		Unrecorded []string
	}
	if err := json.Unmarshal(text, &expected); err != nil {
		t.Fatal(err)
	}
	for i := range expected.Traces {
		if slices.Contains(expected.Unrecorded, "input") {
			expected.Traces[i].Input, expected.Traces[i].Output = "", ""
		}
	}
	return expected.Traces
}

// Sent is the spans and log records of some traces.
type Sent struct {
	Records []trace.Record
	Logs    []trace.Log
}

// Load reads NAME.traces.jsonl, and NAME.logs.jsonl if there is one.
func Load(t *testing.T, name string) *Sent {
	t.Helper()
	var sent Sent
	for _, signal := range []string{"traces", "logs"} {
		text, err := os.ReadFile(testdata + name + "." + signal + ".jsonl")
		if signal == "logs" && errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		for payload, err := range (tracefile.File{Name: name, Content: strings.NewReader(string(text))}).Payloads() {
			if err != nil {
				t.Fatal(err)
			}
			for _, batch := range payload.Batches {
				sent.Records = append(sent.Records, batch.Records...)
				sent.Logs = append(sent.Logs, batch.Logs...)
			}
		}
	}
	return &sent
}

// Resolve applies the rules to one of the traces.
func (s *Sent) Resolve(rules trace.Rules, traceID string) *trace.Trace {
	records := slices.DeleteFunc(slices.Clone(s.Records), func(r trace.Record) bool { return r.TraceID != traceID })
	logs := slices.DeleteFunc(slices.Clone(s.Logs), func(l trace.Log) bool { return l.TraceID != traceID })
	return rules.Resolve("default", records, logs)
}
