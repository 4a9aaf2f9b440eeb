package embedded

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"spangraph/internal/fault"
)

const (
	catalog = "store"
	// Small row groups keep checkpoints and memory small, and let a range skip more.
	rowGroupSize = 16384
	maxThreads   = 8
	mibPerThread = 192
)

var threads = min(max(runtime.GOMAXPROCS(0), 2), maxThreads)

// maxReads bounds the reads that run at once, which share DuckDB's memory.
var maxReads = 4 * threads

// errReopened marks a failure after which the database works again.
var errReopened = errors.New("the database was reopened")

// database is a DuckDB file. DuckDB refuses even reads after a failed checkpoint, so then it is opened again.
type database struct {
	path   string
	logger *slog.Logger

	mutex  sync.RWMutex // held for writing only to replace pool
	pool   *sql.DB      // nil while the file cannot be opened
	closed bool

	// A transaction takes it before its snapshot, so that it lists every old row that the transaction can see.
	directory atomic.Pointer[directory]
}

func openDatabase(path string, logger *slog.Logger) (*database, error) {
	pool, err := attach(path)
	return &database{path: path, logger: logger, pool: pool}, err
}

// attach opens the file from an in-memory database, since only ATTACH takes the row group size.
func attach(path string) (*sql.DB, error) {
	settings := url.Values{
		"threads":                      {strconv.Itoa(threads)},
		"memory_limit":                 {fmt.Sprintf("%dMiB", threads*mibPerThread)},
		"checkpoint_threshold":         {"48MiB"}, // at the default, most checkpoints write a row group that is not yet full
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
	pool.SetMaxIdleConns(maxReads + 1)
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
		err = inTransaction(ctx, pool, d.directory.Load(), work)
	}
	d.mutex.RUnlock()

	switch {
	case err != nil && strings.Contains(err.Error(), "COMMIT succeeded and is durable"): // only the checkpoint after it failed
		d.logger.Error("the embedded store's checkpoint failed; its disk may be full", "error", errors.Join(err, d.reopen(pool)))
		return nil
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
