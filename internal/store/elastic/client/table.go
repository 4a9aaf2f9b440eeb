package client

import (
	"encoding/json"

	"github.com/go-faster/jx"

	"spangraph/internal/trace"
)

// Table is a result of ES|QL. A cell has one of the types of trace.Attributes.
type Table struct {
	Rows    int
	Columns map[string]*Column
}

// Cell gives nil in a column that the result lacks.
func (t *Table) Cell(column string, row int) any {
	if cells := t.Columns[column]; cells != nil {
		return cells.At(row)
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
	var names []string
	var columns []*Column
	var partial bool
	t, reply := &Table{Columns: map[string]*Column{}}, jx.DecodeBytes(data)
	err := reply.Obj(func(d *jx.Decoder, key string) (err error) {
		switch key {
		case "is_partial":
			partial, err = d.Bool()
			return err
		case "columns":
			return d.Arr(func(d *jx.Decoder) error {
				name, err := readName(d)
				names = append(names, name)
				return err
			})
		case "values":
			return d.Arr(func(d *jx.Decoder) error {
				cells, err := readColumn(d, t.Rows)
				t.Rows, columns = len(cells.kinds), append(columns, cells)
				return err
			})
		}
		return d.Skip()
	})
	if err != nil || reply.Next() != jx.Invalid {
		return nil, errUnreadable
	} else if partial || len(names) == 0 || len(columns) > len(names) {
		return nil, ErrPartial
	}
	for i, cells := range columns {
		if t.Columns[names[i]] = cells; len(cells.kinds) != t.Rows {
			return nil, ErrPartial
		}
	}
	return t, nil
}

func readName(column *jx.Decoder) (name string, err error) {
	err = column.Obj(func(d *jx.Decoder, key string) (err error) {
		if key != "name" {
			return d.Skip()
		}
		name, err = d.Str()
		return err
	})
	return name, err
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
