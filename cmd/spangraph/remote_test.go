package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"spangraph/internal/export"
)

// withCalls starts a server that has three calls, and gives the variables with which commands reach it.
func withCalls(m machine) (url, token string) {
	dev := m.start("dev", m.file("calls.jsonl", []byte(document(1)+document(2)+document(3))))
	return "SPANGRAPH_URL=http://" + dev.api + "/graphql", "SPANGRAPH_TOKEN=" + dev.printedToken()
}

func (m machine) fail(cause string, words ...string) {
	m.Helper()
	output, status := m.run(words...)
	want(m, "the status, for "+cause, status, 1)
	wantIn(m, "the output", output, cause)
}

func TestExportSavesATable(t *testing.T) {
	m := newMachine(t)
	url, token := withCalls(m)
	wantIn(t, "the summary", m.succeed(url, token, "export", "--from", "2023-01-01", "calls.parquet"), "calls.parquet: ")
	type row struct {
		Name  string `parquet:"name,optional"`
		Input int64  `parquet:"input_tokens,optional"`
	}
	want(t, "the rows", must(parquet.ReadFile[row](filepath.Join(m.home, "calls.parquet"))), "[{chat café 800} {chat café 800} {chat café 800}]")

	// The calls began at 22:13 UTC on the 14th, which in Tokyo is the 15th.
	lines := strings.Split(m.succeed(url, token, "export", "--of", "traces", "--from", "2023-11-15", "--to", "2023-11-16", "--time-zone", "Asia/Tokyo",
		"--filter", `{"traceId": ["00000000000000000000000000000002"]}`, "--attribute", "gen_ai.operation.name", "-"), "\n")
	if len(lines) != 2 || !strings.HasPrefix(lines[1], "00000000000000000000000000000002,2023-11-14T22:13:20.000Z,1000,chat café,") || !strings.HasSuffix(lines[1], ",chat") {
		t.Errorf("the table is %q", lines)
	}

	m.fail("colour", url, token, "export", "--filter", `{"colour": "red"}`, "bad.csv")
	m.fail("csv or parquet", url, token, "export", "--format", "xlsx", "bad.csv")
	m.fail("SPANGRAPH_TOKEN", url, "export", "bad.csv")
	m.fail("401", url, "SPANGRAPH_TOKEN=a.b.c", "export", "bad.csv")
	want(t, "the files of failed exports", must(filepath.Glob(filepath.Join(m.home, "bad*"))), "[]")
}

func TestAFailedExportLeavesTheOldFile(t *testing.T) {
	m := newMachine(t)
	for cause, handler := range map[string]http.HandlerFunc{
		"broke off": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", export.MediaTypes[export.CSV])
			must(io.WriteString(w, "trace_id\n1\n"))
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		},
		"not with a table": func(w http.ResponseWriter, _ *http.Request) { must(io.WriteString(w, "<html>Sign in</html>")) },
		"302":              func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/sign-in", http.StatusFound) },
	} {
		faulty := httptest.NewServer(handler)
		m.fail(cause, "SPANGRAPH_TOKEN=any", "export", "--url", faulty.URL, m.file("calls.csv", []byte("old")))
		faulty.Close()
		files := must(filepath.Glob(filepath.Join(m.home, "calls*")))
		want(t, "the files", []any{len(files), string(must(os.ReadFile(files[0])))}, []any{1, "old"})
	}
}

func TestQueryRunsADocument(t *testing.T) {
	m := newMachine(t)
	url, token := withCalls(m)
	const operations = `query Count($from: DateTime) { space { traces(range: {from: $from}) { totalCount } } }
		query Names($first: Int!) { space { traces(range: {from: "2023-01-01"}, first: $first) { nodes { name } } } }`
	expect := func(input, data string, words ...string) {
		t.Helper()
		command := m.command(append([]string{url, token, "query"}, words...)...)
		command.Stdin = strings.NewReader(input)
		var reply struct{ Data json.RawMessage }
		var got bytes.Buffer
		output, err := command.Output()
		want(t, "the errors", []error{err, json.Unmarshal(output, &reply), json.Compact(&got, reply.Data)}, make([]error, 3))
		want(t, "the data", &got, data)
	}
	expect("", `{"spaces":[{"id":"default"}]}`, "{ spaces { id } }")
	expect("", `{"space":{"traces":{"totalCount":3}}}`, m.file("q.graphql", []byte("\uFEFF"+operations)), "--operation", "Count", "--var", "from=2023-01-01")
	expect(operations, `{"space":{"traces":{"nodes":[{"name":"chat café"}]}}}`, "-", "--operation", "Names", "--variables", `{"first": 1}`)

	m.fail(`"nope"`, url, token, "query", "{ nope }")
	m.fail("Europe/Berlin", url, token, "query", `{ space { id traces(range: {timeZone: "Berlin"}) { totalCount } } }`)
	m.fail("no such file", url, token, "query", "absent.graphql")
	m.fail("JSON object", url, token, "query", "q.graphql", "--variables", "[1]")
}
