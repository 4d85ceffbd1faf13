package soak

import (
	"iter"
	"slices"
	"sync"
	"time"
)

const (
	interval = 90 * time.Second
	// tick is the step of the clock. A pass that is less than a tenth of an interval late counts as on time.
	tick             = interval / ticksPerInterval
	ticksPerInterval = 10
)

// step has the operators do what is due and KubeVirt follow, checks the outcome, and moves the clock on.
func (r *rig) step() {
	var operators sync.WaitGroup
	for _, t := range r.tenants {
		if t.due <= r.ticks {
			operators.Go(t.serve)
		}
	}
	operators.Wait()
	r.awaitKubeVirt()
	r.checkLimits()
	for _, t := range r.tenants {
		t.checkMemory()
		t.checkServed()
	}
	if r.t.Failed() {
		r.t.FailNow()
	}

	r.ticks++
	r.moveClock(tick)
	for _, t := range r.tenants {
		t.releaseMachines()
	}
	r.awaitKubeVirt()
}

func (r *rig) moveClock(by time.Duration) { r.clock.SetTime(r.clock.Now().Add(by)) }

// script is a coroutine that runs between steps, so it needs no lock against the operators.
type script struct{ yield func(struct{}) bool }

// play steps until all scripts have ended.
func (r *rig) play(scripts ...func(*script)) {
	var running []func() (struct{}, bool)
	for _, run := range scripts {
		resume, _ := iter.Pull(func(yield func(struct{}) bool) { run(&script{yield}) })
		running = append(running, resume)
	}
	for len(running) > 0 {
		running = slices.DeleteFunc(running, func(resume func() (struct{}, bool)) bool {
			_, more := resume()
			return !more
		})
		r.awaitKubeVirt()
		r.step()
	}
}

func (s *script) pause(ticks int) {
	for range ticks {
		s.yield(struct{}{})
	}
}

func (s *script) advance(intervals int) { s.pause(intervals * ticksPerInterval) }

// until waits for at most some intervals, and reports whether something came to hold.
func (s *script) until(intervals int, holds func() bool) bool {
	for range intervals * ticksPerInterval {
		if holds() {
			return true
		}
		s.pause(1)
	}
	return holds()
}
