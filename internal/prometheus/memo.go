package prometheus

import (
	"context"
	"sync"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/parallel"
)

// memo holds the answers to questions that many callers have at about the same time. Its zero value is ready.
type memo[K comparable, V any] struct {
	mutex sync.Mutex
	all   map[K]*memoized[V]
}

type memoized[V any] struct {
	// first names the caller that came first.
	first  string
	forget *time.Timer
	begin  sync.Once
	// value and err are set once done is closed.
	done  chan struct{}
	value V
	err   error
}

// memoFor is how long a question is remembered, with its answer.
const memoFor = time.Minute

func (m *memo[K, V]) find(key K, caller string) *memoized[V] {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.all == nil {
		m.all = map[K]*memoized[V]{}
	}
	if m.all[key] == nil {
		forget := time.AfterFunc(memoFor, func() {
			m.mutex.Lock()
			defer m.mutex.Unlock()
			delete(m.all, key)
		})
		m.all[key] = &memoized[V]{first: caller, forget: forget, done: make(chan struct{})}
	}
	return m.all[key]
}

// get calls ask unless another caller has, and waits for the answer. If ctx ends first, it returns ctx's error.
func (m *memoized[V]) get(ctx context.Context, ask func(context.Context) (V, error)) (value V, err error) {
	m.begin.Do(func() {
		go func() {
			defer close(m.done)
			// Others wait for the answer, so it must outlive the caller.
			if err := parallel.Catch(func() { m.value, m.err = ask(context.WithoutCancel(ctx)) }); err != nil {
				m.err = fault.From(err, fault.Unreachable)
			}
		}()
	})
	select {
	case <-m.done:
		return m.value, m.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
