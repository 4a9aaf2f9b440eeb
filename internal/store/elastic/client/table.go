package client

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"spangraph/internal/trace"
)

// Table is a result of ES|QL. A cell has one of the types of trace.Attributes, and its text is part of the whole reply.
type Table struct {
	Rows    int
	Columns map[string][]any
}

// Cell gives nil in a column that the result lacks.
func (t *Table) Cell(column string, row int) any {
	if values := t.Columns[column]; values != nil {
		return values[row]
	}
	return nil
}

// Text reads null as the empty text.
func (t *Table) Text(column string, row int) string {
	text, _ := t.Cell(column, row).(string)
	return text
}

// Long reads null as 0.
func (t *Table) Long(column string, row int) int64 {
	value, _ := t.Cell(column, row).(int64)
	return value
}

// Double reads null as 0.
func (t *Table) Double(column string, row int) float64 {
	value, _ := trace.AsNumber(t.Cell(column, row))
	return value
}

func readTable(data []byte) (*Table, error) {
	text := string(data)
	if !gjson.Valid(text) {
		return nil, errUnreadable
	}
	var names []gjson.Result
	var values gjson.Result
	var partial bool
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "is_partial":
			partial = value.Bool()
		case "columns":
			names = value.Get("#.name").Array()
		case "values":
			values = value
		}
		return true
	})
	t := &Table{Columns: map[string][]any{}}
	values.ForEach(func(i, column gjson.Result) bool {
		cells := readColumn(column, t.Rows)
		if partial = partial || int(i.Int()) >= len(names) || i.Int() > 0 && len(cells) != t.Rows; !partial {
			t.Rows, t.Columns[names[i.Int()].Str] = len(cells), cells
		}
		return !partial
	})
	if partial || len(names) == 0 {
		return nil, ErrPartial
	}
	return t, nil
}

// fewTexts is how many texts of a column are shared. Most columns repeat a few.
const fewTexts = 64

func readColumn(column gjson.Result, rows int) []any {
	cells, texts := make([]any, 0, rows), map[string]any{}
	column.ForEach(func(_, value gjson.Result) bool {
		var cell any
		if value.Type != gjson.String || len(texts) == fewTexts {
			cell = cellOf(value)
		} else if cell = texts[value.Str]; cell == nil {
			cell = value.Str
			texts[value.Str] = cell
		}
		cells = append(cells, cell)
		return true
	})
	return cells
}

func cellOf(value gjson.Result) any {
	switch value.Type {
	case gjson.Null:
		return nil
	case gjson.String:
		return value.Str
	case gjson.Number:
		return Native(json.Number(value.Raw))
	case gjson.JSON:
		var items []any
		for _, item := range value.Array() {
			items = append(items, cellOf(item))
		}
		return items
	default:
		return value.Bool()
	}
}

// Native turns decoded JSON into the types of trace.Attributes, in place.
func Native(value any) any {
	switch v := value.(type) {
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return whole
		} else if number, err := v.Float64(); err == nil {
			return number
		}
		return v.String()
	case []any:
		for i := range v {
			v[i] = Native(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = Native(v[key])
		}
	}
	return value
}
