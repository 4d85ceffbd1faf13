package engine_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// busyDays has as many shops as databases in one budget, each with its own daily cycle.
func busyDays(apps, intervals int) *sim.Scenario {
	s := sim.NewScenario(1, intervals)
	for i := range apps {
		if name := fmt.Sprint("app", i); i%2 == 0 {
			s.AddShop(name, sim.NewShop(), sim.Daily(90+i, 150, 600))
		} else {
			s.AddDatabase(name, sim.NewDatabase(), sim.Daily(90+i, 80, 250))
		}
	}
	var names []string
	for _, vm := range s.Problem.VMs {
		names = append(names, vm.Name)
	}
	s.AddHost("budget", resources.Size{CPU: 2000, Memory: 2048}.Times(int64(len(names))), names...)
	return s
}

func compressedSize(t testing.TB, state engine.State) int {
	t.Helper()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	if _, err := writer.Write(encode(t, state)); err != nil {
		t.Fatal(err)
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return compressed.Len()
}

// mostStateBytes is for one application, compressed.
const mostStateBytes = 8 << 10

func TestStateIsSmall(t *testing.T) {
	for _, strategy := range strategies {
		if size := compressedSize(t, play(t, strategy, busyDays(1, 600)).state); size > mostStateBytes {
			t.Errorf("%s keeps %d bytes", strategy, size)
		}
	}
}

// BenchmarkStep reports the mean time of a decision for each application, over three days of 96 intervals.
func BenchmarkStep(b *testing.B) {
	const intervals = 288
	for _, strategy := range strategies {
		for _, apps := range []int{2, 20, 200} {
			b.Run(fmt.Sprint(strategy, "/", apps), func(b *testing.B) {
				var spent time.Duration
				for b.Loop() {
					var state engine.State
					s := busyDays(apps, intervals)
					s.Run(func(seen tuner.Observation) tuner.Config {
						defer func(began time.Time) { spent += time.Since(began) }(time.Now())
						return engine.Step(strategy, s.Problem, &state, seen).Config
					})
				}
				b.ReportMetric(1000*spent.Seconds()/float64(b.N*intervals*apps), "ms/app")
			})
		}
	}
}

// BenchmarkLongRun reports the largest state of one application in 100,000 intervals, and fails if it is not bounded.
func BenchmarkLongRun(b *testing.B) {
	for _, strategy := range strategies {
		b.Run(string(strategy), func(b *testing.B) {
			largest := 0
			for b.Loop() {
				var state engine.State
				s, interval := busyDays(1, 100_000), 0
				s.Run(func(seen tuner.Observation) tuner.Config {
					if interval++; interval%500 == 0 {
						largest = max(largest, compressedSize(b, state))
					}
					return engine.Step(strategy, s.Problem, &state, seen).Config
				})
			}
			if b.ReportMetric(float64(largest), "bytes"); largest > mostStateBytes {
				b.Errorf("the state reached %d bytes", largest)
			}
		})
	}
}
