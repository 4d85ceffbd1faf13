package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const requestTimeout = 30 * time.Second

// tally is what clients have seen up to a moment.
type tally struct {
	at             time.Time
	served, failed int
	// waited is the sum of the served requests' response times.
	waited time.Duration
}

// sample is what clients saw in a period.
type sample struct {
	throughput   float64
	responseTime time.Duration
	failed       int
}

func (t tally) since(before tally) sample {
	served := t.served - before.served
	return sample{
		throughput:   float64(served) / t.at.Sub(before.at).Seconds(),
		responseTime: (t.waited - before.waited) / time.Duration(max(1, served)),
		failed:       t.failed - before.failed,
	}
}

func (s sample) String() string {
	return fmt.Sprintf("%.0f requests/s at %s", s.throughput, s.responseTime.Round(time.Millisecond))
}

func (s sample) meets(slo time.Duration) bool {
	return s.throughput > 0 && s.failed == 0 && s.responseTime <= slo
}

// load is a fixed number of users who each think, make a request and wait for its answer.
type load struct {
	cancel context.CancelFunc
	users  sync.WaitGroup

	mu        sync.Mutex
	total     tally
	lastError error
}

func (l *load) start(ctx context.Context, users int, think time.Duration, request func(context.Context) error) {
	ctx, l.cancel = context.WithCancel(ctx)
	for range users {
		l.users.Go(func() {
			for sleep(ctx, think/2+rand.N(think)) == nil {
				requestCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
				began := time.Now()
				err := request(requestCtx)
				cancel()
				l.record(time.Since(began), err)
			}
		})
	}
}

func (l *load) record(took time.Duration, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.total.failed++
		l.lastError = err
		return
	}
	l.total.served++
	l.total.waited += took
}

func (l *load) tally() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.total
	now.at = time.Now()
	return now
}

func (l *load) measure(ctx context.Context, period time.Duration) (sample, error) {
	before := l.tally()
	err := sleep(ctx, period)
	return l.tally().since(before), err
}

// stop lets the requests in flight finish, and returns the last failure.
func (l *load) stop() error {
	if l.cancel != nil {
		l.cancel()
	}
	l.users.Wait()
	return l.lastError
}

func (l *load) collect(namespace string, metrics chan<- prometheus.Metric) {
	total, labels := l.tally(), prometheus.Labels{"namespace": namespace}
	metrics <- metric("client_served_total", prometheus.CounterValue, float64(total.served), labels)
	metrics <- metric("client_failed_total", prometheus.CounterValue, float64(total.failed), labels)
	metrics <- metric("client_waited_seconds_total", prometheus.CounterValue, total.waited.Seconds(), labels)
}

func sleep(ctx context.Context, period time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(period):
		return nil
	}
}
