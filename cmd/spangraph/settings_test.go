package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestDocsListEverySetting(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/deployment.md")))
	_, settings, _ := strings.Cut(page, "\n## Settings\n")
	defaults, exists := map[string]string{}, map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| `--([a-z-]+)` \\|([^|]*)\\|").FindAllStringSubmatch(settings, -1) {
		defaults[row[1]] = strings.TrimSpace(row[2])
	}
	for _, command := range newParser().Model.Children {
		for _, flag := range command.Flags {
			if slices.Contains(flag.Envs, "-") || len(flag.Envs) == 0 { // it belongs to one call, and is no setting
				continue
			}
			exists[flag.Name] = true
			listed, ok := defaults[flag.Name]
			if !ok || (flag.Default == "") != (listed == "") || flag.Default != "" && !strings.Contains(listed, "`"+flag.Default+"`") {
				t.Errorf("%s --%s has the default %q; the docs have a row: %t, which says %q", command.Name, flag.Name, flag.Default, ok, listed)
			}
			want(t, "the variable of --"+flag.Name, flag.Envs, []string{"SPANGRAPH_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))})
		}
	}
	for name := range defaults {
		want(t, "the docs' --"+name+" exists", exists[name], true)
	}
	for _, name := range regexp.MustCompile(`SPANGRAPH_\w+`).FindAllString(string(must(os.ReadFile("secrets.go"))), -1) {
		wantIn(t, "the docs", settings, "| `"+name+"` |")
	}
}
