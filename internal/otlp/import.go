package otlp

import (
	"context"
	"fmt"

	"spangraph/internal/store"
)

// importBytes is how much text is gathered for one write, so that short lines do not each cost a commit.
const importBytes = 4 << 20

// Imported counts what a file held.
type Imported struct {
	Spans    int // stored, now or before
	Logs     int
	Rejected Rejected
	// LostLogs are those of the rejected log records that belong to a span.
	LostLogs int
}

// Import writes the file to a store, reading ahead while a write is under way. After a bad
// document, those before it are stored and counted.
func (f File) Import(ctx context.Context, writer store.Writer) (Imported, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	payloads := make(chan Payload)
	var readErr error
	go func() {
		defer close(payloads)
		readErr = f.gather(ctx, payloads)
	}()

	var total Imported
	for {
		var payload Payload
		var more bool
		select {
		case payload, more = <-payloads:
		case <-ctx.Done(): // the reader may be waiting on an idle pipe
			return total, ctx.Err()
		}
		if !more {
			return total, readErr
		}
		receipt, err := writer.Write(ctx, payload.Batches)
		if err != nil {
			return total, fmt.Errorf("%s: %w", f.Name, err)
		}
		for _, batch := range payload.Batches {
			total.Spans += len(batch.Records)
			total.Logs += len(batch.Logs)
		}
		total.Spans -= receipt.RejectedSpans
		total.Logs, total.LostLogs = total.Logs-receipt.RejectedLogs, total.LostLogs+receipt.RejectedLogs
		total.Rejected.add(payload.Rejected)
		total.Rejected.add(Rejected{Spans: receipt.RejectedSpans, Logs: receipt.RejectedLogs, Reason: receipt.Reason})
	}
}

func (f File) gather(ctx context.Context, payloads chan<- Payload) error {
	var size int
	var stopped error
	gathered := newConverter("", f.Limits)
	send := func() {
		select {
		case payloads <- gathered.Payload:
			gathered, size = newConverter("", f.Limits), 0
		case <-ctx.Done():
			stopped = ctx.Err()
		}
	}
	err := f.each(func(payload Payload, bytes int) bool {
		for _, batch := range payload.Batches {
			into := gathered.batch(batch.Space)
			into.Records, into.Logs = append(into.Records, batch.Records...), append(into.Logs, batch.Logs...)
		}
		gathered.Rejected.add(payload.Rejected)
		if size += bytes; size >= importBytes {
			send()
		}
		return stopped == nil
	})
	if size > 0 && stopped == nil {
		send()
	}
	if err != nil {
		return err
	}
	return stopped
}
