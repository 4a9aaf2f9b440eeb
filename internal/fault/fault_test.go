package fault_test

import (
	"strings"
	"testing"

	"spangraph/internal/fault"
)

func TestAPanicBecomesAnInternalErrorThatQuotesNothing(t *testing.T) {
	err := fault.Contained(func() error { panic("a prompt") })()
	if err == nil || fault.Of(err).Code != fault.Internal || strings.Contains(err.Error(), "a prompt") {
		t.Errorf("got %v", err)
	}
}
