package elastic

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/query"
	"spangraph/internal/store"
)

const (
	// fullEnough leaves room in the cache folder for new spans, and for older ones that are asked for.
	fullEnough = 0.8
	// maxYield is how long catching up waits for questions in all, each time that it starts. They get quicker as it goes on.
	maxYield    = 5 * time.Second
	reportEvery = 10 * time.Second
)

// catchUp loads, from the present backwards, the missing time of the spaces that are in use.
type catchUp struct {
	questions atomic.Int64 // under way
	lastAsked atomic.Int64 // when one last ended, in nanoseconds since 1970
	loading   atomic.Bool
	wake      chan struct{}

	mutex sync.Mutex
	due   []*space
}

// yield holds catching up back until the returned function is called, which puts the space in line.
func (c *catchUp) yield(s *space) (done func()) {
	c.questions.Add(1)
	return func() {
		c.lastAsked.Store(time.Now().UnixNano())
		if c.questions.Add(-1); s.keepsRows() && len(s.table.Snapshot().Missing) > 0 {
			c.add(s)
		}
	}
}

func (c *catchUp) atRest() bool {
	return c.questions.Load() == 0 && !c.loading.Load() && time.Since(time.Unix(0, c.lastAsked.Load())) > restTime
}

func (c *catchUp) add(s *space) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.due = query.With(c.due, s)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *catchUp) next() (s *space) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(c.due) > 0 {
		s, c.due = c.due[0], c.due[1:]
	}
	return s
}

// startCatchingUp begins with the spaces that were in use before, and the default one.
func (s *Store) startCatchingUp() {
	s.catchUp.wake = make(chan struct{}, 1)
	s.catchUp.lastAsked.Store(time.Now().UnixNano()) // a start is mostly followed by questions
	if !s.keepsRows() {
		return
	}
	for _, id := range query.With(s.folder.Spaces(), store.DefaultSpace) {
		if sp, err := s.space(id); err == nil {
			s.catchUp.add(sp)
		}
	}
	s.background(func() {
		for s.life.Err() == nil {
			select {
			case <-s.life.Done():
			case <-s.catchUp.wake:
				s.catchUpAll()
			}
		}
	})
	s.background(s.keepCompleting)
	s.background(s.keepPerishableRows)
}

// catchUpAll gives each space a turn of a few windows, until none lacks any.
func (s *Store) catchUpAll() {
	s.catchUp.loading.Store(true)
	defer s.catchUp.loading.Store(false)
	began, patience := time.Now(), maxYield
	var loaded int64
	for reported, sp := began, s.catchUp.next(); sp != nil && s.life.Err() == nil; sp = s.catchUp.next() {
		spans, err := sp.takeTurn(s.life, &patience)
		if loaded += spans; err != nil && s.life.Err() == nil {
			s.config.Logger.Debug("catching up has stopped until the space is next asked for", "space", sp.id, "error", err)
		} else if spans > 0 {
			s.catchUp.add(sp)
		}
		if held, all := s.Progress(); time.Since(reported) > reportEvery {
			reported = time.Now()
			s.config.Logger.Info("catching up with Elasticsearch", "held_spans", held, "missing_spans", all-held)
		}
	}
	if held, all := s.Progress(); loaded > windowSpans/10 && s.life.Err() == nil {
		s.config.Logger.Info("caught up with Elasticsearch", "held_spans", held, "missing_spans", all-held, "took", time.Since(began).Round(time.Millisecond).String())
	}
}

// takeTurn tells how many fewer spans are missing afterwards.
func (s *space) takeTurn(ctx context.Context, patience *time.Duration) (spans int64, err error) {
	const windowsPerTurn = 32
	if !s.current.Load().Begun {
		if err := s.refresh(ctx, query.Range{}); err != nil {
			return 0, err
		}
	}
	missing := func() int64 { return s.current.Load().counts.Estimate(s.table.Snapshot().Missing...) }
	before, windows := missing(), s.windows(s.table.Snapshot().Missing)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(windowsAtOnce)
	for _, window := range slices.Backward(windows[max(len(windows)-windowsPerTurn, 0):]) {
		for pause := 20 * time.Millisecond; s.catchUp.questions.Load() > 0 && *patience > 0 && ctx.Err() == nil; *patience -= pause {
			time.Sleep(pause)
		}
		if s.folder.Fullness() > fullEnough {
			break
		}
		group.Go(func() error {
			_, err := s.loadWindow(ctx, window)
			return err
		})
	}
	err = group.Wait()
	return max(before-missing(), 0), err
}

// Progress implements store.Deriver, for the spaces that are in use.
func (s *Store) Progress() (held, all int64) {
	for _, sp := range s.inUse() {
		counts := sp.current.Load().counts
		spans := counts.Estimate(query.AllTime)
		held, all = held+max(spans-counts.Estimate(sp.table.Snapshot().Missing...), 0), all+spans
	}
	return held, all
}
