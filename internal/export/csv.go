package export

import (
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"spangraph/internal/fault"
)

type csvEncoder struct {
	raw     io.Writer
	out     *csv.Writer
	columns []column
	begun   bool
}

func newCSV(w io.Writer, columns []column) *csvEncoder {
	return &csvEncoder{raw: w, out: csv.NewWriter(w), columns: columns}
}

func (e *csvEncoder) begin() error {
	if e.begun {
		return nil
	}
	e.begun = true
	names := make([]string, len(e.columns))
	for i, c := range e.columns {
		names[i] = c.name
	}
	names[0] = "\uFEFF" + names[0] // without it, Excel takes UTF-8 for a local code page
	return e.out.Write(names)
}

func (e *csvEncoder) write(rows int, columns []values) error {
	err, record := e.begin(), make([]string, len(columns))
	for row := 0; row < rows && err == nil; row++ {
		for i := range columns {
			record[i] = cell(e.columns[i].columnType, &columns[i], row)
		}
		err = e.out.Write(record)
	}
	e.out.Flush()
	return e.out.Error()
}

func (e *csvEncoder) finish() error { return e.write(0, nil) }

// spoil leaves a quotation mark open, which strict readers refuse and a spreadsheet shows.
func (e *csvEncoder) spoil(cause error) {
	if e.begun {
		_, _ = io.WriteString(e.raw, `"THIS FILE IS INCOMPLETE: `+strings.ReplaceAll(fault.Of(cause).Message, `"`, "'")) // the caller may have left
	}
}

func cell(of columnType, from *values, row int) string {
	switch {
	case of == text:
		return asText(from.texts[row])
	case math.IsNaN(from.numbers[row]):
		return ""
	case of == timestamp:
		return time.UnixMilli(int64(from.numbers[row])).UTC().Format("2006-01-02T15:04:05.000Z")
	}
	return strconv.FormatFloat(from.numbers[row], 'f', -1, 64)
}

var (
	// Where the list separator is a semicolon, a spreadsheet starts a new cell after one, and then at line ends too.
	formulaStart   = regexp.MustCompile(`(^|[;\t\r\n])([\s"\x00]*[-=+@＝＋－＠])`)
	negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)
)

// asText puts an apostrophe wherever a spreadsheet could see a formula begin.
func asText(value string) string {
	mayStart := value != "" && (value[0] < '0' || value[0] == '=' || value[0] == '@' || value[0] > 'z')
	if !mayStart && !strings.ContainsAny(value, ";\t\r\n") || negativeNumber.MatchString(value) {
		return value
	}
	return formulaStart.ReplaceAllString(value, "$1'$2")
}
