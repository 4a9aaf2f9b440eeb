package elastic

import (
	"context"
	"sync"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/follow"
	"spangraph/internal/store/elastic/stream"
)

const pollEvery = time.Second

// watch polls a space while any number of callers listen.
type watch struct {
	mutex     sync.Mutex
	listeners int
	polling   bool
	// listed is the last count of the traces in hours that changed. Without sequence numbers, only that tells which have grown.
	listed stream.Counts
}

func (w *watch) active() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.listeners > 0
}

func (w *watch) publish(s *space, change follow.Change, listed stream.Counts) {
	ids := change.Traces
	if len(change.Hours) > len(change.Rewritten) {
		for id, count := range listed {
			if count > w.listed[id] {
				ids = append(ids, id)
			}
		}
	}
	if len(listed) > 0 {
		w.listed = listed
	}
	if len(ids) > 0 {
		s.hub.Publish(s.id, ids)
	}
}

// Watch implements store.Reader.
func (s *Store) Watch(ctx context.Context, id string) (<-chan []string, error) {
	sp, err := s.space(id)
	if err != nil {
		return nil, err
	}
	// What was there before is taken in first, so that only later spans are news.
	fresh, _ := store.WithTally(ctx)
	if err := sp.refresh(fresh, query.Range{}); err != nil {
		return nil, err
	}
	ctx, leave := context.WithCancel(ctx)
	stop := context.AfterFunc(s.life, leave)
	w := &sp.watch
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.listeners++; !w.polling {
		w.polling = s.background(sp.poll)
	}
	context.AfterFunc(ctx, func() {
		stop()
		leave()
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.listeners--
	})
	return s.hub.Listen(ctx, id), nil
}

// poll opens only the indices that take new documents.
func (s *space) poll() {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for failing := false; s.watch.goesOn(); {
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
		}
		err := s.refresh(s.life, query.Range{})
		if err != nil && !failing && s.life.Err() == nil {
			s.config.Logger.Warn("polling for new spans failed; listeners will catch up when it works again", "space", s.id, "error", err)
		}
		failing = err != nil
	}
}

// keepPerishableRows polls, even without listeners, the spaces whose rows would else have to be fetched again.
func (s *Store) keepPerishableRows() {
	ticker := time.NewTicker(follow.MaxUnseen / 4)
	defer ticker.Stop()
	for {
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
		}
		for _, sp := range s.inUse() {
			if len(sp.current.Load().Perishable()) > 0 {
				_ = sp.refresh(s.life, query.Range{}) // the next question reports a failure that lasts
			}
		}
	}
}

func (w *watch) goesOn() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.polling = w.listeners > 0
	return w.polling
}
