package tracefile

import (
	"context"
	"fmt"

	"spangraph/internal/otlp"
	"spangraph/internal/store"
)

// importBytes is how much text is gathered for one write, so that short lines do not each cost a commit.
const importBytes = 4 << 20

// Imported counts what a file held.
type Imported struct {
	Spans    int // stored, now or before
	Logs     int
	Rejected otlp.Rejected
	// LostLogs are those of the rejected log records that belong to a span.
	LostLogs int
}

// Import writes the file to a store, reading ahead while a write is under way. After a bad
// document, those before it are stored and counted.
func (f File) Import(ctx context.Context, writer store.Writer) (Imported, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	payloads := make(chan otlp.Payload)
	var readErr error
	go func() {
		defer close(payloads)
		readErr = f.gather(ctx, payloads)
	}()

	var total Imported
	for {
		var payload otlp.Payload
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
		total.Rejected.Add(payload.Rejected)
		total.Rejected.Add(otlp.Rejected{Spans: receipt.RejectedSpans, Logs: receipt.RejectedLogs, Reason: receipt.Reason})
	}
}

func (f File) gather(ctx context.Context, payloads chan<- otlp.Payload) error {
	var size int
	var stopped error
	var gathered otlp.Payload
	send := func() {
		select {
		case payloads <- gathered:
			gathered, size = otlp.Payload{}, 0
		case <-ctx.Done():
			stopped = ctx.Err()
		}
	}
	err := f.each(func(payload otlp.Payload, bytes int) bool {
		gathered.Add(payload)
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
