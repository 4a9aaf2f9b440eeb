package client

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

// Column has the cells of one column with hardly any pointers, since following those of large results would keep the collector busy.
type Column struct {
	kinds  []cellKind
	values []int64
	text   strings.Builder
	others []any
}

// cellKind says what a cell's value is.
type cellKind uint8

const (
	nullCell   cellKind = iota
	longCell            // the number itself
	doubleCell          // the number's bits
	textCell            // its offset in text, and in the lower half its length
	otherCell           // its place in others
)

// IsNull is quicker than At.
func (c *Column) IsNull(row int) bool { return c.kinds[row] == nullCell }

// AllNull also holds for a column that the result lacks.
func (c *Column) AllNull() bool {
	return c == nil || !slices.ContainsFunc(c.kinds, func(kind cellKind) bool { return kind != nullCell })
}

// At gives a cell.
func (c *Column) At(row int) any {
	switch c.kinds[row] {
	case longCell:
		return c.values[row]
	case doubleCell:
		return math.Float64frombits(uint64(c.values[row]))
	case textCell:
		return c.textAt(c.values[row])
	case otherCell:
		return c.others[c.values[row]]
	default:
		return nil
	}
}

// Same reports whether two cells are known to be equal.
func (c *Column) Same(a, b int) bool { return c.kinds[a] == c.kinds[b] && c.values[a] == c.values[b] }

func (c *Column) textAt(value int64) string {
	return c.text.String()[value>>32:][:value&math.MaxUint32]
}

func (c *Column) add(kind cellKind, value int64) {
	c.kinds, c.values = append(c.kinds, kind), append(c.values, value)
}

func (c *Column) addOther(value any) {
	c.add(otherCell, int64(len(c.others)))
	c.others = append(c.others, value)
}

// addNumber reads a number as Native does.
func (c *Column) addNumber(number jx.Num) {
	if number.IsInt() {
		if whole, err := strconv.ParseInt(string(number), 10, 64); err == nil {
			c.add(longCell, whole)
			return
		}
	}
	if double, err := strconv.ParseFloat(string(number), 64); err == nil {
		c.add(doubleCell, int64(math.Float64bits(double)))
	} else {
		c.addOther(string(number))
	}
}

// fewTexts is how many texts of a column are shared. Most columns repeat a few.
const fewTexts = 64

func readColumn(list *jx.Decoder, expected int) (*Column, error) {
	c, shared := &Column{kinds: make([]cellKind, 0, expected), values: make([]int64, 0, expected)}, map[string]int64{}
	lastText, lastRow := "", -1
	return c, list.Arr(func(d *jx.Decoder) error {
		switch d.Next() {
		case jx.Null:
			c.add(nullCell, 0)
			return d.Null()
		case jx.String:
		default:
			return c.readOther(d)
		}
		text, err := d.StrBytes()
		if lastRow >= 0 && string(text) == lastText {
			c.add(c.kinds[lastRow], c.values[lastRow])
			return err
		}
		lastRow = len(c.kinds)
		if place, known := shared[string(text)]; known {
			c.add(otherCell, place)
			lastText = c.others[place].(string)
		} else if len(shared) < fewTexts {
			lastText = string(text)
			shared[lastText] = int64(len(c.others))
			c.addOther(lastText)
		} else {
			c.add(textCell, int64(c.text.Len())<<32|int64(len(text)))
			c.text.Write(text)
			lastText = c.textAt(c.values[lastRow])
		}
		return err
	})
}

func (c *Column) readOther(d *jx.Decoder) error {
	switch d.Next() {
	case jx.Number:
		number, err := d.Num()
		c.addNumber(number)
		return err
	case jx.Array:
		list, err := readColumn(d, 0)
		items := make([]any, len(list.kinds))
		for i := range items {
			items[i] = list.At(i)
		}
		c.addOther(items)
		return err
	default:
		value, err := d.Bool()
		c.addOther(value)
		return err
	}
}
