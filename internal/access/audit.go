package access

import (
	"context"
	"slices"
)

// maxAuditIDs keeps an audit line short enough for log shippers; count says how many there were.
const maxAuditIDs = 100

// read is one use of content or identity.
type read struct {
	space  string
	action string
	held   secrecy
	ids    []string // of traces, or the keys of users: never what was read
}

func (r *read) add(held secrecy, id string) {
	if held != 0 {
		r.held |= held
		r.ids = append(r.ids, id)
	}
}

// report writes the audit line, unless only structure was read.
func (r *Reader) report(ctx context.Context, read read) {
	if read.held == 0 {
		return
	}
	line := []any{
		"subject", r.grant.Subject, "space", read.space, "action", read.action,
		"content", read.held&holdsContent != 0, "identity", read.held&holdsIdentity != 0,
	}
	if count := len(read.ids); count > 0 {
		slices.Sort(read.ids)
		line = append(line, "count", count, "ids", read.ids[:min(count, maxAuditIDs)])
	}
	r.policy.audit.InfoContext(ctx, "audit", line...)
}
