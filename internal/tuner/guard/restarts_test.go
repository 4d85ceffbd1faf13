package guard_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// withPast gives the rig eight days like its present interval, and the default for how much must be known.
func (r *rig) withPast() *rig {
	r.problem.RequiredHistory = tuner.NewProblem(1).RequiredHistory
	r.seen.Time = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	for _, vm := range r.problem.VMs {
		var uses []history.Use
		var services []history.Service
		for at := r.seen.Time.Add(-8 * 24 * time.Hour); at.Before(r.seen.Time); at = at.Add(time.Hour) {
			uses = append(uses, history.Use{Time: at, Size: r.seen.Config.VMs[vm.Name], Usage: r.seen.Usage[vm.Name]})
			services = append(services, history.Service{Time: at, Sample: healthy})
		}
		r.past.VM(vm.Name).Fill(uses, r.seen.Time)
		r.past.App("app").Fill(services, r.seen.Time)
	}
	return r
}

// nextWindow moves on to the start of a restart window.
func (r *rig) nextWindow(after time.Duration) {
	r.seen.Time = r.seen.Time.Add(after)
	r.seen.MayRestart, r.seen.WindowOpened = true, r.seen.Time
}

func TestAParameterRestartsForASavingOnceAWeekEvenAfterAMiss(t *testing.T) {
	const day = 24 * time.Hour
	r := newRig(t)
	r.problem.Apps[0].Parameters[0].NeedsRestart = true
	r.withPast().use("db", 0.99, 0.3)
	for range 3 {
		r.seen.Time = r.seen.Time.Add(r.problem.Interval)
		r.step(slow)
	}
	r.use("db", 0.2, 0.3)

	for _, window := range []struct {
		after         time.Duration
		desired, want int64
	}{
		{after: day, desired: 80, want: 80},
		{after: day, desired: 60, want: 80},
		{after: day, desired: 90, want: 90},
		{after: 6 * day, desired: 60, want: 60},
	} {
		r.nextWindow(window.after)
		r.step(healthy, set("threads", window.desired))
		r.wantValue("threads", window.want)
	}
}

func TestAParameterOutsideItsBoundsRestartsInTheNextWindowEvenAfterASaving(t *testing.T) {
	const day = 24 * time.Hour
	r := newRig(t)
	threads := &r.problem.Apps[0].Parameters[0]
	threads.NeedsRestart = true
	r.withPast().nextWindow(day)
	r.step(healthy, set("threads", 80))
	r.wantValue("threads", 80)

	threads.Range.Max = 60
	r.nextWindow(day)
	r.step(healthy)
	r.wantValue("threads", 60)
}

func TestARestartThatBoundsCallForLetsOnlyOneWindowPassForAJob(t *testing.T) {
	for name, narrow := range map[string]func(*rig){
		"a parameter": func(r *rig) { r.problem.Apps[0].Parameters[0].Range.Max = 60 },
		"a size":      func(r *rig) { r.problem.VMs[0].CPU.Max = 1500 },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.problem.Apps[0].Parameters[0].NeedsRestart = true
			now := r.seen.Config.VMs["web"]
			r.seen.Limits = map[string]tuner.Limits{"web": {
				Live: resources.Span{Floor: now, Ceiling: now}, Restart: tuner.AnySize(), OneWayCPU: true,
			}}
			r.use("web", 0.2, 0.3)
			r.withPast().use("web", 0.2, 0.6)
			narrow(r)
			restarted := func() bool {
				return r.seen.Config.VMs["web"] != now || r.seen.Config.Parameters["app"]["threads"] != 100
			}

			r.nextWindow(time.Hour)
			r.seen.WindowOpened = r.seen.Time.Add(-time.Hour)
			if wait := r.step(healthy).Waits["web"]; restarted() || !strings.Contains(wait, "a job may be running") {
				t.Errorf("in the first window it went to %v, with the wait %q", r.seen.Config, wait)
			}
			// Where openings overlap, the earliest one that still covers the present moves on with it.
			r.seen.Time = r.seen.Time.Add(time.Minute)
			r.seen.WindowOpened = r.seen.Time.Add(-time.Hour)
			if r.step(healthy); restarted() {
				t.Error("it takes an overlapping opening for the next window")
			}
			r.nextWindow(time.Hour)
			if wait := r.step(healthy).Waits["web"]; !restarted() {
				t.Errorf("in the second window it still waits: %q", wait)
			}
		})
	}
}

func TestMemoryThatFailedBeforeThereWasAPlanIsNotAdvisedAgain(t *testing.T) {
	r := newRig(t)
	r.use("web", 0.2, 0.05)
	const stored = `{"vms":{"web":{"value":{"size":{"cpu":2000,"memory":4000},
		"failures":[{"memory":2000,"load":100}]}}}}`
	if err := json.Unmarshal([]byte(stored), &r.state); err != nil {
		t.Fatal(err)
	}
	if got := r.withPast().step(healthy).Recommended.VMs["web"].Memory; got <= 2000 || got >= 4000 {
		t.Errorf("it is advised %d MiB", got)
	}
}

func TestAParameterThatATestRaisedReturnsAfterAnIntervalWithoutASample(t *testing.T) {
	r := newRig(t).withPast()
	step := func(sample tuner.Sample) {
		r.seen.Time = r.seen.Time.Add(r.problem.Interval)
		r.step(sample)
	}
	step(healthy)
	step(slow)
	step(slow)
	r.wantValue("threads", 130)
	step(tuner.Sample{})
	step(slow)
	r.wantValue("threads", 100)
}
