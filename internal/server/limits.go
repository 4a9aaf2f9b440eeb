package server

import (
	"net/http"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"spangraph/graph"
	"spangraph/internal/fault"
)

// Limits bound what one request and one subject may take.
type Limits struct {
	RequestBytes  int64 // of a body, a URL's query or a WebSocket message
	Timeout       time.Duration
	Rate          float64 // operations a second, per subject
	Burst         int
	Subscriptions int // open at once, per subject
	Query         graph.Limits
}

// maxSubjects bounds the memory of the rate limiter. A subject that is forgotten starts with a full burst.
const maxSubjects = 100_000

// quotas keeps each subject's share of this process.
type quotas struct {
	limits   Limits
	limiters *otter.Cache[string, *rate.Limiter]

	mutex sync.Mutex
	open  map[lasting]int
}

// lasting is one sort of a subject's work that stays open.
type lasting struct{ subject, sort string }

func newQuotas(limits Limits) *quotas {
	return &quotas{
		limits:   limits,
		limiters: otter.Must(&otter.Options[string, *rate.Limiter]{MaximumSize: maxSubjects}),
		open:     map[lasting]int{},
	}
}

// operation takes one operation from the subject's allowance.
func (q *quotas) operation(subject string) error {
	limiter, _ := q.limiters.ComputeIfAbsent(subject, func() (*rate.Limiter, bool) {
		return rate.NewLimiter(rate.Limit(q.limits.Rate), q.limits.Burst), false
	})
	if !limiter.Allow() {
		return withStatus(http.StatusTooManyRequests, fault.LimitExceeded,
			"over the rate limit of %g requests a second, with a burst of %d; slow down", q.limits.Rate, q.limits.Burst)
	}
	return nil
}

// subscription takes one of the subject's subscriptions until release is called.
func (q *quotas) subscription(subject string) (release func(), err error) {
	return q.take(lasting{subject, "subscriptions"}, q.limits.Subscriptions)
}

func (q *quotas) take(work lasting, limit int) (release func(), err error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.open[work] >= limit {
		return nil, withStatus(http.StatusTooManyRequests, fault.LimitExceeded, "over the limit of %d open %s; end one first", limit, work.sort)
	}
	q.open[work]++
	return func() {
		q.mutex.Lock()
		defer q.mutex.Unlock()
		if q.open[work]--; q.open[work] == 0 {
			delete(q.open, work)
		}
	}, nil
}

func (l Limits) tooLarge() error {
	return withStatus(http.StatusRequestEntityTooLarge, fault.LimitExceeded, "the request is over the size limit of %d bytes", l.RequestBytes)
}
