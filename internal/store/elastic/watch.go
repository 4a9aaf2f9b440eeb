package elastic

import (
	"context"
	"sync"
	"time"

	"spangraph/internal/store"
)

// Documents do not say when they were indexed, but spans are sent when they end. So a poll counts
// each trace's recently ended spans, and a trace whose count has grown has changed.
const (
	pollEvery = time.Second
	recently  = 15 * time.Minute
)

// watches polls each watched space once, however many listen.
type watches struct {
	hub     store.Hub
	mutex   sync.Mutex
	pollers map[string]*poller
	running sync.WaitGroup
}

type poller struct {
	listeners int
	stop      context.CancelFunc
	life      context.Context // ends with the last listener, or with the store
	started   remembered[struct{}]
}

// Watch implements store.Reader.
func (s *Store) Watch(ctx context.Context, space string) (<-chan []string, error) {
	if err := store.CheckSpace(space); err != nil {
		return nil, err
	}
	p := s.watches.join(space)
	ctx, leave := context.WithCancel(ctx)
	go func() {
		select {
		case <-ctx.Done():
		case <-p.life.Done():
		}
		leave()
		s.watches.leave(space, p)
	}()

	changes := s.watches.hub.Listen(ctx, space)
	// The first count is taken before Watch returns, so that every later span is news.
	_, err := p.started.get(func() (struct{}, error) {
		seen := &recentSpans{since: time.Now().Add(-recently)}
		_, err := s.poll(ctx, space, seen)
		if err == nil {
			s.watches.running.Go(func() { s.keepPolling(p.life, space, seen) })
		}
		return struct{}{}, err
	})
	if err != nil {
		leave()
		return nil, err
	}
	return changes, nil
}

func (w *watches) join(space string) *poller {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	p := w.pollers[space]
	if p == nil {
		p = new(poller)
		p.life, p.stop = context.WithCancel(context.Background())
		if w.pollers == nil {
			w.pollers = map[string]*poller{}
		}
		w.pollers[space] = p
	}
	p.listeners++
	return p
}

func (w *watches) leave(space string, p *poller) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if p.listeners--; p.listeners == 0 {
		p.stop()
		delete(w.pollers, space)
	}
}

func (w *watches) stopAll() {
	w.mutex.Lock()
	for _, p := range w.pollers {
		p.stop()
	}
	w.mutex.Unlock()
	w.running.Wait()
}

func (s *Store) keepPolling(ctx context.Context, space string, seen *recentSpans) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		limited, cancel := context.WithTimeout(ctx, time.Minute)
		changed, err := s.poll(limited, space, seen)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			s.config.Logger.Warn("polling for new spans failed; listeners will catch up when it works again", "space", space, "error", err)
		}
		if failing = err != nil; len(changed) > 0 {
			s.watches.hub.Publish(space, changed)
		}
	}
}

// recentSpans counts, by trace, the spans that ended since a time.
type recentSpans struct {
	since  time.Time
	counts map[string]int64
}

// poll tells which traces have gained spans since seen was made, and brings seen up to date.
func (s *Store) poll(ctx context.Context, space string, seen *recentSpans) (changed []string, err error) {
	v, err := s.view(space)
	if err != nil {
		return nil, err
	}
	m, err := v.readMapping(ctx, v.traces, []string{durationField})
	if err != nil {
		return nil, err
	}
	next := recentSpans{since: time.Now().Add(-recently), counts: map[string]int64{}}
	// The index knows starts and durations but no ends.
	mayBeRecent := anyOf(since(seen.since.Add(-recently)), compare(durationField, "gte", recently.Nanoseconds()))
	build := func() *statement {
		return from(m, mayBeRecent).pipe("EVAL end = %s + COALESCE(%s, 0) / 1000000", startMillis, m.long(durationField)).
			pipe("WHERE end >= %d", seen.since.UnixMilli()).
			pipe("STATS end = MAX(end) BY trace_id, span_id"). // a copy is no news
			pipe("EVAL still_recent = CASE(end >= %d, 1, null)", next.since.UnixMilli()).
			pipe("STATS spans = COUNT(*), still_recent = COUNT(still_recent) BY trace_id")
	}
	if !m.empty() {
		err = v.runPaged(ctx, traceIDField, build, func(t *table, row int) {
			id := t.text(traceIDField, row)
			if next.counts[id] = t.long("still_recent", row); t.long("spans", row) > seen.counts[id] {
				changed = append(changed, id)
			}
		})
	}
	if err != nil {
		return nil, err
	}
	*seen = next
	return changed, nil
}
