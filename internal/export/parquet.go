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
	bytes   []byte // of the texts in buffer; the writer copies them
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
		e.buffer = slices.Grow(e.buffer[:0], rows)[:rows]
		if of := e.columns[i].columnType; of == text {
			e.putTexts(i, columns[i].texts)
		} else {
			e.putNumbers(i, of, columns[i].numbers)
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

// putTexts makes one value for a run of equal texts, as the spans of a trace have in most columns.
func (e *parquetEncoder) putTexts(place int, texts []string) {
	null := parquet.NullValue().Level(0, 0, place)
	e.bytes = e.bytes[:0]
	for row := range e.buffer {
		switch {
		case texts[row] == "":
			e.buffer[row] = null
		case row > 0 && texts[row] == texts[row-1]:
			e.buffer[row] = e.buffer[row-1]
		default:
			start := len(e.bytes)
			e.bytes = append(e.bytes, texts[row]...)
			e.buffer[row] = parquet.ByteArrayValue(e.bytes[start:]).Level(0, 1, place)
		}
	}
}

func (e *parquetEncoder) putNumbers(place int, of columnType, numbers []float64) {
	null, zero := parquet.NullValue().Level(0, 0, place), parquet.Int64Value(0).Level(0, 1, place)
	for row := range e.buffer {
		switch number := numbers[row]; {
		case math.IsNaN(number):
			e.buffer[row] = null
		case of == decimal:
			e.buffer[row] = parquet.DoubleValue(number).Level(0, 1, place)
		case number == 0:
			e.buffer[row] = zero
		default:
			e.buffer[row] = parquet.Int64Value(int64(number)).Level(0, 1, place)
		}
	}
}

func (e *parquetEncoder) finish() error { return e.out.Close() }

// spoil has nothing to do, since no reader opens a file without its footer.
func (*parquetEncoder) spoil(error) {}
