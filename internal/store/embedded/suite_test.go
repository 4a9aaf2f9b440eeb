package embedded

import (
	"testing"

	"spangraph/internal/store"
	"spangraph/internal/store/storetest"
	"spangraph/internal/trace"
)

func TestSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T, rules trace.Rules) (store.Reader, store.Writer) {
		s := open(t, Config{Rules: rules})
		return s, s
	})
}

// open gives a store that is closed when the test ends, in a new folder unless one is given.
func open(t testing.TB, config Config) *Store {
	t.Helper()
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	s, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func put(t testing.TB, s *Store, batches ...store.Batch) store.Receipt {
	t.Helper()
	receipt, err := s.Write(t.Context(), batches)
	if err != nil {
		t.Fatal(err)
	}
	return receipt
}
