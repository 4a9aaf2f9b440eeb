package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// document is a trace of one model call, with 800 and 100 tokens.
func document(n int) string {
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"eee19b7ec3c1b174","name":"chat café",`+
		`"startTimeUnixNano":"1700000000000000000","endTimeUnixNano":"1700000001000000000","attributes":[`+
		`{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}},{"key":"gen_ai.usage.input_tokens","value":{"intValue":"800"}},`+
		`{"key":"gen_ai.usage.output_tokens","value":{"intValue":"100"}}]}]}]}]}`, n)
}

func totals(space string) string {
	return `{space(id:"` + space + `"){spanMetrics(range:{from:"2023-01-01"},groupBy:{dimensions:[NAME]}){rows{key{name}stats{count usage{totalTokens}}}}}}`
}

func totalsOf(calls int) string {
	return fmt.Sprintf(`{"space":{"spanMetrics":{"rows":[{"key":{"name":"chat café"},"stats":{"count":%d,"usage":{"totalTokens":%d}}}]}}}`, calls, calls*900)
}

func TestImportReadsEveryFormAndIsIdempotent(t *testing.T) {
	m := newMachine(t)
	var pretty, zipped bytes.Buffer
	want(t, "indenting", json.Indent(&pretty, []byte(document(1)), "", "  "), nil)
	zipper := gzip.NewWriter(&zipped)
	must(zipper.Write([]byte(document(2) + "\n")))
	want(t, "zipping", zipper.Close(), nil)
	files := map[string][]byte{
		"pretty.json":    pretty.Bytes(),
		"zipped.gz":      zipped.Bytes(),
		"lines.jsonl":    []byte(document(3) + "\n" + document(4)),
		"windows.jsonl":  []byte("\uFEFF" + document(5) + "\r\n\r\n" + document(6) + "\r\n"),
		"powershell.txt": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(document(7) + "\r\n"))),
	}
	words := []string{"import", "--space", "sales"}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		words = append(words, m.file(name, files[name]))
	}
	for range 2 {
		want(t, "the summary", m.succeed(words...), strings.Join([]string{
			"lines.jsonl: 2 spans, 0 log records", "powershell.txt: 1 span, 0 log records", "pretty.json: 1 span, 0 log records",
			"windows.jsonl: 2 spans, 0 log records", "zipped.gz: 1 span, 0 log records",
		}, "\n"))
	}
	piped := m.command("import", "--space", "sales", "-")
	piped.Stdin = strings.NewReader(document(8))
	want(t, "standard input", string(must(piped.Output())), "-: 1 span, 0 log records\n")

	dev := m.start("dev")
	want(t, "the totals", dev.query(dev.printedToken(), totals("sales")), totalsOf(8))
}

func TestImportTellsOfLogLinesWithoutASpanAndSucceeds(t *testing.T) {
	m := newMachine(t)
	line := `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"1","body":{"stringValue":"started"}}]}]}]}`
	output, status := m.run("import", m.file("logs.jsonl", []byte(line)))
	if status != 0 || !strings.Contains(output, "left out 0 spans, 1 log record") {
		t.Errorf("status %d: %s", status, output)
	}
}

func TestImportNamesABadFileAndGoesOn(t *testing.T) {
	m := newMachine(t)
	for _, test := range []struct{ name, content, want string }{
		{"cut.jsonl", document(1) + "\n\n" + document(2)[:90] + "\n", `cut.jsonl: line 3`},
		{"package.json", `{"name": "shop", "version": "1.0.0"}`, "OTLP"},
		{"no-id.jsonl", strings.Replace(document(3), "eee19b7ec3c1b174", "", 1), "no-id.jsonl: left out 1 span"},
		{"absent.jsonl", "", "absent.jsonl: no such file"},
	} {
		if test.content != "" {
			m.file(test.name, []byte(test.content))
		}
		output, status := m.run("import", test.name, m.file("good.jsonl", []byte(document(4))))
		want(t, test.name+": the status", status, 1)
		for _, part := range []string{test.name, test.want, "good.jsonl: 1 span"} {
			wantIn(t, "the output for "+test.name, output, part)
		}
	}
}

func TestImportIntoARunningServer(t *testing.T) {
	m := newMachine(t)
	serve := m.start(withSecret, "serve", "--data-dir", "data", "--otlp-http", anyPort)
	file, to := m.file("run.jsonl", []byte(document(1))), "--to=http://"+serve.otlpHTTP
	token := m.succeed(withSecret, "token", "--space", "sales", "--scope", "traces:write", "--scope", "traces:read")
	withToken := "SPANGRAPH_TOKEN_FILE=" + m.file("token", []byte(token+"\n"))

	for cause, words := range map[string][]string{
		"--to":            {"import", "--data-dir", "data", file},
		"SPANGRAPH_TOKEN": {"import", to, "--space", "sales", file},
		`"sales-eu"`:      {withToken, "import", to, "--space", "sales-eu", file},
	} {
		output, status := m.run(words...)
		want(t, fmt.Sprint("the status of ", words), status, 1)
		wantIn(t, fmt.Sprint(words), output, cause)
	}
	m.succeed(withToken, "SPANGRAPH_DATA_DIR=data", "import", to, "--space", "sales", file)
	want(t, "the totals", serve.query(token, totals("sales")), totalsOf(1))
}
