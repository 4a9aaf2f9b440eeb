package elastic

import (
	"testing"
	"time"

	"spangraph/internal/query"
)

func TestOnlyResultsNearThePresentExpire(t *testing.T) {
	noon := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	takenAfter := func(wait time.Duration) *census { return &census{taken: noon.Add(wait), window: query.AllTime} }
	for _, test := range []struct {
		endedAgo, wait time.Duration
		holds          bool
	}{{time.Minute, 29 * time.Second, true}, {time.Minute, 30 * time.Second, false}, {time.Hour, day, true}} {
		end := noon.Add(-test.endedAgo)
		b, _ := takenAfter(0).basisOf(query.Range{From: end.Add(-time.Hour), To: end})
		if _, holds := decodeEntry(encodeEntry(b, findings{}, (*codec).findings), takenAfter(test.wait), (*codec).findings); holds != test.holds {
			t.Errorf("%+v: got %v", test, holds)
		}
	}
}
