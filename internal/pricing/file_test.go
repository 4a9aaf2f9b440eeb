package pricing

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"spangraph/internal/trace"
)

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	const plain = "# ours\n- model: modèle-7b\n  from: 2026-01-01\n  input: 0.2\n  output: 0.6\n"
	windows := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	version := load(t, write(t, plain)).Version()
	for name, content := range map[string]string{
		"CRLF":      windows,
		"BOM":       "\uFEFF" + windows,
		"UTF-16 LE": utf16(unicode.LittleEndian),
		"UTF-16 BE": utf16(unicode.BigEndian),
		"JSON":      "[\n\t{\n\t\t\"model\":\"mod\\u00e8le-7b\", \"from\": \"2026-01-01\", \"input\": 2e-1, \"output\": 0.6\n\t}\n]",
	} {
		t.Run(name, func(t *testing.T) {
			table := load(t, write(t, content))
			wantInputRate(t, table, "", "modèle-7b", october, 0.2)
			if table.Version() != version {
				t.Error("the version differs")
			}
		})
	}
}

func TestAFileWithoutPricesChangesNothing(t *testing.T) {
	for _, content := range []string{"", "# none yet\n", "[]"} {
		if load(t, write(t, content)).Version() != load(t, "").Version() {
			t.Errorf("%q changed the version", content)
		}
	}
}

func TestBadFilesAreRefusedWithTheirLine(t *testing.T) {
	const good = "- model: a\n  input: 1\n  output: 2\n"
	for content, want := range map[string]string{
		good + "  cached: 1\n":                                `line 4: unknown key "cached"`,
		good + "  input: 3\n":                                 "line 4: input is given twice",
		good + "  cache_read: -0.1\n":                         "line 4: cache_read must be US dollars",
		good + "  cache_read:\n":                              "line 4: cache_read must be US dollars",
		good + "  cache_read: $0.10\n":                        "line 4: cache_read must be US dollars",
		good + "  cache_read: 0,10\n":                         "line 4: cache_read must be US dollars",
		good + "  cache_read: .inf\n":                         "line 4: cache_read must be US dollars",
		good + "  from: 2026-11-01T12:00:00Z\n":               "line 4: from must be a day",
		good + "  provider:\n":                                "line 4: a name is missing",
		good + "  tiers: 5\n":                                 "line 4: tiers must be a list",
		good + "  tiers: [{above: 9, input: 1}]\n":            "line 4: output is missing",
		good + "  tiers: [{above: 1.5, input: 1, output: 1}]": "line 4: above must be a whole number",
		good + "  tiers:\n  - {above: 9, input: 1, output: 1}\n  - {above: 9, input: 2, output: 2}": "line 6: above must be a whole number of tokens over 9",
		good + "- model: b\n  input: 1\n":              "line 4: output is missing",
		good + "- {input: 1, output: 1}":               "line 4: model is missing",
		good + "- {model: [], input: 1, output: 1}":    "line 4: a name is missing",
		good + "- {model: gpt-*, input: 1, output: 1}": "line 4: \"gpt-*\" would match nothing",
		good + "- {model: A, input: 1, output: 1}":     `line 4: "a" already has a price for this provider and date, on line 1`,
		good + "---\n" + good:                          `line 5: "a" already has a price`,
		good + "- b\n":                                 "line 4: expected the keys model, input, output",
		good + "  from: 2026: 11\n":                    "line 4: mapping values are not allowed",
		"\nmodel: a\n":                                 "line 2: the file must be a list",
	} {
		path := write(t, content)
		if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+": "+want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
	if _, err := Load("absent.yaml"); err == nil || !strings.Contains(err.Error(), "absent.yaml") {
		t.Errorf("a missing file: got %v", err)
	}
}

func TestTheDocumentedFileLoads(t *testing.T) {
	page, err := os.ReadFile("../../docs/pricing.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	got, _ := load(t, write(t, example)).Rates(trace.Offer{Provider: "anthropic", Model: "claude-sonnet-4-5-20250929"}, october, 250_000)
	if want := (trace.Rates{Input: 4.8, Output: 18, CacheRead: 0.48, CacheWrite: 6}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
