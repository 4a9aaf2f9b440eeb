package otlp

import (
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

func sample(copies int) store.Batch {
	batch, _, err := read(everyField)
	check(0, err)
	batch.Space, batch.Records = "sales", slices.Repeat(batch.Records, copies)
	return batch
}

func TestClientRetriesAndSplits(t *testing.T) {
	kept := &recorder{failures: []error{fault.New(fault.Unavailable, "the disk is full")}}
	web, _ := listen(t, Config{Writer: kept, Authorize: onlySales, Limits: Limits{MaxBytes: 4000}})
	sent := sample(9)
	receipt, err := check(NewClient("http://"+web+"/v1/traces/", "secret")).Write(t.Context(), []store.Batch{sent})
	if got := kept.in("sales"); err != nil || receipt != (store.Receipt{}) || !reflect.DeepEqual(got, sent) || len(kept.batches) < 3 {
		t.Errorf("%+v, %v; %d writes of %+v", receipt, err, len(kept.batches), got)
	}
}

func TestClientReportsRejectedSpans(t *testing.T) {
	want := store.Receipt{RejectedSpans: 1, Reason: "too many spans"}
	web, _ := listen(t, Config{Writer: &recorder{receipt: want}})
	if got, err := check(NewClient("http://"+web, "")).Write(t.Context(), []store.Batch{sample(2)}); got != want || err != nil {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestClientGivesUpWhereRetryingCannotHelp(t *testing.T) {
	guarded, _ := listen(t, Config{Writer: &recorder{}, Authorize: onlySales})
	tiny, _ := listen(t, Config{Writer: &recorder{}, Limits: Limits{MaxBytes: 10}})
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }))
	defer page.Close()
	moved := httptest.NewServer(http.RedirectHandler(page.URL, http.StatusFound))
	defer moved.Close()
	for address, want := range map[string]string{
		"http://" + guarded: "401 Unauthorized: send a token", "http://" + tiny: "size limit of 10 bytes",
		page.URL: "does not answer as an OTLP/HTTP receiver", moved.URL: "302 Found",
	} {
		if _, err := check(NewClient(address, "wrong")).Write(t.Context(), []store.Batch{sample(2)}); err == nil || !strings.Contains(fault.Of(err).Message, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := NewClient("localhost:4318", ""); err == nil {
		t.Error("an address without a scheme was taken")
	}
}
