// Package manual follows the README and the docs as a new user would.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spangraph/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const root = "../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(page string) string { return string(must(os.ReadFile(filepath.Join(root, page)))) }

func pages() []string {
	all := []string{"README.md", "CHANGELOG.md", "examples/README.md"}
	for _, path := range must(filepath.Glob(root + "/docs/*.md")) {
		all = append(all, "docs/"+filepath.Base(path))
	}
	return all
}

// blocks gives a page's code blocks in one language.
func blocks(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```").FindAllStringSubmatch(read(page), -1) {
		if match[1] == language {
			found = append(found, match[2])
		}
	}
	return found
}

// blockWith gives the page's block that holds some text.
func blockWith(t *testing.T, page, language, text string) string {
	t.Helper()
	for _, block := range blocks(page, language) {
		if strings.Contains(block, text) {
			return block
		}
	}
	t.Fatalf("%s has no block with %q", page, text)
	return ""
}

// commandsIn gives the arguments of each spangraph command in a shell block.
func commandsIn(block string) (commands [][]string) {
	for _, match := range regexp.MustCompile(`(?m)(?:^|\s|/)spangraph ((?:dev|serve|import|compact|token)\b[^#\n]*)`).
		FindAllStringSubmatch(strings.ReplaceAll(block, "\\\n", " "), -1) {
		commands = append(commands, strings.Fields(strings.ReplaceAll(match[1], "'", "")))
	}
	return commands
}

// The commands name hosts and files that are not here, so the program reads their flags and stops at --help.
func TestEveryCommandHasFlagsThatExist(t *testing.T) {
	count := 0
	for _, page := range pages() {
		for _, command := range commandsIn(strings.Join(blocks(page, "sh"), "")) {
			count++
			harness.Run(t, append(command, "--help")...)
		}
	}
	if count < 10 {
		t.Errorf("only %d commands were found", count)
	}
}

func TestEveryQueryRunsOnTheDemo(t *testing.T) {
	client := harness.Start(t, "dev", "--demo", "--otlp-http", "off", "--otlp-grpc", "off", filepath.Join(root, "testdata/shop.traces.jsonl")).Reader(t, "default")
	for _, page := range pages() {
		for _, query := range blocks(page, "graphql") {
			if !strings.HasPrefix(query, "subscription") { // package resolvers runs that one, with spans arriving
				client.Query(t, query)
			}
		}
	}
	got := client.Query(t, blocks("README.md", "graphql")[0])
	harness.Expect(t, got.Get("space.[spanMetrics.rows.#,traces.nodes.#]"), "[5, 3]")
	if got := client.Query(t, blocks("docs/reading.md", "graphql")[0]); got.Get("space.trace.spans.nodes.#").Int() == 0 {
		t.Errorf("the example of one trace gives %s", got)
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) { expectLinks(t, root) }

// expectLinks looks for the targets in a folder that has the manual.
func expectLinks(t *testing.T, folder string) {
	t.Helper()
	for _, page := range pages() {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(read(page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(filepath.Join(folder, target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !strings.Contains(strings.ReplaceAll(strings.ToLower(read(target)), " ", "-"), "#-"+link[2]+"\n") {
				t.Errorf("%s: %s has no heading %s", page, target, link[2])
			}
		}
	}
}
