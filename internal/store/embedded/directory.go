package embedded

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
)

const (
	// directoryStep is as many rows as DuckDB reads at a time. The newest chunks, up to this many, are scanned.
	directoryStep = 2048
	// maxListingWidth bounds the chunks in one listing, and so the work of a merge.
	maxListingWidth = 1 << 20
)

// directory tells which of the older chunks may belong to a trace or a conversation. Their ids are
// random, so DuckDB would read them all to find one, and its own indexes keep deleted rows on disk.
//
// It lives in memory, at 16 bytes for each chunk since the oldest one, and is filled in the background. It may
// name too many chunks, never too few. A directory is never changed: another takes its place.
type directory struct {
	listings []listing // the oldest and widest first
	step     int64     // how many chunks it gains at a time
	upTo     int64     // it knows nothing of the chunks from this id on
}

// listing covers the chunks from one id up to another. An entry is the low half of a key, and then the
// chunk's distance from the first.
type listing struct {
	from, to int64
	entries  []uint64 // sorted
}

// conversationKey takes the text as its column holds it. A trace's key is its hashOf.
func conversationKey(text string) int64 { return int64(xxhash.Sum64String(text)) }

func (l *listing) add(key, chunk int64) {
	l.entries = append(l.entries, uint64(key)<<32|uint64(chunk-l.from))
}

func (d *directory) find(keys []int64) (chunks []int64) {
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	for _, l := range d.listings {
		for _, key := range keys {
			least := uint64(key) << 32
			for i, _ := slices.BinarySearch(l.entries, least); i < len(l.entries) && l.entries[i]>>32 == least>>32; i++ {
				chunks = append(chunks, l.from+int64(l.entries[i]-least))
			}
		}
	}
	return chunks
}

// newChunks selects the ids of the chunks with these hashes that the directory does not know yet.
func (d *directory) newChunks(hashes []int64) string {
	return fmt.Sprintf("SELECT id FROM chunks WHERE id >= %d AND %s", d.upTo, among("hash", hashes))
}

// with adds the next listing, and drops those that end before the oldest chunk that is left. Listings of
// like width merge, so that a search has few to go through.
func (d *directory) with(next listing, oldest int64) *directory {
	listings := slices.DeleteFunc(slices.Clone(d.listings), func(l listing) bool { return l.to <= oldest })
	for ; len(listings) > 0; listings = listings[:len(listings)-1] {
		last := listings[len(listings)-1]
		if last.to-last.from > next.to-next.from || next.to-last.from > maxListingWidth {
			break
		}
		entries := slices.Concat(next.entries, last.entries)
		for i := range next.entries {
			entries[i] += uint64(next.from - last.from)
		}
		next = listing{last.from, next.to, entries}
	}
	slices.Sort(next.entries)
	return &directory{append(listings, next), d.step, next.to}
}

func (s *Store) keepDirectory() {
	for {
		if err := s.extendDirectory(); err != nil && s.life.Err() == nil {
			s.config.Logger.Error("the embedded store's directory was not extended; lookups may be slow", "error", err)
		}
		select {
		case <-s.life.Done():
			return
		case <-s.directoryDue:
		}
	}
}

// noteNewChunks follows a commit.
func (s *Store) noteNewChunks() {
	if d := s.db.directory.Load(); s.nextChunk-d.upTo >= d.step {
		select {
		case s.directoryDue <- struct{}{}:
		default:
		}
	}
}

// extendDirectory adds the chunks under whose ids no row can appear any more. A stale trace can still get
// its rows under an old id, though none before that of its mark.
func (s *Store) extendDirectory() error {
	var oldest, settled int64
	err := s.read(s.life, func(tx *transaction) error {
		return tx.each("SELECT coalesce(min(id), 0), least(coalesce(max(id), 0) + 1, (SELECT min(trace) FROM stale)) FROM chunks",
			nil, []any{&oldest, &settled}, func() error { return nil })
	})
	d := s.db.directory.Load()
	for from := max(d.upTo, oldest); err == nil && from+d.step <= settled; from = d.upTo {
		next := listing{from: from, to: from + d.step}
		if err = s.read(s.life, next.fill); err == nil {
			d = d.with(next, oldest)
			s.db.directory.Store(d)
		}
	}
	return err
}

func (l *listing) fill(tx *transaction) error {
	var chunk, hash int64
	var conversation string
	err := tx.each("SELECT id, hash FROM chunks WHERE id >= ? AND id < ?", []any{l.from, l.to}, []any{&chunk, &hash}, func() error {
		l.add(hash, chunk)
		return nil
	})
	if err != nil {
		return err
	}
	return tx.each("SELECT trace, conversation FROM traces WHERE trace >= ? AND trace < ? AND conversation <> ''",
		[]any{l.from, l.to}, []any{&chunk, &conversation}, func() error {
			l.add(conversationKey(conversation), chunk)
			return nil
		})
}
