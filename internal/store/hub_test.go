package store_test

import (
	"context"
	"strconv"
	"testing"

	"spangraph/internal/store"
)

func TestASlowListenerHoldsNoOneUpAndMissesNothing(t *testing.T) {
	var hub store.Hub
	ctx, cancel := context.WithCancel(t.Context())
	slow, quick := hub.Listen(ctx, "a"), hub.Listen(ctx, "a")
	for i := range 100 {
		hub.Publish("b", []string{"other"})
		hub.Publish("a", []string{strconv.Itoa(i)})
		if got := <-quick; len(got) != 1 || got[0] != strconv.Itoa(i) {
			t.Fatalf("got %v, want %d", got, i)
		}
	}
	heard := len(<-slow)
	if heard < 100 { // the first ids were on their way already
		heard += len(<-slow)
	}
	if heard != 100 {
		t.Errorf("the slow listener heard of %d traces, want 100", heard)
	}
	cancel()
	if ids, open := <-slow; open {
		t.Errorf("got %v after the end", ids)
	}
}

func TestAListenerThatHasStoppedReadingIsDropped(t *testing.T) {
	var hub store.Hub
	changes := hub.Listen(t.Context(), "a")
	for round := range 3 { // the first may be taken, and the second is past the limit
		ids := make([]string, 100_001)
		for i := range ids {
			ids[i] = strconv.Itoa(round*len(ids) + i)
		}
		hub.Publish("a", ids)
	}
	heard := 0
	for ids := range changes {
		heard += len(ids)
	}
	if heard > 2*100_001 {
		t.Errorf("the listener was kept %d ids", heard)
	}
}
