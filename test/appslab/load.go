package main

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

const requestTimeout = 30 * time.Second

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

// stop lets the requests in flight finish, and returns the last failure.
func (l *load) stop() error {
	if l.cancel != nil {
		l.cancel()
	}
	l.users.Wait()
	return l.lastError
}

func sleep(ctx context.Context, period time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(period):
		return nil
	}
}
