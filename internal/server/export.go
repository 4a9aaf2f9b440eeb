package server

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"spangraph/auth"
	"spangraph/internal/export"
	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/resolvers"
)

// exportsAtOnce bounds the memory of all exports, and one subject may have half of them.
const exportsAtOnce = 8

// serveExport streams a table. The timeout of a query holds for each block of rows, and the token's expiry for all.
func (s *Server) serveExport(w http.ResponseWriter, r *http.Request) {
	grant := auth.GrantOf(r.Context())
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	clock := time.AfterFunc(s.config.Limits.Timeout, func() { cancel(context.DeadlineExceeded) })
	defer clock.Stop()
	defer time.AfterFunc(time.Until(grant.ExpiresAt), func() { cancel(auth.Expired()) }).Stop()
	ctx, tally := store.WithTally(ctx)
	defer s.metrics.countWork(tally)

	out := &exportWriter{ResponseWriter: w, tally: tally}
	err := s.export(ctx, out, grant, r.URL.RawQuery, func() { clock.Reset(s.config.Limits.Timeout) })
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err == nil {
		return
	}
	if refused := s.executor.refuse(r.Context(), err); !out.begun {
		s.replyWith(w, refused, plainJSON, statusOf(refused, graphQLJSON))
		return
	}
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler) // the only way to tell the caller that the body is not whole
}

func (s *Server) export(ctx context.Context, out *exportWriter, grant auth.Grant, rawQuery string, progress func()) error {
	if err := s.executor.quotas.operation(grant.Subject); err != nil {
		return err
	} else if int64(len(rawQuery)) > s.config.Limits.RequestBytes {
		return s.config.Limits.tooLarge()
	}
	parameters, err := url.ParseQuery(rawQuery)
	if err != nil {
		return malformed("the URL's query is not encoded properly")
	}
	reader := s.config.Policy.Bind(s.config.Store, grant)
	if out.request, err = resolvers.ExportRequest(reader, parameters); err != nil {
		return err
	}
	release, err := s.executor.quotas.take(lasting{grant.Subject, "exports"}, exportsAtOnce/2)
	if err != nil {
		return err
	}
	defer release()
	if err := s.exports.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.exports.Release(1)
	return fault.Contained(func() error { return export.Write(ctx, out, reader, out.request, progress) })()
}

// exportWriter sends the headers with the first bytes, and drops a caller that stops reading.
type exportWriter struct {
	http.ResponseWriter
	request export.Request
	tally   *store.Tally
	begun   bool
}

func (w *exportWriter) Write(data []byte) (int, error) {
	if header := w.Header(); !w.begun {
		w.begun = true
		header.Set("Content-Type", export.MediaTypes[w.request.Format])
		header.Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s-%s.%s"`, w.request.Space, w.request.Of, w.request.Format))
		header.Set("Cache-Control", "no-store")
		for _, warning := range w.tally.Warnings() {
			header.Add("Spangraph-Warning", warning.Code)
		}
	}
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout))
	return w.ResponseWriter.Write(data)
}
