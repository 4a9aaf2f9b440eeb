package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

const (
	attemptTimeout = 2 * time.Minute
	retryFor       = 30 * time.Second
	maxReplyBytes  = 4 << 20
)

// Client is a store.Writer that sends to a running server. Unlike a store, it may have delivered
// some of a write that fails; sending that again is harmless.
type Client struct {
	base  *url.URL
	token string
	http  *http.Client
}

// NewClient takes the address of an OTLP/HTTP receiver, with or without /v1/traces. The token may be empty.
func NewClient(address, token string) (*Client, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fault.New(fault.BadUserInput, "the server's address must be a URL such as http://127.0.0.1:4318")
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), tracesPath)
	// A redirect would turn the POST into a GET, whose success would mean nothing.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: base, token: token, http: &http.Client{Timeout: attemptTimeout, CheckRedirect: stay}}, nil
}

// Write implements store.Writer.
func (c *Client) Write(ctx context.Context, batches []store.Batch) (store.Receipt, error) {
	var rejected Rejected
	for _, batch := range batches {
		err := inParts(batch.Records, func(records []trace.Record) error {
			return c.send(ctx, tracesPath, store.Batch{Space: batch.Space, Records: records}, &rejected)
		})
		if err == nil {
			err = inParts(batch.Logs, func(logs []trace.Log) error {
				return c.send(ctx, logsPath, store.Batch{Space: batch.Space, Logs: logs}, &rejected)
			})
		}
		if err != nil {
			return store.Receipt{}, err
		}
	}
	return store.Receipt{RejectedSpans: rejected.Spans, RejectedLogs: rejected.Logs, Reason: rejected.Reason}, nil
}

// inParts halves what the server finds too large, since its limit may be lower than ours.
func inParts[T any](items []T, send func([]T) error) error {
	if len(items) == 0 {
		return nil
	}
	err := send(items)
	if err == nil || len(items) == 1 || fault.Of(err).Code != fault.LimitExceeded {
		return err
	}
	half := len(items) / 2
	if err := inParts(items[:half], send); err != nil {
		return err
	}
	return inParts(items[half:], send)
}

func (c *Client) send(ctx context.Context, path string, batch store.Batch, rejected *Rejected) error {
	text, err := encode(batch.Records, batch.Logs)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed) // the level is valid, and a buffer takes every write
	_, _ = zipper.Write(text)
	_ = zipper.Close()

	target := c.base.JoinPath(path)
	answer, err := backoff.Retry(ctx, func() ([]byte, error) {
		return c.post(ctx, target, batch.Space, body.Bytes())
	}, backoff.WithMaxElapsedTime(retryFor))
	if err != nil {
		return cmp.Or(ctx.Err(), backoff.AsRetryError(err).LastErr)
	}
	response := ptraceotlp.NewExportResponse()
	if err := response.UnmarshalJSON(answer); err != nil {
		return fault.New(fault.BadUserInput, "%s does not answer as an OTLP/HTTP receiver; use the server's OTLP port", target.Redacted())
	}
	logs := plogotlp.NewExportResponse()
	_ = logs.UnmarshalJSON(answer) // it differs only in the name of its count
	partial := response.PartialSuccess()
	rejected.Add(Rejected{Spans: int(partial.RejectedSpans()), Logs: int(logs.PartialSuccess().RejectedLogRecords()), Reason: partial.ErrorMessage()})
	return nil
}

func (c *Client) post(ctx context.Context, target *url.URL, space string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	request.Header.Set("Content-Type", jsonType)
	request.Header.Set("Content-Encoding", "gzip")
	request.Header.Set(SpaceHeader, space)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		unreachable := fault.New(fault.Unavailable, "cannot reach the server: %v", err)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
			return nil, backoff.Permanent(unreachable)
		}
		return nil, unreachable
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return nil, fault.New(fault.Unavailable, "the server's answer broke off: %v", err)
	}
	if response.StatusCode == http.StatusOK {
		return answer, nil
	}
	return nil, failureOf(target, response, answer)
}

// failureOf tells backoff whether and when OTLP allows another attempt.
func failureOf(target *url.URL, response *http.Response, answer []byte) error {
	var refused struct{ Message string }
	if json.Unmarshal(answer, &refused) != nil || refused.Message == "" {
		refused.Message = "is this the server's OTLP/HTTP port?"
	}
	failure := fault.New(fault.BadUserInput, "%s answered %s: %.500s", target.Redacted(), response.Status, refused.Message)
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		failure.Code = fault.Unavailable
		after := response.Header.Get("Retry-After")
		if seconds, err := strconv.Atoi(after); err == nil && seconds > 0 {
			return backoff.RetryAfter(time.Duration(seconds)*time.Second, failure)
		}
		if at, err := http.ParseTime(after); err == nil && time.Until(at) > 0 {
			return backoff.RetryAfter(time.Until(at), failure)
		}
		return failure
	}
	for code, known := range refusals {
		if known.status == response.StatusCode {
			failure.Code = code
		}
	}
	return backoff.Permanent(failure)
}
