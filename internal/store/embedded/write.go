package embedded

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"spangraph/internal/fault"
	"spangraph/internal/pressure"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

const (
	// groupBytes is where a commit stops taking more of the waiting writes.
	groupBytes = 16 << 20
	// itemOverhead is about what a record takes in memory beyond its encoded size.
	itemOverhead = 512
)

// write is one call of Write, encoded by its caller so that the writing goroutine has less to do.
type write struct {
	items   []item
	origins originSet
	size    int64

	receipt store.Receipt
	done    chan error
}

// item is a record or a log.
type item struct {
	ref     trace.Ref
	record  *trace.Record
	log     *trace.Log
	data    []byte
	origins [2]int64
	mark    mark
}

// mark tells, without decoding a chunk, which spans it has and whether an item was sent before.
type mark [24]byte

func markOf(spanID string, data []byte) (m mark) {
	if spanID != "" {
		binary.BigEndian.PutUint64(m[:8], xxhash.Sum64String(spanID))
	}
	digest := sha256.Sum256(data)
	copy(m[8:], digest[:])
	return m
}

// span is a hash of the span id, or 0 for a log.
func (m mark) span() uint64 { return binary.BigEndian.Uint64(m[:8]) }

func (i *item) size() int64 { return int64(len(i.data)) + itemOverhead }

// Write implements store.Writer.
func (s *Store) Write(ctx context.Context, batches []store.Batch) (store.Receipt, error) {
	w := &write{origins: originSet{}, done: make(chan error, 1)}
	for _, batch := range batches {
		if err := w.add(batch); err != nil {
			return store.Receipt{}, err
		}
	}
	if len(w.items) == 0 {
		return store.Receipt{}, nil
	}
	if err := ctx.Err(); err != nil {
		return store.Receipt{}, err
	}
	pressure.Add(w.size)
	defer pressure.Add(-w.size)
	select {
	case s.writes <- w:
	case <-ctx.Done():
		return store.Receipt{}, ctx.Err()
	case <-s.life.Done():
		return store.Receipt{}, errClosed
	}
	if err := <-w.done; err != nil {
		return store.Receipt{}, err
	}
	return w.receipt, nil
}

func (w *write) add(batch store.Batch) error {
	if err := store.CheckSpace(batch.Space); err != nil {
		return err
	}
	w.items = slices.Grow(w.items, len(batch.Records)+len(batch.Logs))
	for i := range batch.Records {
		record := &batch.Records[i]
		resource, err := w.origins.add(batch.Space, trace.Scope{Attributes: record.Resource})
		if err != nil {
			return err
		}
		scope, err := w.origins.add(batch.Space, record.Scope)
		if err != nil {
			return err
		}
		data, err := encodeRecord(record, resource, scope)
		if err != nil {
			return err
		}
		w.push(item{
			ref: trace.Ref{Space: batch.Space, TraceID: record.TraceID}, record: record,
			data: data, origins: [2]int64{resource, scope}, mark: markOf(record.SpanID, data),
		})
	}
	type repeat struct {
		traceID string
		mark    mark
	}
	repeats := map[repeat]uint64{}
	for i := range batch.Logs {
		log := &batch.Logs[i]
		data, err := encoder.Marshal(storeEvent(log.SpanID, log.Event))
		if err != nil {
			return err
		}
		// A prompt can hold one message twice, so equal records of one batch are told apart by their number.
		first := markOf("", data)
		numbered := first
		binary.BigEndian.PutUint64(numbered[16:], binary.BigEndian.Uint64(first[16:])+repeats[repeat{log.TraceID, first}])
		repeats[repeat{log.TraceID, first}]++
		w.push(item{ref: trace.Ref{Space: batch.Space, TraceID: log.TraceID}, log: log, data: data, mark: numbered})
	}
	return nil
}

func (w *write) push(i item) {
	w.items = append(w.items, i)
	w.size += i.size()
}

// gather adds the writes that are waiting, so that many small senders share one commit.
func (s *Store) gather(first *write) []*write {
	group := []*write{first}
	for size := first.size; size < groupBytes; {
		select {
		case next := <-s.writes:
			group, size = append(group, next), size+next.size
		default:
			return group
		}
	}
	return group
}

func (s *Store) commitGroup(group []*write) {
	err := s.commit(group)
	if err != nil && len(group) > 1 && fault.Of(err).Code != fault.Unavailable {
		for _, w := range group { // one sender's fault must not cost the others their spans
			w.done <- s.commit([]*write{w})
		}
		return
	}
	for _, w := range group {
		w.done <- err
	}
}
