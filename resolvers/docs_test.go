package resolvers_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheGuidesQueriesRun(t *testing.T) {
	guide, err := os.ReadFile("../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	queries := regexp.MustCompile("(?s)```graphql\n(.*?)```").FindAllStringSubmatch(string(guide), -1)
	if len(queries) == 0 {
		t.Fatal("the guide has no queries")
	}
	c := newClient(t, shopSpace())
	c.grant.Spaces = []string{"shop"}
	for _, query := range queries {
		next := c.start("", query[1], nil)
		if strings.HasPrefix(query[1], "subscription") {
			c.write(crowd(1))
		}
		if response := next(); len(response.Errors) > 0 {
			t.Errorf("%s%v", query[1], response.Errors)
		}
	}
}
