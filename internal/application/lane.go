package application

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A ConfigMap or Secret of any size is held only in a lane, and the lanes are shared by the whole process, so memory
// does not grow with the number of passes. The heavy lane is for files whose parsing can take about 100 MiB.
var (
	lightLane = newLane(8, 2)
	heavyLane = newLane(1, 1)
)

// errHeavy is how work in the light lane asks to start again in the heavy one.
var errHeavy = errors.New("the file is too large to be parsed beside others")

// inLane runs work in the light lane, and again in the heavy lane if it returns errHeavy. Nothing is held in between.
func inLane(ctx context.Context, namespace string, work func(heavy bool) error) error {
	err := lightLane.do(ctx, namespace, func() error { return work(false) })
	if errors.Is(err, errHeavy) {
		return heavyLane.do(ctx, namespace, func() error { return work(true) })
	}
	return err
}

// lane limits how much work runs at once. A namespace can use or queue for only its share of the slots, so namespaces
// take turns however much work one of them has.
type lane struct {
	slots        *semaphore.Weighted
	perNamespace int64

	mutex  sync.Mutex
	shares map[string]*share
}

type share struct {
	slots *semaphore.Weighted
	// users counts those who run or wait. The last one removes the share.
	users int
}

func newLane(slots, perNamespace int64) *lane {
	return &lane{slots: semaphore.NewWeighted(slots), perNamespace: perNamespace, shares: map[string]*share{}}
}

func (l *lane) do(ctx context.Context, namespace string, work func() error) error {
	own := l.join(namespace)
	defer l.leave(namespace)
	for _, slots := range []*semaphore.Weighted{own, l.slots} {
		if err := slots.Acquire(ctx, 1); err != nil {
			return fmt.Errorf("other files were being read until time ran out; if this repeats, "+
				"keep tuned settings in small files: %w", err)
		}
		defer slots.Release(1)
	}
	return work()
}

func (l *lane) join(namespace string) *semaphore.Weighted {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.shares[namespace] == nil {
		l.shares[namespace] = &share{slots: semaphore.NewWeighted(l.perNamespace)}
	}
	l.shares[namespace].users++
	return l.shares[namespace].slots
}

func (l *lane) leave(namespace string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.shares[namespace].users--
	if l.shares[namespace].users == 0 {
		delete(l.shares, namespace)
	}
}
