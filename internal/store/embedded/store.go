// Package embedded keeps spans in a DuckDB file. What was received is kept for good, as chunks; the
// tables that queries read are derived from those by package trace and package query.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// DefaultMinFreeBytes leaves DuckDB room for a checkpoint.
const DefaultMinFreeBytes = 256 << 20

// Config sets up a Store. Only Dir is required.
type Config struct {
	Dir          string
	Rules        trace.Rules
	MaxSpans     int           // of one trace; 0 is trace.MaxSpans
	Retention    time.Duration // 0 keeps everything
	MinFreeBytes int64         // below this much free disk, writes are refused; 0 is DefaultMinFreeBytes
	Logger       *slog.Logger

	directoryStep int64 // tests have few chunks
}

// Store is a store.Store, store.Writer and store.Clearer.
type Store struct {
	config Config
	folder *folder
	db     *database
	hub    store.Hub
	reads  *semaphore.Weighted

	// One goroutine makes every change, so no two transactions conflict.
	writes    chan *write
	jobs      chan func()
	nextChunk int64
	hasStale  atomic.Bool

	directoryDue chan struct{}

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	close   func() error
}

var errClosed = fault.New(fault.Unavailable, "the store is closed")

// Open creates or opens the store in a folder, which no other process can use until Close. If the
// rules have changed since the last time, it first resolves every trace again.
func Open(config Config) (*Store, error) {
	config.MaxSpans = cmp.Or(config.MaxSpans, trace.MaxSpans)
	config.MinFreeBytes = cmp.Or(config.MinFreeBytes, DefaultMinFreeBytes)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.Rules.Dialects = cmp.Or[trace.Dialects](config.Rules.Dialects, dialect.Builtin)
	held, err := holdFolder(config.Dir)
	if err != nil {
		return nil, err
	}
	db, err := openDatabase(held.databasePath(), config.Logger)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", config.Dir, err), held.release())
	}
	db.directory.Store(&directory{step: cmp.Or(config.directoryStep, directoryStep)})
	s := &Store{
		config: config, folder: held, db: db, reads: semaphore.NewWeighted(int64(maxReads)),
		writes: make(chan *write), jobs: make(chan func()), directoryDue: make(chan struct{}, 1),
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.close = sync.OnceValue(func() error {
		s.end()
		s.running.Wait()
		return errors.Join(db.close(), held.release())
	})
	if err := s.prepare(); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", config.Dir, err), s.Close())
	}
	s.running.Go(s.serve)
	s.running.Go(s.keepDirectory)
	return s, nil
}

// Close finishes the write under way, stops running queries and lets go of the folder.
func (s *Store) Close() error { return s.close() }

// Ready implements store.Store.
func (s *Store) Ready(ctx context.Context) error {
	return s.readNow(ctx, func(tx *transaction) error { return tx.exec("SELECT 1 FROM settings") })
}

// Watch implements store.Reader.
func (s *Store) Watch(ctx context.Context, space string) (<-chan []string, error) {
	return s.hub.Listen(ctx, space), nil
}

func (s *Store) serve() {
	upkeep := time.NewTicker(upkeepEvery)
	defer upkeep.Stop()
	for {
		select {
		case <-s.life.Done():
			return
		case first := <-s.writes:
			s.commitGroup(s.gather(first))
		case job := <-s.jobs:
			job()
		case <-upkeep.C:
			if err := s.keepUp(); err != nil && s.life.Err() == nil {
				s.config.Logger.Error("the embedded store's upkeep failed", "error", err)
			}
		}
	}
}

// asWriter runs a job in the writing goroutine. Once started, it goes on if the caller leaves.
func (s *Store) asWriter(ctx context.Context, job func() error) error {
	done := make(chan error, 1)
	select {
	case s.jobs <- func() { done <- job() }:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.life.Done():
		return errClosed
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// read runs queries on one snapshot, once it is their turn. They may be run twice.
func (s *Store) read(ctx context.Context, queries func(*transaction) error) error {
	if err := s.reads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.reads.Release(1)
	return s.readNow(ctx, queries)
}

func (s *Store) readNow(ctx context.Context, queries func(*transaction) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := s.db.transact(ctx, queries)
	if errors.Is(err, errReopened) {
		err = s.db.transact(ctx, queries)
	}
	switch {
	case err == nil:
		return nil
	case s.life.Err() != nil:
		return errClosed
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return err
}

// query is read for the derived tables, which it first brings up to date in these spaces.
func (s *Store) query(ctx context.Context, spaces []string, queries func(*transaction) error) error {
	if s.hasStale.Load() {
		if err := s.asWriter(ctx, func() error { return s.refresh("list_contains(?::VARCHAR[], space)", validTexts(spaces)) }); err != nil {
			return err
		}
	}
	return s.read(ctx, queries)
}
