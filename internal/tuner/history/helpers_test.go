package history_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

const (
	interval = tuner.DefaultInterval
	day      = 24 * time.Hour
	week     = 7 * day
)

var (
	midnight = time.Date(2025, time.March, 3, 0, 0, 0, 0, time.UTC)
	size     = resources.Size{CPU: 4000, Memory: 8192}
)

// at is a time counted from midnight.
func at(elapsed time.Duration) time.Time { return midnight.Add(elapsed) }

// use is a reading of one machine of the usual size, in millicores and MiB.
func use(when time.Time, cpu, memory float64) history.Use {
	usage := tuner.Usage{CPU: new(cpu / float64(size.CPU)), Memory: new(memory / float64(size.Memory))}
	return history.Use{Time: when, Size: size, Count: 1, Usage: usage}
}

// served is a reading of an application that has no parameters and serves all of its load.
func served(when time.Time, load float64) history.Service {
	return history.Service{Time: when, Sample: tuner.Sample{Throughput: load, ResponseTime: 0.05}, Values: []int64{}}
}

// steady has a VM and an application, "web" and "shop", whose past from midnight until now is filled in.
func steady(now time.Time) *history.State {
	var uses []history.Use
	var services []history.Service
	for when := at(30 * time.Minute); !when.After(now); when = when.Add(30 * time.Minute) {
		uses, services = append(uses, use(when, 1000, 2048)), append(services, served(when, 100))
	}
	state := new(history.State)
	state.VM("web").Fill(uses, now)
	state.App("shop").Fill(services, now)
	return state
}

// randomUse and randomService span the magnitudes of real ones.
func randomUse(random *rand.Rand, when time.Time) history.Use {
	share := func() *float64 { return new(math.Pow(random.Float64(), 3)) }
	return history.Use{
		Time: when, Count: 1 + random.Int64N(8),
		Size:  resources.Size{CPU: 100 << random.IntN(10), Memory: 128 << random.IntN(12)},
		Usage: tuner.Usage{CPU: share(), Memory: share(), Cache: share()},
	}
}

func randomService(random *rand.Rand, when time.Time) history.Service {
	load := math.Pow(10, 7*random.Float64()-2)
	return history.Service{Time: when, Values: []int64{random.Int64N(2)}, Sample: tuner.Sample{
		Throughput: load, Offered: load,
		ResponseTime: math.Pow(10, 5*random.Float64()-4), ErrorRatio: random.Float64() / 2,
	}}
}

// hourFrom picks the hour that began at start from the result of Hours(now).
func hourFrom[H any](t *testing.T, hours []H, now, start time.Time) H {
	t.Helper()
	i := int(start.Sub(history.Start(now, 0)) / time.Hour)
	if i < 0 || i >= len(hours) || !history.Start(now, i).Equal(start) {
		t.Fatalf("at %v, no kept hour starts at %v", now, start)
	}
	return hours[i]
}

// knownHours counts the hours that have a reading, of "web" and of "shop".
func knownHours(state *history.State, now time.Time) (vm, app int) {
	for _, h := range state.VM("web").Hours(now) {
		if !math.IsNaN(h.CPU) {
			vm++
		}
	}
	for _, h := range state.App("shop").Hours(now) {
		if !math.IsNaN(h.Load) {
			app++
		}
	}
	return vm, app
}

// wantAbout allows for the precision of a stored figure.
func wantAbout(t *testing.T, name string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 0.03*want) {
		t.Errorf("%s is %v, want about %v", name, got, want)
	}
}

func marshal(t testing.TB, state *history.State) []byte {
	t.Helper()
	data, err := json.Marshal(state)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
