package dispatch

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// slowAfter is how long a pass may take before it counts as slow. A healthy one takes a small part of that.
const slowAfter = 3 * time.Second

// limits bound the passes of a lane that run at once: in one namespace, and in all.
type limits struct{ namespace, all int64 }

var (
	quickLimits = limits{namespace: 8, all: 32}
	slowLimits  = limits{namespace: 16, all: 64}
)

// workers shares out the right to run a pass. Slow passes have a lane of their own, so that they hold up only each
// other, and no namespace can fill a lane. Its zero value is ready.
type workers struct{ quick, slow lane }

// run waits for its turn, and calls do. A pass that turns out to be slow changes lanes, if there is room.
func (w *workers) run(ctx context.Context, namespace string, slow bool, do func()) error {
	if slow {
		leave, err := w.slow.enter(ctx, namespace, slowLimits)
		if err != nil {
			return err
		}
		defer leave()
		do()
		return nil
	}

	leave, err := w.quick.enter(ctx, namespace, quickLimits)
	if err != nil {
		return err
	}
	running, ended := context.WithCancel(context.WithoutCancel(ctx))
	defer ended()
	leave = sync.OnceFunc(leave)
	defer leave()
	changeLanes := time.AfterFunc(slowAfter, func() {
		if leaveSlow, err := w.slow.enter(running, namespace, slowLimits); err == nil {
			leave()
			context.AfterFunc(running, leaveSlow)
		}
	})
	defer changeLanes.Stop()
	do()
	return nil
}

// lane serves in order of arrival. As only a few passes of each namespace queue for it, namespaces take turns.
type lane struct {
	mutex      sync.Mutex
	all        *semaphore.Weighted
	namespaces map[string]*share
}

// share is a namespace's part of a lane, for as long as it has passes there.
type share struct {
	*semaphore.Weighted

	users int
}

func (l *lane) enter(ctx context.Context, namespace string, most limits) (leave func(), err error) {
	own := l.join(namespace, most)
	if err := own.Acquire(ctx, 1); err != nil {
		l.quit(namespace)
		return nil, err
	}
	leaveOwn := func() {
		own.Release(1)
		l.quit(namespace)
	}
	if err := l.all.Acquire(ctx, 1); err != nil {
		leaveOwn()
		return nil, err
	}
	return func() {
		l.all.Release(1)
		leaveOwn()
	}, nil
}

func (l *lane) join(namespace string, most limits) *share {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.all == nil {
		l.all, l.namespaces = semaphore.NewWeighted(most.all), map[string]*share{}
	}
	if l.namespaces[namespace] == nil {
		l.namespaces[namespace] = &share{Weighted: semaphore.NewWeighted(most.namespace)}
	}
	l.namespaces[namespace].users++
	return l.namespaces[namespace]
}

func (l *lane) quit(namespace string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.namespaces[namespace].users--
	if l.namespaces[namespace].users == 0 {
		delete(l.namespaces, namespace)
	}
}
