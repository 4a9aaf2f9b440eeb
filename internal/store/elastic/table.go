package elastic

import (
	"unsafe"

	jsoniter "github.com/json-iterator/go"

	"spangraph/internal/trace"
)

// table is a result, column by column.
type table struct {
	rows    int
	columns map[string][]any
}

func (t *table) cut() bool { return t.rows >= maxRows }

// A cell that is null, or in a column that the result lacks, reads as zero.

func (t *table) cell(column string, row int) any {
	if values := t.columns[column]; values != nil {
		return values[row]
	}
	return nil
}

func (t *table) text(column string, row int) string {
	text, _ := t.cell(column, row).(string)
	return text
}

func (t *table) long(column string, row int) int64 {
	value, _ := t.cell(column, row).(int64)
	return value
}

func (t *table) double(column string, row int) float64 {
	value, _ := trace.AsNumber(t.cell(column, row))
	return value
}

// columnValues holds cells in the types of trace.Attributes. Most columns repeat a few texts, and
// allocating each anew took a fifth of the time of a scan.
type columnValues [][]any

// fewTexts is how many texts of a column are shared.
const fewTexts = 64

func init() {
	jsoniter.RegisterTypeDecoderFunc("elastic.columnValues", func(target unsafe.Pointer, reader *jsoniter.Iterator) {
		columns := (*columnValues)(target)
		for rows := 0; reader.ReadArray() && reader.Error == nil; {
			cells := readColumn(reader, rows)
			*columns, rows = append(*columns, cells), len(cells)
		}
	})
}

func readColumn(reader *jsoniter.Iterator, rows int) []any {
	cells, texts := make([]any, 0, rows), map[string]any{}
	for reader.ReadArray() && reader.Error == nil {
		switch {
		case reader.WhatIsNext() == jsoniter.NumberValue:
			cells = append(cells, nativeNumber(reader.ReadNumber()))
		case reader.WhatIsNext() == jsoniter.StringValue && len(texts) < fewTexts:
			text := reader.ReadString()
			cell := texts[text]
			if cell == nil {
				cell = text
				texts[text] = cell
			}
			cells = append(cells, cell)
		default:
			cells = append(cells, native(reader.Read()))
		}
	}
	return cells
}
