package otlp

import (
	"strings"

	"spangraph/internal/fault"
)

const metricsNotKept = "spangraph keeps traces and logs, not metrics; set OTEL_METRICS_EXPORTER=none to stop sending them"

// passOverMetrics accepts a request of metrics, which many SDKs send wherever their traces go.
func (r *Receiver) passOverMetrics(userAgent string, misdirected Payload) (Rejected, error) {
	if len(misdirected.Batches) > 0 {
		return Rejected{}, fault.New(fault.BadUserInput, "these are spans or log records, not metrics; send them to %s or %s", tracesPath, logsPath)
	}
	// Go's exporters alone log every remark in a reply as a failure, so they hear it seldom.
	told := !strings.HasPrefix(userAgent, "OTel Go ")
	if !told {
		r.tellGo.Do(func() { told = true })
	}
	if !told {
		return Rejected{}, nil
	}
	return Rejected{Reason: metricsNotKept}, nil
}
