package tracefile

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"spangraph/internal/fault"
	"spangraph/internal/otlp"
)

func TestFormsOfAFile(t *testing.T) {
	span := spanText(`"name":"café 😀"`)
	line, whole := documentText(span), documentText(span, span)
	lines := line + "\r\n\r\n  \r\n" + line + "\r\n"
	utf16 := func(order unicode.Endianness) string {
		return check(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(lines))
	}
	for name, text := range map[string]string{
		"lines": line + "\n" + line, "CRLF and blank lines": lines, "pretty": pretty(whole), "two pretty": pretty(line) + pretty(line),
		"BOM": "\uFEFF" + lines, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"list": "[" + line + ",\n" + line + "]", "pretty list": pretty("[" + line + "," + line + "]"), "among metrics": line + `{"resourceMetrics":[]}` + line,
		"zstd": zstandard(lines), "a line feed and a brace first": "\n{\n" + whole[1:],
		"gzip": gzipped(lines), "joined gzip": gzipped(line) + gzipped(line), "gzipped UTF-16": gzipped(utf16(unicode.LittleEndian)),
	} {
		if got, _, err := read(t, text, otlp.Limits{}); err != nil || len(got.Records) != 2 || got.Records[1].Name != "café 😀" {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestBadFiles(t *testing.T) {
	good := documentText(spanText()) + "\n"
	for name, c := range map[string]struct {
		text, want string
		stored     int
	}{
		"empty":                        {"", "line 1: the file is empty", 0},
		"blank":                        {"\uFEFF\r\n\n", "line 1: the file is empty", 0},
		"prose":                        {good + "hello there\n" + good, "line 2: not valid JSON: invalid character 'h'", 1},
		"other JSON":                   {good + "\n" + `{"data":{"resourceSpans":[]}}`, `line 3: found a JSON object with the keys ["data"], which is in none`, 1},
		"cut in a string":              {good + good[:70] + "\n" + good, "line 2: not valid JSON: the document that starts here is cut off", 1},
		"cut in a list":                {good + good[:18] + "\n" + good, "line 2: not valid JSON: the document that starts here is cut off", 1},
		"cut in a long file":           {good + good[:19] + "\n" + strings.Repeat(good, 100), "line 2: not valid JSON: the document that starts here is cut off", 1},
		"pretty with a typo":           {strings.Replace(pretty(good), `"spanId":`, `"spanId"`, 1), "line 9: not valid JSON", 0},
		"only metrics":                 {`{"resourceMetrics":[]}`, "line 1: the file holds only OTLP metrics", 0},
		"a cut-off list":               {"[" + good + ",", "line 2: not valid JSON: the list of documents is cut off", 1},
		"a list of numbers":            {"[1,\n2]", "line 1: not valid JSON", 0},
		"a table":                      {"id,name\n1,a\n", "line 1: not valid JSON: invalid character 'i' looking for beginning of value, in \"id,name\". The forms", 0},
		"Zipkin":                       {`[{"traceId":"1","id":"2"}]`, `line 1: found a JSON object with the keys ["traceId", "id"]`, 0},
		"hits without _source":         {`{"hits":{"hits":[{"fields":{}}]}}`, `line 1: found a JSON object with the keys ["fields"]`, 0},
		"cut-off protobuf":             {prefixed(asProtobuf(good)) + prefixed(asProtobuf(good))[:20], "message 2: the message is cut off", 1},
		"a span run into other output": {consoleText + "done" + consoleText, "line ", 1},
		"too deep":                     {strings.Replace(elasticText, `"tokens":7`, `"a":`+strings.Repeat("[", 33)+strings.Repeat("]", 33), 1), "line 1: a value is nested deeper", 0},
		"cut-off gzip":                 {gzipped(good)[:30], "line 1: unexpected EOF", 0},
		"too large":                    {good + documentText(spanText(`"name":"`+strings.Repeat("a", 5000)+`"`)), "line 2: one document is over the size limit of 5000", 1},
	} {
		got, imported, err := read(t, c.text, otlp.Limits{MaxBytes: 5000})
		if err == nil || !strings.HasPrefix(fault.Of(err).Message, "in.json: "+c.want) || len(got.Records) != c.stored || imported.Spans != c.stored {
			t.Errorf("%s: %d stored, %v", name, len(got.Records), err)
		}
	}
}

func TestLongFileIsWrittenInParts(t *testing.T) {
	line := documentText(spanText(`"name":"`+strings.Repeat("a", importBytes/4)+`"`)) + "\n"
	kept := &recorder{}
	imported, err := File{Content: strings.NewReader(strings.Repeat(line, 9)), Space: "sales"}.Import(t.Context(), kept)
	if err != nil || imported.Spans != 9 || len(kept.batches) != 3 || kept.batches[0].Space != "sales" {
		t.Errorf("%+v in %d writes, %v", imported, len(kept.batches), err)
	}
}

func FuzzFile(f *testing.F) {
	for _, seed := range []string{otlpText, consoleText, elasticText, jaegerText, prefixed(asProtobuf(otlpText)), `]"\`, "\xff\xfe{\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, _, err := read(t, text, otlp.Limits{MaxBytes: 1 << 16}); err != nil && !strings.HasPrefix(fault.Of(err).Message, "in.json: ") {
			t.Fatal(err)
		}
	})
}
