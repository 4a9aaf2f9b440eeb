// Package export writes spans, traces or scores as a table, in CSV or Parquet.
package export

import (
	"context"
	"io"

	"spangraph/internal/access"
	"spangraph/internal/fault"
	"spangraph/internal/query"
)

// The tables.
const (
	Spans  = "spans"
	Traces = "traces"
	Scores = "scores"
)

// The formats.
const (
	CSV     = "csv"
	Parquet = "parquet"
)

// MediaTypes has that of each format.
var MediaTypes = map[string]string{CSV: "text/csv; charset=utf-8", Parquet: "application/vnd.apache.parquet"}

// Request names a table. For scores, the range and the filter choose the traces that they are about.
type Request struct {
	Of, Format string
	Space      string
	Range      query.Range
	Filter     query.Filter
	Attributes []query.Attribute
}

type columnType int

const (
	text columnType = iota
	integer
	decimal
	timestamp // in milliseconds
)

type column struct {
	name string
	columnType
}

// values are one column of some rows. An empty text and NaN are missing values.
type values struct {
	texts   []string
	numbers []float64
}

// encoder writes nothing before its first rows, so that an early failure can still be a refusal.
type encoder interface {
	write(rows int, columns []values) error
	finish() error
	// spoil keeps what was written from passing for a whole file.
	spoil(cause error)
}

// Write streams the table, in memory that does not grow with it. It calls progress after each block of rows.
func Write(ctx context.Context, w io.Writer, reader *access.Reader, r Request, progress func()) error {
	columns, fill := rowTable(r)
	if r.Of == Scores {
		columns, fill = scoreTable(r)
	}
	var out encoder = newCSV(w, columns)
	if r.Format == Parquet {
		out = newParquet(w, columns)
	}
	write := func(rows int, columns []values) error {
		defer progress()
		if rows == 0 {
			return nil
		}
		return out.write(rows, columns)
	}
	if err := fault.Contained(func() error { return fill(ctx, reader, write) })(); err != nil {
		out.spoil(err)
		return err
	}
	return out.finish()
}

// filler reads a table's rows, a block at a time.
type filler func(ctx context.Context, reader *access.Reader, write func(rows int, columns []values) error) error
