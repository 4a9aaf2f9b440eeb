package elastic

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"resenje.org/singleflight"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/fetch"
	"spangraph/internal/store/elastic/follow"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/store/rows"
)

// space keeps the rows of one space true to its streams. Every trace that has rows is kept up to date,
// and the table's Missing says where traces may have none.
type space struct {
	*Store
	id      string
	table   *rows.Table
	current atomic.Pointer[view]
	loads   singleflight.Group[loadKey, *rows.Snapshot]
	// pushing lets one request at a time push sums down. The next finds them cached.
	pushing *semaphore.Weighted
	watch   watch

	// updating is held while the streams are looked at and while the table changes. It guards the rest.
	updating   sync.Mutex
	progress   progress
	checked    time.Time
	checkedFor query.Range
	loading    map[*[]edit]struct{} // for each load under way, the edits since it began
}

// progress is saved with the rows.
type progress struct {
	follow.State
	// Behind are traces that a copy of a shard gave with too few spans. They are loaded again.
	Behind []string
	// Rewritten hours are loaded once more when all copies must have refreshed, in seconds since 1970.
	Rewritten   []query.Hour
	RewrittenAt int64
}

// refreshTime is how long the copies of a shard are given to agree.
const refreshTime = 30 * time.Second

// view is the streams as they were last seen.
type view struct {
	follow.State
	counts  follow.Counts
	version int64 // goes up with each change
}

// edit is what a change in the streams does to the rows.
type edit struct {
	reloaded []string // traces whose rows were replaced

	// The rows of traces that had anything in these hours, or now have, are dropped. Their time is then missing.
	hours  []query.Hour
	listed []string
	all    bool
}

func (s *Store) space(id string) (*space, error) {
	if err := store.CheckSpace(id); err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.spaces[id] == nil {
		sp := &space{Store: s, id: id, table: s.folder.Table(id), pushing: semaphore.NewWeighted(1), loading: map[*[]edit]struct{}{}}
		sp.progress = rows.StateOf[progress](sp.table.Snapshot())
		sp.current.Store(&view{State: sp.progress.State, counts: sp.progress.Counts()})
		s.spaces[id] = sp
	}
	return s.spaces[id], nil
}

func (s *Store) inUse() []*space {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.spaces))
}

var errClosed = fault.New(fault.Unavailable, "the server is closing; ask again")

// refresh brings in what had changed when the caller asked, as far as that can affect a range. The work
// goes on if the caller leaves, since the first count of a large stream can take longer than any request may.
func (s *space) refresh(ctx context.Context, within query.Range) error {
	tally, done := store.TallyOf(ctx), make(chan error, 1)
	started := s.background(func() {
		done <- fault.Contained(func() error {
			s.updating.Lock()
			defer s.updating.Unlock()
			reach := s.table.Snapshot().Reach(within)
			if s.checked.After(tally.Began) && s.progress.Covers(s.checkedFor, reach) || ctx.Err() != nil {
				return ctx.Err()
			}
			timeout := time.Minute
			if !s.progress.Begun {
				timeout *= 10
			}
			lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
			defer cancel()
			defer context.AfterFunc(s.life, cancel)()
			return s.follow(lasting, reach)
		})()
	})
	if !started {
		return errClosed
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if s.current.Load().LogsForbidden {
			tally.Warn(stream.LogsForbidden)
		}
		return err
	}
}

func (s *space) follow(ctx context.Context, reach query.Range) error {
	began, reader := time.Now(), s.newRowReader()
	state, change, err := s.progress.Advance(ctx, reader.Space, reach)
	if err != nil {
		return err
	}
	scored := stream.Counts{}
	if err := reader.ListResponders(ctx, change.Responses, scored); err != nil {
		return err
	}
	change.Traces = append(change.Traces, scored.IDs()...)
	if state.LogsForbidden && !s.progress.LogsForbidden {
		s.config.Logger.Warn("the credentials may not read the space's logs stream; span events and log records will be missing", "space", s.id)
	}
	next := s.progress
	next.State = state
	e := edit{reloaded: slices.Concat(change.Traces, next.Behind), hours: change.Hours}
	if began.Unix()-s.checked.Unix() > int64(follow.MaxUnseen.Seconds()) { // by the clock on the wall, which runs on while a machine sleeps
		e.hours = slices.Concat(e.hours, s.progress.Perishable())
	}
	if len(next.Rewritten) > 0 && began.Unix() >= next.RewrittenAt {
		e.hours, next.Rewritten = slices.Concat(e.hours, next.Rewritten), nil
	}
	if len(change.Rewritten) > 0 {
		next.Rewritten, next.RewrittenAt = slices.Concat(next.Rewritten, change.Rewritten), began.Add(refreshTime).Unix()
	}
	if len(e.reloaded)+len(e.hours)+len(change.Responses) > 0 || !s.progress.Begun || state.LogsForbidden != s.progress.LogsForbidden {
		if err := s.apply(ctx, reader, &next, change, e); err != nil {
			return err
		}
	}
	s.progress, s.checked, s.checkedFor = next, began, reach
	return nil
}

// apply changes the rows to follow the streams.
func (s *space) apply(ctx context.Context, reader *fetch.Reader, next *progress, change follow.Change, e edit) error {
	before, held := s.current.Load(), s.table.Snapshot().Spans()
	after := &view{next.State, next.Counts(), before.version + 1}
	changedTime := query.RangesOf(e.hours)
	// Finding out which traces were touched costs about a quarter of loading their spans.
	e.all = after.counts.Estimate(changedTime...) > 4*held+windowSpans || len(changedTime) > maxChangedRanges || held == 0 && len(s.loading) == 0
	e.all = e.all && len(e.hours) > 0

	listed := stream.Counts{}
	if len(e.hours) > 0 && (!e.all || s.watch.active() && before.Begun) {
		if err := listTouching(ctx, reader, changedTime, listed); err != nil {
			return err
		}
		e.listed = listed.IDs()
	}
	var segments []*rows.Segment
	if next.Behind = nil; s.keepsRows() && len(e.reloaded) > 0 {
		e.reloaded = slices.Compact(slices.Sorted(slices.Values(e.reloaded)))
		if err := s.loadTraces(ctx, reader, e.reloaded, func(segment *rows.Segment) error {
			segments = append(segments, segment)
			return nil
		}); err != nil {
			return err
		} else if reader.Lagged.Load() {
			next.Behind = e.reloaded
		}
	}

	s.update(after, *next, func(c *rows.Change) {
		c.Remove(e.reloaded)
		for _, segment := range segments {
			c.Add(segment)
		}
		if e.drop(c, after); !s.keepsRows() {
			c.Lose(query.RangesOf(change.Grown))
		}
	})
	s.current.Store(after)
	for edits := range s.loading {
		*edits = append(*edits, e)
	}
	if before.Begun {
		s.watch.publish(s, change, listed)
	}
	return nil
}

// maxChangedRanges bounds the clauses for time in one request.
const maxChangedRanges = 500

func listTouching(ctx context.Context, reader *fetch.Reader, time query.Ranges, into stream.Counts) error {
	concerned := stream.Concerned{Traces: into, Responses: stream.Counts{}}
	for some := range slices.Chunk(time, maxChangedRanges) {
		if err := reader.ListConcerned(ctx, reader.Traces, client.During(some...), concerned); err != nil {
			return err
		} else if err := reader.ListConcerned(ctx, reader.Logs, client.AllOf(client.During(some...), reader.FollowedEvents()), concerned); err != nil {
			return err
		}
	}
	return reader.ListResponders(ctx, concerned.Responses.IDs(), into)
}

func (e edit) drop(c *rows.Change, now *view) {
	if e.all {
		now.loseAll(c)
	} else if len(e.hours) > 0 {
		c.Lose(slices.Concat(query.RangesOf(e.hours), c.RemoveTouching(e.hours), c.Remove(e.listed)))
	}
}

func (v *view) loseAll(c *rows.Change) {
	c.Clear()
	hours := make([]query.Hour, len(v.counts))
	for i, count := range v.counts {
		hours[i] = count.Hour
	}
	c.Lose(query.RangesOf(hours))
}

// update changes the table, or empties it if its files are damaged.
func (s *space) update(now *view, saved progress, change func(*rows.Change)) {
	try := func(change func(*rows.Change)) error {
		return s.table.Update(func(c *rows.Change) {
			change(c)
			c.State = saved
		})
	}
	if err := try(change); err != nil {
		s.config.Logger.Warn("the cache folder is damaged; the space's spans are fetched again", "space", s.id, "error", err)
		_ = try(now.loseAll) // which reads nothing
	}
}

// withRows runs work on rows that are up to date for a range, and once more if their files prove damaged.
func (s *space) withRows(ctx context.Context, within query.Range, work func(*rows.Snapshot) error) error {
	defer s.catchUp.yield(s)()
	if err := s.refresh(ctx, within); err != nil {
		return err
	}
	err := work(s.table.Snapshot())
	if errors.Is(err, rows.ErrDamaged) {
		s.config.Logger.Warn("the cache folder is damaged; the space's spans are fetched again", "space", s.id, "error", err)
		s.updating.Lock()
		s.update(s.current.Load(), s.progress, s.current.Load().loseAll)
		s.updating.Unlock()
		err = work(s.table.Snapshot())
	}
	return err
}

// lacking gives the time within a range in which a snapshot may lack spans.
func (s *space) lacking(snapshot *rows.Snapshot, within query.Range) query.Ranges {
	counts := s.current.Load().counts
	return slices.DeleteFunc(snapshot.Missing.Within(within), func(r query.Range) bool { return len(counts.Touching(r)) == 0 })
}
