package elastic

import (
	"slices"
	"time"

	"spangraph/internal/fault"
)

const (
	// restTime is how long nobody must have asked before details are read at full speed.
	restTime = 2 * time.Second
	// A server that never rests reads one segment's details this often, and so does one that has failed to.
	completeAtLeastEvery = 15 * time.Second
)

// keepCompleting reads, once a space is caught up, the details that its rows lack. They lie in _source, so
// reading them with the rows would hold up all the questions that do not need them.
func (s *Store) keepCompleting() {
	ticker := time.NewTicker(restTime / 4)
	defer ticker.Stop()
	for last, failed := time.Now(), false; ; {
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
		}
		for s.life.Err() == nil && (s.catchUp.atRest() && !failed || time.Since(last) > completeAtLeastEvery) {
			due := slices.DeleteFunc(s.inUse(), func(sp *space) bool { return sp.table.Snapshot().Incomplete() == 0 })
			if last, failed = time.Now(), false; len(due) == 0 {
				break
			}
			for _, sp := range due {
				if err := fault.Contained(sp.completeNewest)(); err != nil {
					s.config.Logger.Debug("details could not be read", "space", sp.id, "error", err)
					failed = true
				}
			}
			last = time.Now()
		}
	}
}

func (s *space) completeNewest() error { return s.table.CompleteNewest(s.life, s.newReader(s.id)) }

// Incomplete implements store.Completer.
func (s *Store) Incomplete() (spans int64) {
	for _, sp := range s.inUse() {
		spans += sp.table.Snapshot().Incomplete()
	}
	return spans
}
