package server_test

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/server"
)

// breaking gives its first block of rows again and again, and then fails.
type breaking struct {
	*faulty
	blocks int
	fail   func(context.Context) error
}

func (b breaking) List(ctx context.Context, listing query.Listing, visit func(*query.Block) error) error {
	return b.faulty.List(ctx, listing, func(block *query.Block) error {
		for range b.blocks {
			if err := visit(block); err != nil {
				return err
			}
		}
		return b.fail(ctx)
	})
}

func startBreaking(t *testing.T, blocks int, timeout time.Duration, fail func(context.Context) error) *running {
	r := start(t, func(c *server.Config) { c.Store, c.Limits.Timeout = breaking{c.Store.(*faulty), blocks, fail}, timeout })
	for range 10 {
		r.write("sales", "run")
	}
	return r
}

func (r *running) export(format string) (opened, string, error) {
	response := r.open(http.MethodGet, "http://"+r.API+"/export?to=2100-01-01&from=2000-01-01&format="+format, nil)
	body, err := io.ReadAll(response.stream)
	return response, string(body), err
}

func unavailable(context.Context) error { return fault.New(fault.Unavailable, `the "store" is gone`) }

func TestAnExportThatFailsMidwayIsNoWholeFile(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(context.Context) error{
		"an error": unavailable,
		"a panic":  func(context.Context) error { panic("broken") },
	} {
		r := startBreaking(t, 8000, patience, fail) // more than a row group
		response, body, err := r.export("csv")
		_, unreadable := csv.NewReader(strings.NewReader(body)).ReadAll()
		r.want(name+", CSV", []any{response.status, errors.Is(err, io.ErrUnexpectedEOF), errors.Is(unreadable, csv.ErrQuote)}, []any{200, true, true})
		r.wantIn(name+", the last line", body[strings.LastIndex(body, "\n"):], "THIS FILE IS INCOMPLETE")

		response, body, err = r.export("parquet")
		_, unreadable = parquet.OpenFile(strings.NewReader(body), int64(len(body)))
		r.want(name+", Parquet", []any{response.status, errors.Is(err, io.ErrUnexpectedEOF), unreadable != nil}, []any{200, true, true})
	}
}

func TestAnExportThatFailsAtOnceIsRefused(t *testing.T) {
	t.Parallel()
	failing := startBreaking(t, 0, patience, unavailable)
	stalled := startBreaking(t, 0, 50*time.Millisecond, func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	for r, want := range map[*running]string{failing: "UNAVAILABLE", stalled: "TIMEOUT"} {
		for _, format := range []string{"csv", "parquet"} {
			response, body, err := r.export(format)
			r.want(format, []any{response.status >= 500, gist(body), err}, []any{true, want, nil})
		}
	}
}
