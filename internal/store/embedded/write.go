package embedded

import (
	"context"
	"crypto/sha256"
	"errors"
	"reflect"
	"slices"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/trace"
)

// groupBytes is where a commit stops taking more of the waiting writes.
const groupBytes = 16 << 20

// write is one call of Write. Its caller does all that needs nothing stored, so that the writing goroutine has less to do.
type write struct {
	items   []item
	scores  []offeredScore
	origins map[originKey]*newOrigin
	size    int64
	// migrated items were taken in once, so none is left out as a copy or as past a limit.
	migrated bool

	receipt store.Receipt
	done    chan error
}

// item is a record or a log, with its large values deferred.
type item struct {
	ref      trace.Ref
	record   *trace.Record
	log      *trace.Log
	origin   *newOrigin
	large    []largeValue
	received int64
	batch    int // in its write
}

// time is the last that the item tells of, in milliseconds.
func (i *item) time() int64 {
	if i.record != nil {
		return max(i.record.Start.UnixMilli(), i.record.End.UnixMilli())
	} else if at := i.log.Time.UnixMilli(); at > 0 {
		return at
	}
	return i.received
}

// originKey knows a shared map by its address. The write's records keep it alive.
type originKey struct {
	space, name, version string
	resource, attributes uintptr
}

type newOrigin struct {
	hash [sha256.Size]byte // covers the space, so that no two share one
	data []byte
}

// Write implements store.Writer.
func (s *Store) Write(ctx context.Context, batches []store.Batch) (store.Receipt, error) {
	w := &write{origins: map[originKey]*newOrigin{}, done: make(chan error, 1)}
	for _, batch := range batches {
		if err := w.add(batch, s.dialects, time.Now().UnixMilli()); err != nil {
			return store.Receipt{}, err
		}
	}
	if len(w.items)+len(w.scores) == 0 {
		return store.Receipt{}, nil
	}
	err := s.serve(ctx, func(ctx context.Context) error {
		if err := s.keepPace(ctx, batches); err != nil {
			return err
		}
		select {
		case s.writes <- w:
			return <-w.done
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err != nil {
		return store.Receipt{}, err
	}
	return w.receipt, nil
}

func (w *write) add(batch store.Batch, dialects trace.Dialects, received int64) error {
	if err := store.CheckSpace(batch.Space); err != nil {
		return err
	}
	const itemBytes = 200
	number := len(w.items)
	w.items = slices.Grow(w.items, len(batch.Records)+len(batch.Logs))
	push := func(i item, d *deferrer) error {
		i.ref.Space, i.large, i.received, i.batch = batch.Space, d.values, received, number
		w.items, w.size = append(w.items, i), w.size+itemBytes
		for _, value := range d.values {
			w.size += value.Size
		}
		return d.err
	}
	for i := range batch.Records {
		w.addScores(trace.Ref{Space: batch.Space, TraceID: batch.Records[i].TraceID}, dialects.ScoresOn(&batch.Records[i]))
		var d deferrer
		record := d.record(&batch.Records[i], dialects)
		from, err := w.originOf(batch.Space, record)
		if err := errors.Join(err, push(item{ref: trace.Ref{TraceID: record.TraceID}, record: record, origin: from}, &d)); err != nil {
			return err
		}
	}
	for _, log := range batch.Logs {
		if score, isScore := dialects.ScoreIn(&log); isScore && (log.TraceID == "" || score.Author != "") { // as an export has those that were put
			w.addScores(trace.Ref{Space: batch.Space}, []trace.Score{score})
			continue
		} else if isScore {
			w.addScores(trace.Ref{Space: batch.Space, TraceID: log.TraceID}, []trace.Score{score})
		}
		var d deferrer
		log.Event = d.event(log.Event)
		if err := push(item{ref: trace.Ref{TraceID: log.TraceID}, log: &log}, &d); err != nil {
			return err
		}
	}
	return nil
}

func (w *write) originOf(space string, record *trace.Record) (*newOrigin, error) {
	key := originKey{space, record.Scope.Name, record.Scope.Version, reflect.ValueOf(record.Resource).Pointer(), reflect.ValueOf(record.Scope.Attributes).Pointer()}
	if w.origins[key] == nil {
		data, err := chunk.EncodeOrigin(record)
		if err != nil {
			return nil, err
		}
		w.origins[key] = &newOrigin{sha256.Sum256(append([]byte(space+"\x00"), data...)), data}
	}
	return w.origins[key], nil
}

func (s *Store) takeWrites() {
	for {
		select {
		case <-s.life.Done():
			return
		case first := <-s.writes:
			s.commitGroup(s.gather(first))
		}
	}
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
	err := s.commit(group, nil)
	if err != nil && len(group) > 1 && fault.Of(err).Code != fault.Unavailable {
		for _, w := range group { // one sender's fault must not cost the others their spans
			w.done <- s.commit([]*write{w}, nil)
		}
		return
	}
	for _, w := range group {
		w.done <- err
	}
}
