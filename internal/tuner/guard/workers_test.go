package guard_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner"
)

// stalledOnce has served a rush of 600 requests a second with 300 threads. They were then cut twice at half that
// load, and the second cut stalled at 250 and was undone.
func stalledOnce(t *testing.T) (r *rig, serve func(tuner.Sample, ...change)) {
	r = newRig(t)
	r.problem.RequiredHistory = time.Hour
	r.problem.Apps[0].Parameters[0].Workers = true
	r.seen.Config.Parameters["app"]["threads"] = 300
	r.seen.Time = time.Date(2026, time.March, 2, 8, 0, 0, 0, time.UTC)
	serve = func(sample tuner.Sample, changes ...change) {
		r.seen.Time = r.seen.Time.Add(r.problem.Interval)
		r.use("web", sample.Throughput/1000, 0.3)
		r.use("db", sample.Throughput/1000, 0.3)
		r.step(sample, changes...)
	}
	for _, load := range []float64{300, 600, 300, 300} {
		for range time.Hour / r.problem.Interval {
			serve(at(load))
		}
	}
	serve(at(300), set("threads", 150))
	serve(at(300), set("threads", 100))
	serve(tuner.Sample{ResponseTime: 0.3, Throughput: 250, ErrorRatio: 0.15})
	r.wantValue("threads", 150)
	return r, serve
}

func at(load float64) tuner.Sample { return tuner.Sample{ResponseTime: 0.05, Throughput: load} }

func TestWorkersThatHaveStalledAreRaisedForThePeakBeforeItComesAgain(t *testing.T) {
	r, serve := stalledOnce(t)
	for range 3 {
		serve(at(300))
	}

	// No stall is taken for less than the usual load, so each thread serves from 2.5 to 3 requests a second.
	if threads := r.threads(); threads < 240 || threads > 310 {
		t.Errorf("there are %d threads for a peak of 600 requests a second", threads)
	}
}

func TestARaiseOfWorkersThatHurtIsUndoneAndNotMadeAgain(t *testing.T) {
	r, serve := stalledOnce(t)
	serve(at(300))
	if r.threads() == 150 {
		t.Fatal("the threads were not raised, so nothing is at stake")
	}
	serve(tuner.Sample{ResponseTime: 0.3, Throughput: 300})
	for range 3 {
		serve(at(300))
	}

	r.wantValue("threads", 150)
}

func TestAFloodOfCheapRequestsAddsLittleToWorkers(t *testing.T) {
	r, serve := stalledOnce(t)
	for range 3 {
		serve(at(300))
	}
	before := r.threads()
	for range 3 {
		r.seen.Time = r.seen.Time.Add(r.problem.Interval)
		r.step(at(3000))
	}

	if after := r.threads(); float64(after) > 1.3*float64(before) {
		t.Errorf("the threads went from %d to %d", before, after)
	}
}

// oneWorkerPool has served 250 requests a second with 100 threads for some hours.
func oneWorkerPool(t *testing.T) (r *rig, serve func(sample tuner.Sample, databaseMemory float64)) {
	r = newRig(t)
	r.problem.RequiredHistory = time.Hour
	app := &r.problem.Apps[0]
	app.Parameters, app.SLO.ResponseTime = app.Parameters[:1], 0.5
	app.Parameters[0].Workers = true
	delete(r.seen.Config.Parameters["app"], "pool")
	r.seen.Time = time.Date(2026, time.March, 2, 8, 0, 0, 0, time.UTC)
	serve = func(sample tuner.Sample, databaseMemory float64) {
		r.seen.Time = r.seen.Time.Add(r.problem.Interval)
		r.use("web", sample.Throughput/1500, 0.3)
		r.use("db", sample.Throughput/1500, databaseMemory)
		r.step(sample)
	}
	for range 120 {
		serve(at(250), 0.3)
	}
	return r, serve
}

func (r *rig) threads() int64 { return r.seen.Config.Parameters["app"]["threads"] }

func TestAStallIsLearntFromThoughItsBacklogSlowsTheNextInterval(t *testing.T) {
	r, serve := oneWorkerPool(t)
	for range 2 {
		serve(tuner.Sample{ResponseTime: 1, Throughput: 300, ErrorRatio: 0.1}, 0.3)
	}
	serve(tuner.Sample{ResponseTime: 0.12, Throughput: 330}, 0.3)

	for load := 330.0; load < 800; load += 2 {
		if load > 3*float64(r.threads()) {
			t.Fatalf("%d threads stall again at %v requests a second", r.threads(), load)
		}
		serve(at(load), 0.3)
	}
}

func TestATestThatAShortageHidIsMadeOnceMore(t *testing.T) {
	for name, c := range map[string]struct{ hidden, wantRaises int }{"once": {1, 3}, "always": {100, 2}} {
		t.Run(name, func(t *testing.T) {
			r, serve := oneWorkerPool(t)
			stalled, raises := tuner.Sample{ResponseTime: 1, Throughput: 250}, 0
			for range 40 {
				before := r.threads()
				switch {
				case before == 100:
					serve(stalled, 0.3)
				case raises <= c.hidden:
					serve(stalled, 0.97)
				default:
					serve(at(250), 0.3)
				}
				if before == 100 && r.threads() > before {
					raises++
				}
			}

			// A cure takes the test that was hidden, its repeat, and the raise that stays.
			if cured := r.threads() > 100; raises != c.wantRaises || cured != (c.hidden == 1) {
				t.Errorf("after %d raises there are %d threads", raises, r.threads())
			}
		})
	}
}
