// Package heap measures memory for tests. They must not run in parallel with others.
package heap

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// Live returns the bytes that are reachable now.
func Live() int64 {
	// The second collection empties each sync.Pool.
	runtime.GC()
	runtime.GC()
	return lastLive()
}

// Peak returns the most bytes that work held at once, as frequent collections find them.
func Peak(work func()) int64 {
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	before := Live()
	peak := before
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
				peak = max(peak, lastLive())
			}
		}
	})
	func() {
		defer close(done)
		work()
	}()
	watcher.Wait()
	return max(peak, lastLive()) - before
}

func lastLive() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
