// Package format2 reads the DuckDB file of a data folder of format 2, so that it can be migrated. It changes nothing.
package format2

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2" // the driver

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// Files lists what belongs to the database at a path, whether it exists or not.
func Files(path string) []string { return []string{path, path + ".wal", path + ".tmp"} }

// Describe gives the size of the database, and a text that changes when it is written to.
func Describe(path string) (bytes int64, stamp string) {
	for _, file := range Files(path)[:2] {
		if info, err := os.Stat(file); err == nil {
			bytes, stamp = bytes+info.Size(), fmt.Sprint(stamp, info.Size(), info.ModTime().UnixNano(), ";")
		}
	}
	return bytes, stamp
}

// Reader reads one database.
type Reader struct {
	db *sql.DB
}

// Open also takes in the log that a killed process left.
func Open(ctx context.Context, path string) (*Reader, error) {
	db, err := sql.Open("duckdb", "?threads=2&memory_limit=384MiB&autoinstall_known_extensions=false&autoload_known_extensions=false&temp_directory=")
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, fmt.Sprintf("ATTACH '%s' AS store (READ_ONLY)", strings.ReplaceAll(path, "'", "''"))); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Reader{db: db}, nil
}

// Close frees the database's memory.
func (r *Reader) Close() error { return r.db.Close() }

// Spans counts the spans in the chunks up to an id, and in all.
func (r *Reader) Spans(ctx context.Context, upTo int64) (done, all int64, err error) {
	err = r.db.QueryRowContext(ctx, "SELECT coalesce(sum(new_spans) FILTER (id <= ?), 0)::BIGINT, coalesce(sum(new_spans), 0)::BIGINT FROM store.chunks", upTo).Scan(&done, &all)
	return done, all, err
}

// Chunk is what one trace gained in one commit.
type Chunk struct {
	store.Batch
	ID       int64
	NewSpans int64
	Received int64 // in milliseconds since 1970

	traceID string
	packed  []byte
}

// After gives the next few chunks, or none after the last.
func (r *Reader) After(ctx context.Context, id int64) (chunks []*Chunk, err error) {
	const maxChunks, maxBytes = 2048, 24 << 20
	var bytes, size int64
	var next Chunk
	byID := map[int64]*Chunk{}
	err = r.each(ctx, fmt.Sprintf("SELECT id, space, trace_id, new_spans, received, size FROM store.chunks WHERE id > %d ORDER BY id LIMIT %d", id, maxChunks),
		[]any{&next.ID, &next.Space, &next.traceID, &next.NewSpans, &next.Received, &size}, func() error {
			if bytes += size; len(chunks) == 0 || bytes <= maxBytes {
				byID[next.ID] = new(next)
				chunks = append(chunks, byID[next.ID])
			}
			return nil
		})
	if err != nil || len(chunks) == 0 {
		return nil, err
	}

	// A chunk's bytes lie in pieces, in the one of sixteen columns that its id chooses.
	const shelves = 16
	for shelf := range shelves {
		var place int
		var piece []byte
		err := r.each(ctx, fmt.Sprintf("SELECT chunk, place, shelf%d FROM store.pieces WHERE chunk BETWEEN %d AND %d AND chunk %% %d = %[1]d",
			shelf, chunks[0].ID, chunks[len(chunks)-1].ID, shelves), []any{&id, &place, &piece}, func() error {
			if c := byID[id]; c != nil {
				if missing := place + len(piece) - len(c.packed); missing > 0 {
					c.packed = slices.Grow(c.packed, missing)[:place+len(piece)]
				}
				copy(c.packed[place:], piece)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return chunks, r.unpack(ctx, chunks)
}

func (r *Reader) unpack(ctx context.Context, chunks []*Chunk) (err error) {
	stored, used := make([]storedChunk, len(chunks)), map[string]bool{"0": true}
	for i, c := range chunks {
		if stored[i], err = unpackChunk(c.packed); err != nil {
			return fmt.Errorf("trace %s: %w", c.traceID, err)
		}
		for _, record := range stored[i].Records {
			used[fmt.Sprint(record.Resource)], used[fmt.Sprint(record.Scope)] = true, true
		}
	}
	var id int64
	var data []byte
	origins := map[int64]trace.Scope{}
	err = r.each(ctx, "SELECT id, data FROM store.origins WHERE id IN ("+strings.Join(slices.Collect(maps.Keys(used)), ",")+")", []any{&id, &data}, func() (err error) {
		origins[id], err = decodeOrigin(data)
		return err
	})
	for i, c := range chunks {
		for j := range stored[i].Records {
			c.Records = append(c.Records, stored[i].Records[j].record(c.traceID, origins))
		}
		for _, log := range stored[i].Logs {
			c.Logs = append(c.Logs, trace.Log{TraceID: c.traceID, SpanID: log.SpanID, Event: log.event()})
		}
		c.packed = nil
	}
	return err
}

func (r *Reader) each(ctx context.Context, statement string, targets []any, visit func() error) error {
	rows, err := r.db.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		} else if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}
