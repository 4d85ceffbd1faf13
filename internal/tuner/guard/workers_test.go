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
	if threads := r.seen.Config.Parameters["app"]["threads"]; threads < 240 || threads > 310 {
		t.Errorf("there are %d threads for a peak of 600 requests a second", threads)
	}
}

func TestARaiseOfWorkersThatHurtIsUndoneAndNotMadeAgain(t *testing.T) {
	r, serve := stalledOnce(t)
	serve(at(300))
	if r.seen.Config.Parameters["app"]["threads"] == 150 {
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
	before := r.seen.Config.Parameters["app"]["threads"]
	for range 3 {
		r.seen.Time = r.seen.Time.Add(r.problem.Interval)
		r.step(at(3000))
	}

	if after := r.seen.Config.Parameters["app"]["threads"]; float64(after) > 1.3*float64(before) {
		t.Errorf("the threads went from %d to %d", before, after)
	}
}
