package history_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
)

func TestFiveWeeksAreMissingAtFirstSightUntilTheyAreFilled(t *testing.T) {
	var vm history.VM
	for _, now := range []time.Time{midnight, at(interval)} {
		if from, missing := vm.Missing(now, interval); !missing || !from.Equal(now.Add(-5*week)) {
			t.Errorf("at %v, Missing gives %v, %t, want the last five weeks", now, from, missing)
		}
		vm.Observe(use(now, 1000, 2048), interval)
	}

	// A new VM has no past, which is no reason to keep asking.
	vm.Fill(nil, at(interval))
	if from, missing := vm.Missing(at(2*interval), interval); missing {
		t.Errorf("after an empty answer, the time from %v is still missing", from)
	}
}

func TestAGapIsMissingButAPauseIsNot(t *testing.T) {
	last := at(day)
	for _, c := range []struct {
		name            string
		interval, after time.Duration
		// from is zero if nothing is missing.
		from time.Time
	}{
		{name: "the next interval", interval: interval, after: interval},
		{name: "a migration", interval: interval, after: 10 * time.Minute},
		{name: "a migration between long intervals", interval: time.Hour, after: 70 * time.Minute},
		{name: "half an hour", interval: interval, after: 30 * time.Minute, from: last},
		{name: "a weekend", interval: interval, after: 2 * day, from: last},
		{name: "longer than is kept", interval: interval, after: 8 * week, from: last.Add(3 * week)},
	} {
		t.Run(c.name, func(t *testing.T) {
			state, now := steady(last), last.Add(c.after)
			check := func(stage string) {
				for name, missingFrom := range map[string]func(time.Time, time.Duration) (time.Time, bool){
					"the VM": state.VM("web").Missing, "the application": state.App("shop").Missing,
				} {
					from, missing := missingFrom(now, c.interval)
					if missing == c.from.IsZero() || missing && !from.Equal(c.from) {
						t.Errorf("%s, Missing gives %v, %t for %s, want %v", stage, from, missing, name, c.from)
					}
				}
			}
			check("at first")
			// Prometheus may fail to answer, so a later reading must not hide the gap.
			state.VM("web").Observe(use(now, 1000, 2048), c.interval)
			state.App("shop").Observe(served(now, 100), c.interval)
			check("after a reading")
		})
	}
}

func TestNothingGoesMissingWhileUseIsKnown(t *testing.T) {
	for name, known := range map[string]bool{"known": true, "unknown": false} {
		t.Run(name, func(t *testing.T) {
			vm, end := steady(at(day)).VM("web"), at(day+3*time.Hour)
			for now := at(day + interval); !now.After(end); now = now.Add(interval) {
				reading := history.Use{Time: now, Size: size}
				if known {
					reading = use(now, 1000, 2048)
				}
				vm.Observe(reading, interval)
			}
			if from, missing := vm.Missing(end, interval); missing == known || missing && !from.Equal(at(day)) {
				t.Errorf("Missing gives %v, %t", from, missing)
			}
		})
	}
}

func TestAGapIsReadAtTheIntervalWithinBounds(t *testing.T) {
	for given, want := range map[time.Duration]time.Duration{
		5 * time.Second:                      90 * time.Second,
		2 * time.Minute:                      2 * time.Minute,
		2*time.Minute + 500*time.Millisecond: 2 * time.Minute,
		time.Hour:                            5 * time.Minute,
	} {
		if got := history.Step(given); got != want {
			t.Errorf("Step(%v) = %v, want %v", given, got, want)
		}
	}
}
