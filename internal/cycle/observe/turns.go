package observe

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
)

const (
	// mostReaders is how many groups read their own past at once, each with one range query in flight.
	// One namespace cannot have all those turns, so that its start leaves one to the others.
	mostReaders, mostOwnReaders = 4, 3
	// retryGap spaces the groups that come back for a turn, as each try takes a whole pass.
	retryGap = 100 * time.Millisecond
)

// turns shares out the right to read the past.
type turns struct {
	clock   clock.PassiveClock
	retries *rate.Limiter

	mutex sync.Mutex
	// readers has the namespace of each group that is reading.
	readers []string
}

func newTurns(clock clock.PassiveClock) *turns {
	return &turns{clock: clock, retries: rate.NewLimiter(rate.Every(retryGap), 1)}
}

// take reports whether a group of the namespace may read now. If so, it must leave afterwards.
func (t *turns) take(namespace string) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var own int
	for _, reader := range t.readers {
		if reader == namespace {
			own++
		}
	}
	if len(t.readers) == mostReaders || own == mostOwnReaders {
		return false
	}
	t.readers = append(t.readers, namespace)
	return true
}

func (t *turns) leave(namespace string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	i := slices.Index(t.readers, namespace)
	t.readers = slices.Delete(t.readers, i, i+1)
}

// nextTry is when a group that had no turn comes back. Each gets a time of its own, so that those which came together
// do not meet again.
func (t *turns) nextTry(g *Group) time.Time {
	now := t.clock.Now()
	place := t.retries.ReserveN(now, 1)
	at := now.Add(g.reader().Pause() + place.DelayFrom(now))
	if at.After(g.WindowEnd().Add(-g.readTime())) {
		// The group tries after its next decision, so it needs no place.
		place.CancelAt(now)
		return g.WindowEnd()
	}
	return at
}
