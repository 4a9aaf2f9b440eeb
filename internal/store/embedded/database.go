package embedded

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	"github.com/mattn/go-sqlite3"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

// schema holds what was received, which is all that the format version covers, and then what is read from its content.
const schema = `
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value ANY NOT NULL) STRICT;
CREATE TABLE IF NOT EXISTS spaces (
	number INTEGER PRIMARY KEY,
	id TEXT NOT NULL UNIQUE,
	spans INTEGER NOT NULL DEFAULT 0,
	changes INTEGER NOT NULL DEFAULT 0,  -- counts each change to a trace
	deletions INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE TABLE IF NOT EXISTS traces (
	number INTEGER PRIMARY KEY AUTOINCREMENT,
	space INTEGER NOT NULL,
	id BLOB NOT NULL,
	changed INTEGER NOT NULL,  -- its space's count of changes at its last
	spans INTEGER NOT NULL,
	latest INTEGER NOT NULL,   -- the last time of its spans, or while it has none of its logs' arrival, in milliseconds
	cut INTEGER NOT NULL,      -- 1 if spans past a limit were rejected
	unread INTEGER NOT NULL,   -- see unread.go
	bare INTEGER NOT NULL      -- 1 if all content has been taken from it
) STRICT;
CREATE UNIQUE INDEX IF NOT EXISTS traces_by_id ON traces (space, id);
CREATE INDEX IF NOT EXISTS traces_by_change ON traces (space, changed);
CREATE INDEX IF NOT EXISTS traces_by_age ON traces (latest);
CREATE INDEX IF NOT EXISTS traces_unread ON traces (unread) WHERE unread > 1;
CREATE TABLE IF NOT EXISTS origins (number INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB NOT NULL UNIQUE, uses INTEGER NOT NULL, data BLOB NOT NULL) STRICT;
CREATE TABLE IF NOT EXISTS chunks (trace INTEGER NOT NULL, origins TEXT NOT NULL, data BLOB NOT NULL) STRICT;
CREATE INDEX IF NOT EXISTS chunks_by_trace ON chunks (trace);
CREATE TABLE IF NOT EXISTS blocks (trace INTEGER NOT NULL, first INTEGER NOT NULL, data BLOB NOT NULL) STRICT;
CREATE INDEX IF NOT EXISTS blocks_by_trace ON blocks (trace, first);

CREATE TABLE IF NOT EXISTS scores ( -- see scores.go
	space INTEGER NOT NULL,
	target TEXT NOT NULL,
	key BLOB NOT NULL,
	time INTEGER NOT NULL,
	carrier INTEGER NOT NULL, -- the number of the trace that it came in, or 0
	changed INTEGER NOT NULL,
	data BLOB,                -- null once it is deleted
	explained INTEGER NOT NULL,
	UNIQUE (space, target, key)
) STRICT;
CREATE INDEX IF NOT EXISTS scores_by_carrier ON scores (carrier) WHERE carrier > 0;
CREATE INDEX IF NOT EXISTS scores_of_responses ON scores (space, changed) WHERE target GLOB 'r*';

CREATE TABLE IF NOT EXISTS turns (trace INTEGER PRIMARY KEY, input TEXT NOT NULL, output TEXT NOT NULL) STRICT;
CREATE TABLE IF NOT EXISTS sayings (trace INTEGER NOT NULL, texts BLOB NOT NULL, spans BLOB NOT NULL) STRICT;
CREATE INDEX IF NOT EXISTS sayings_by_trace ON sayings (trace);
CREATE TABLE IF NOT EXISTS repeats (trace INTEGER PRIMARY KEY, calls BLOB NOT NULL) STRICT;
`

// pageBytes is twice the default, which chunks would leave a tenth empty.
const pageBytes = 8192

// traceTables have a column "trace" with a trace's number.
var traceTables = []string{"chunks", "blocks", "turns", "sayings", "repeats"}

// database is a SQLite file. One connection writes, and any number read beside it.
type database struct{ writer, readers *sql.DB }

func openDatabase(path string) (*database, error) {
	// SQLite gives its other files the mode of this one.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	address := (&url.URL{Scheme: "file", Path: "/" + filepath.ToSlash(path)}).String() + "?_busy_timeout=60000&_mutex=no"
	d := new(database)
	d.writer, _ = sql.Open("sqlite3", address+"&_synchronous=FULL&_txlock=immediate&_cache_size=-32768") // it only checks the driver's name
	d.readers, _ = sql.Open("sqlite3", address+"&_query_only=true&_cache_size=-4096")
	d.writer.SetMaxOpenConns(1)
	d.readers.SetMaxIdleConns(2 * runtime.GOMAXPROCS(0))
	if err = file.Close(); err == nil {
		// The size of pages must be set before the journal's mode.
		_, err = d.writer.Exec(fmt.Sprintf("PRAGMA page_size = %d; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 3000;", pageBytes) + schema)
	}
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

func (d *database) close() error { return errors.Join(d.readers.Close(), d.writer.Close()) }

// transaction keeps the first error, after which its statements do nothing.
type transaction struct {
	ctx        context.Context
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

// read runs work on one snapshot.
func (d *database) read(ctx context.Context, work func(*transaction)) error {
	return transact(ctx, d.readers, work)
}

// write commits unless work fails.
func (d *database) write(ctx context.Context, work func(*transaction)) error {
	return transact(ctx, d.writer, work)
}

func transact(ctx context.Context, pool *sql.DB, work func(*transaction)) error {
	store.TallyOf(ctx).Requests.Add(1)
	// The driver would start a goroutine for each row of a context that can end.
	tx, err := pool.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return explain(err)
	}
	t := &transaction{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}}
	t.fail(fault.Contained(func() error {
		work(t)
		return nil
	})())
	if t.err != nil {
		_ = tx.Rollback() // SQLite may have done so already
		return explain(t.err)
	}
	return explain(tx.Commit())
}

func explain(err error) error {
	if known, ok := errors.AsType[sqlite3.Error](err); ok && (known.Code == sqlite3.ErrFull || known.Code == sqlite3.ErrIoErr || known.Code == sqlite3.ErrCantOpen) {
		return fault.Wrap(err, fault.Unavailable, "the store cannot use its disk, which may be full; retry later")
	}
	return err
}

func (t *transaction) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// ok reports whether the work can go on.
func (t *transaction) ok() bool {
	t.fail(t.ctx.Err())
	return t.err == nil
}

func (t *transaction) prepared(statement string) *sql.Stmt {
	if t.ok() && t.statements[statement] == nil {
		t.statements[statement], t.err = t.tx.Prepare(statement) //nolint:sqlclosecheck // the transaction's end closes it
	}
	return t.statements[statement]
}

// exec gives the number of the row that it inserted, if any.
func (t *transaction) exec(statement string, args ...any) (number int64) {
	if prepared := t.prepared(statement); t.err == nil { //nolint:sqlclosecheck // as above
		var result sql.Result
		if result, t.err = prepared.Exec(args...); t.err == nil {
			number, t.err = result.LastInsertId()
		}
	}
	return number
}

// each scans every row into the same targets, and calls visit after each unless that is nil.
func (t *transaction) each(statement string, args, targets []any, visit func()) {
	prepared := t.prepared(statement) //nolint:sqlclosecheck // as above
	if t.err != nil {
		return
	}
	rows, err := prepared.Query(args...)
	if t.fail(err); err != nil {
		return
	}
	defer rows.Close()
	for t.ok() && rows.Next() {
		if t.fail(rows.Scan(targets...)); t.err == nil && visit != nil {
			visit()
		}
	}
	t.fail(rows.Err())
}

// value gives that of a result's last row, or the zero value.
func value[T any](t *transaction, statement string, args ...any) (v T) {
	t.each(statement, args, []any{&v}, nil)
	return v
}

// list gives numbers in the form that json_each takes.
func list[T ~int64](numbers []T) string {
	text, _ := json.Marshal(append([]T{}, numbers...)) // numbers always can be
	return string(text)
}

const among = "IN (SELECT value FROM json_each(?))"
