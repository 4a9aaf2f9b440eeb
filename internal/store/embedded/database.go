package embedded

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/duckdb/duckdb-go/v2"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

const (
	catalog = "store"
	// Small row groups keep checkpoints and memory small, and let a range skip more.
	rowGroupSize = 16384
	maxThreads   = 8
	mibPerThread = 192
)

// errReopened marks a failure after which the database works again.
var errReopened = errors.New("the database was reopened")

// database is a DuckDB file. DuckDB refuses even reads after a failed checkpoint, so then it is opened again.
type database struct {
	path string

	mutex  sync.RWMutex // held for writing only to replace pool
	pool   *sql.DB      // nil while the file cannot be opened
	closed bool
}

func openDatabase(path string) (*database, error) {
	pool, err := attach(path)
	return &database{path: path, pool: pool}, err
}

// attach opens the file from an in-memory database, since only ATTACH takes the row group size.
func attach(path string) (*sql.DB, error) {
	threads := min(max(runtime.GOMAXPROCS(0), 2), maxThreads)
	settings := url.Values{
		"threads":                      {strconv.Itoa(threads)},
		"memory_limit":                 {fmt.Sprintf("%dMiB", threads*mibPerThread)},
		"temp_directory":               {path + ".tmp"},
		"autoinstall_known_extensions": {"false"},
		"autoload_known_extensions":    {"false"},
	}
	enter := fmt.Sprintf("ATTACH IF NOT EXISTS '%s' AS %s (ROW_GROUP_SIZE %d, STORAGE_VERSION 'v1.5.0'); USE %[2]s",
		strings.ReplaceAll(path, "'", "''"), catalog, rowGroupSize)
	connector, err := duckdb.NewConnector("?"+settings.Encode(), func(conn driver.ExecerContext) error {
		_, err := conn.ExecContext(context.Background(), enter, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(4 * threads)
	pool.SetMaxIdleConns(4 * threads)
	if err = pool.Ping(); err == nil {
		err = os.Chmod(path, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return pool, nil
}

func (d *database) close() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	pool := d.pool
	d.pool, d.closed = nil, true
	if pool == nil {
		return nil
	}
	return pool.Close()
}

// transact commits if work succeeds. Ending the context stops the running statement.
func (d *database) transact(ctx context.Context, work func(*transaction) error) error {
	d.mutex.RLock()
	pool := d.pool
	var err error
	if pool != nil {
		err = inTransaction(ctx, pool, work)
	}
	d.mutex.RUnlock()

	switch {
	case pool == nil || isFatal(err):
		return fault.Wrap(errors.Join(err, d.reopen(pool)), fault.Unavailable, "the store cannot use its disk, which may be full; retry later")
	case hasType(err, duckdb.ErrorTypeIO), hasType(err, duckdb.ErrorTypeTransaction):
		return fault.Wrap(err, fault.Unavailable, "the store cannot use its disk, which may be full; retry later")
	case hasType(err, duckdb.ErrorTypeOutOfMemory):
		return fault.Wrap(err, fault.Unavailable, "the store is short of memory; retry, or ask for less at once")
	}
	return err
}

func hasType(err error, errorType duckdb.ErrorType) bool {
	known, ok := errors.AsType[*duckdb.Error](err)
	return ok && known.Type == errorType
}

func isFatal(err error) bool {
	return hasType(err, duckdb.ErrorTypeFatal) || hasType(err, duckdb.ErrorTypeInternal) ||
		err != nil && strings.Contains(err.Error(), "database has been invalidated")
}

func (d *database) reopen(broken *sql.DB) (err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return errClosed
	}
	if d.pool == broken {
		if broken != nil {
			_ = broken.Close() // all that it committed is in the file or its log
		}
		if d.pool, err = attach(d.path); err != nil {
			return err
		}
	}
	return errReopened
}

// transaction is a connection with a transaction open. Unlike sql.Tx, it can reach DuckDB's appender.
type transaction struct {
	ctx    context.Context
	conn   *sql.Conn
	labels map[string]string // those that were looked up, by stand-in
}

func inTransaction(ctx context.Context, pool *sql.DB, work func(*transaction) error) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	lasting := context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(lasting, "BEGIN"); err != nil {
		return err
	}
	if err := work(&transaction{ctx: ctx, conn: conn, labels: map[string]string{}}); err != nil {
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

// among is the condition that a column holds one of at least one of our own numbers. The bounds let
// DuckDB skip the row groups around them.
func among(column string, numbers []int64) string {
	list := make([]byte, 0, 8*len(numbers))
	least, greatest := numbers[0], numbers[0]
	for _, number := range numbers {
		list = append(strconv.AppendInt(list, number, 10), ',')
		least, greatest = min(least, number), max(greatest, number)
	}
	set := string(list[:len(list)-1])
	if len(numbers) > 16 { // one literal is parsed much faster than many
		set = "SELECT unnest('[" + set + "]'::BIGINT[])"
	}
	return fmt.Sprintf("%s BETWEEN %d AND %d AND %[1]s IN (%[4]s)", column, least, greatest, set)
}
