package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spangraph/test/harness"
)

// wordsOf splits a command as a shell does, if it has only single quotes.
func wordsOf(command string) (words []string) {
	for _, word := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(command, -1) {
		words = append(words, strings.Trim(word, "'"))
	}
	return words
}

func TestEveryQueryAndExportFromAShellRuns(t *testing.T) {
	server, folder := harness.Start(t, "dev", "--demo", "--otlp-http", "off", "--otlp-grpc", "off"), t.TempDir()
	reader := server.Reader(t, "default")
	erased := func() int64 {
		return reader.Query(t, `{ space { traces(range: {from: "now-8d"}, filter: {userId: ["shopper-101"]}) { totalCount } } }`).Get("space.traces.totalCount").Int()
	}
	before := erased()
	for _, page := range []string{"docs/scores.md", "docs/export.md", "docs/erasing.md"} {
		for _, block := range blocks(page, "sh") {
			scopes := []string{"traces:read"}
			if named := regexp.MustCompile(`\b[a-z]+:(?:read|write|delete)\b`).FindAllString(block, -1); named != nil {
				scopes = named
			}
			shell := harness.Program{Folder: folder, Variables: []string{"SPANGRAPH_URL=" + server.URL, "SPANGRAPH_TOKEN=" + harness.Token(t, []string{"default"}, scopes...)}}
			for _, command := range regexp.MustCompile(`(?m)^spangraph ((?:query|export) .*)`).FindAllStringSubmatch(block, -1) {
				shell.Run(t, wordsOf(command[1])...)
			}
		}
	}
	if after := erased(); before == 0 || after != 0 {
		t.Errorf("the user to erase had %d traces, and has %d", before, after)
	}
	if scores := string(must(os.ReadFile(filepath.Join(folder, "scores.csv")))); !strings.Contains(scores, ",correctness,") {
		t.Errorf("the table of scores is %.300s", scores)
	}
}
