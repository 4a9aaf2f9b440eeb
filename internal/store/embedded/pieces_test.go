package embedded

import (
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"testing"

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// seededText is a text that compresses to about this many bytes.
func seededText(seed, size int) string {
	bytes := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(bytes) // it never fails
	return hex.EncodeToString(bytes)
}

func TestOneTraceIsReadWithoutItsNeighbours(t *testing.T) {
	const traces = 1500
	size := func(number int) int { return []int{100, 3900, 60_000}[number%3] + number }
	s, batch := open(t, Config{}), store.Batch{Space: "a"}
	for number := 1; number <= traces; number++ {
		record := call(number, 1)
		record.StatusMessage = seededText(number, size(number))
		batch.Records = append(batch.Records, record)
	}
	put(t, s, batch)
	s = reopen(t, s, Config{})

	buffered := func() (bytes int64) {
		if err := s.read(t.Context(), func(tx *transaction) (err error) {
			bytes, err = single[int64](tx, "SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory() WHERE tag IN ('BASE_TABLE', 'OVERFLOW_STRINGS')")
			return err
		}); err != nil {
			t.Fatal(err)
		}
		return bytes
	}
	before := buffered()
	load(t, s, 701)
	if read := buffered() - before; read <= 0 || read > 3<<20 { // the chunks have 33 MB
		t.Errorf("%d bytes were read from the disk", read)
	}

	var refs []trace.Ref
	for number := 1; number <= traces; number += 7 {
		refs = append(refs, trace.Ref{Space: "a", TraceID: traceID(number)})
	}
	found, err := s.Traces(t.Context(), refs, store.Events)
	for i, ref := range refs {
		if number := 1 + 7*i; err != nil || found[ref].Root.Record.StatusMessage != seededText(number, size(number)) {
			t.Fatalf("trace %d did not come back whole: %v", number, err)
		}
	}
}

func TestTooMuchAtOnceIsRefusedUnread(t *testing.T) {
	s := open(t, Config{})
	put(t, s, calls("a", 1, 1, 1), calls("a", 2, 1, 1))
	if err := s.db.transact(t.Context(), func(tx *transaction) error { return tx.exec("UPDATE chunks SET size = ?", trace.MaxBytes/2+1) }); err != nil {
		t.Fatal(err)
	}
	both := []trace.Ref{{Space: "a", TraceID: traceID(1)}, {Space: "a", TraceID: traceID(2)}}
	if _, err := s.Traces(t.Context(), both, store.Events); !errors.Is(err, store.ErrTooMuchToLoad) || load(t, s, 1) == nil {
		t.Errorf("got %v, want a refusal of both and an answer for one", err)
	}
}
