package export

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// groupRows is about the size of a row group, which is held in memory until it is whole.
const groupRows = 65_536

type parquetEncoder struct {
	out     *parquet.GenericWriter[any]
	columns []column
	pending int
	buffer  []parquet.Value
}

var nodes = map[columnType]parquet.Node{
	text: parquet.String(), integer: parquet.Int(64), decimal: parquet.Leaf(parquet.DoubleType), timestamp: parquet.Timestamp(parquet.Millisecond),
}

// ordered keeps the order of its columns, which a parquet.Group sorts by name.
type ordered struct {
	parquet.Group
	columns []column
}

func (o ordered) Fields() []parquet.Field {
	place := func(field parquet.Field) int {
		return slices.IndexFunc(o.columns, func(c column) bool { return c.name == field.Name() })
	}
	return slices.SortedFunc(slices.Values(o.Group.Fields()), func(a, b parquet.Field) int { return place(a) - place(b) })
}

func newParquet(w io.Writer, columns []column) *parquetEncoder {
	group := parquet.Group{}
	for _, c := range columns {
		node := parquet.Optional(nodes[c.columnType])
		if c.columnType == text && !strings.HasSuffix(c.name, "span_id") {
			node = parquet.Encoded(node, &parquet.RLEDictionary)
		} else {
			node = parquet.Encoded(node, &parquet.Plain)
		}
		group[c.name] = node
	}
	return &parquetEncoder{out: parquet.NewGenericWriter[any](w, parquet.NewSchema("rows", ordered{group, columns}), parquet.Compression(&parquet.Snappy)), columns: columns}
}

func (e *parquetEncoder) write(rows int, columns []values) error {
	for i, writer := range e.out.ColumnWriters() {
		e.buffer = e.buffer[:0]
		for row := range rows {
			value := valueOf(e.columns[i].columnType, &columns[i], row)
			defined := 1
			if value.IsNull() {
				defined = 0
			}
			e.buffer = append(e.buffer, value.Level(0, defined, i))
		}
		if _, err := writer.WriteRowValues(e.buffer); err != nil {
			return err
		}
	}
	if e.pending += rows; e.pending < groupRows {
		return nil
	}
	e.pending = 0
	return e.out.Flush()
}

func valueOf(of columnType, from *values, row int) parquet.Value {
	switch {
	case of == text && from.texts[row] != "":
		return parquet.ByteArrayValue([]byte(from.texts[row]))
	case of == text || math.IsNaN(from.numbers[row]):
		return parquet.NullValue()
	case of == decimal:
		return parquet.DoubleValue(from.numbers[row])
	}
	return parquet.Int64Value(int64(from.numbers[row]))
}

func (e *parquetEncoder) finish() error { return e.out.Close() }

// spoil has nothing to do, since no reader opens a file without its footer.
func (*parquetEncoder) spoil(error) {}
