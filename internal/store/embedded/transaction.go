package embedded

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/duckdb/duckdb-go/v2"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

// transaction is a connection with a transaction open. Unlike sql.Tx, it can reach DuckDB's appender.
type transaction struct {
	ctx       context.Context
	conn      *sql.Conn
	directory *directory
	labels    map[string]string // those that were looked up, by stand-in
}

func inTransaction(ctx context.Context, pool *sql.DB, known *directory, work func(*transaction) error) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	lasting := context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(lasting, "BEGIN"); err != nil {
		return err
	}
	tx := &transaction{ctx: ctx, conn: conn, directory: known, labels: map[string]string{}}
	if err := fault.Contained(func() error { return work(tx) })(); err != nil {
		_, undoErr := conn.ExecContext(lasting, "ROLLBACK")
		return errors.Join(err, undoErr)
	}
	_, err = conn.ExecContext(lasting, "COMMIT")
	return err
}

func (tx *transaction) exec(statement string, args ...any) error {
	store.TallyOf(tx.ctx).Requests.Add(1)
	_, err := tx.conn.ExecContext(tx.ctx, statement, args...)
	return err
}

// each scans every row into the same targets, and calls visit after each. DuckDB has the whole
// result by then, so visit may use the transaction.
func (tx *transaction) each(statement string, args, targets []any, visit func() error) error {
	store.TallyOf(tx.ctx).Requests.Add(1)
	rows, err := tx.conn.QueryContext(tx.ctx, statement, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// column gives the one column of a result.
func column[T any](tx *transaction, statement string, args ...any) (values []T, err error) {
	var value T
	err = tx.each(statement, args, []any{&value}, func() error {
		values = append(values, value)
		return nil
	})
	return values, err
}

// single gives the value of a result that has exactly one.
func single[T any](tx *transaction, statement string, args ...any) (value T, err error) {
	err = tx.each(statement, args, []any{&value}, func() error { return nil })
	return value, err
}

// insert appends rows to a table. It keeps no hold on a row, so the sequence may reuse one.
func (tx *transaction) insert(table string, rows func(yield func([]driver.Value) bool)) error {
	return tx.conn.Raw(func(conn any) (err error) {
		var appender *duckdb.Appender
		for row := range rows {
			if appender == nil {
				if appender, err = duckdb.NewAppender(conn.(driver.Conn), catalog, "main", table); err != nil {
					return err
				}
			}
			if err = appender.AppendRow(row...); err != nil {
				break
			}
		}
		if appender == nil {
			return nil
		}
		return errors.Join(err, appender.Close())
	})
}
