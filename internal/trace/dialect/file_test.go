package dialect_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/dialect"
)

func load(t *testing.T, text string) (*dialect.Set, error) {
	path := filepath.Join(t.TempDir(), "dialects.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dialect.Load(path, nil)
}

func TestTheExampleInTheDocs(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/emitters.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := strings.Split(string(docs), "```yaml\n")
	example, _, _ := strings.Cut(examples[len(examples)-1], "```")
	set, err := load(t, "\uFEFF"+strings.ReplaceAll(example, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	scope := trace.Scope{Name: "acme.agents"}
	got := trace.Rules{Dialects: set}.Resolve("", []trace.Record{
		{SpanID: "a", Name: "run", Scope: scope, Attributes: attrs{"acme.step": "run", "acme.bot": "support", "customer": "u1"}},
		{SpanID: "b", ParentID: "a", Scope: scope, Attributes: attrs{
			"acme.step": "LLM", "model": "m", "acme.prompt": "Hello?",
			"acme.response": `{"text": "Hi.", "usage": {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5}}`,
		}},
		{SpanID: "c", ParentID: "a", Name: "lookup", Scope: scope, Attributes: attrs{"acme.step": "function"}},
	}, nil)
	input, output := content.Turn(got)
	if got.Usage != (trace.Usage{Input: 100, Output: 5, CacheRead: 90}) || got.ModelCallCount != 1 || got.ToolCallCount != 1 ||
		got.AgentKey != "support" || got.UserKey != trace.Hash("u1") || input != "Hello?" || output != "Hi." {
		t.Errorf("got %+v, %q, %q", got.Summary, input, output)
	}
	for key, want := range map[string]dialect.Class{
		"acme.bot": dialect.ClassStructure, "acme.response": dialect.ClassContent, "customer": dialect.ClassMixed, "model": dialect.ClassUnknown,
	} {
		if class := set.ClassOf(key); class != want {
			t.Errorf("%s has class %d, want %d", key, class, want)
		}
	}
	if set.Version() == dialect.Builtin.Version() {
		t.Error("stores would keep what they derived without the file")
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: acme":                                                   "line 1: the file must be a list",
		"- name: acme\n  keys:\n    tokens: a.b":                       `line 3: unknown key "tokens"`,
		"- name: acme\n  keys:\n    model:":                            "line 3: a key or a name is missing",
		"- name: acme\n  keys: {model: acme.*}":                        "line 2: \"acme.*\" would match nothing",
		"- name: acme\n  keys: {model: model}":                         "line 1: match is missing",
		"- name: langfuse\n  keys: {model: a.b}":                       "line 1: there is already a dialect",
		"- name: Acme Inc":                                             "line 1: a name must be",
		"- name: acme\n  match: {value: x}":                            "line 2: a match needs",
		"- name: acme\n  kinds:\n    - {kind: LLM, key: a.b}":          `line 3: unknown kind "LLM"`,
		"- name: acme\n  kinds:\n    - {kind: TOOL}":                   "line 3: a kind needs",
		"- name: acme\n  keys: {model: a.b}\n  cache_apart: sometimes": "line 3: cache_apart must be",
		"- name: acme\n\tkeys: {}":                                     "line 2",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), "dialects.yaml: "+want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
