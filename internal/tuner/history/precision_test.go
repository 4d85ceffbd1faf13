package history_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"cotuner.io/cotuner/internal/tuner/history"
)

// recording is some hours of random readings, and the hours that the history made of them.
type recording struct {
	uses     [][]history.Use
	services [][]history.Service
	vm       []history.VMHour
	app      []history.AppHour
}

func record(seed uint64, filled bool) recording {
	const hours, perHour = 24, 4
	random, now := rand.New(rand.NewPCG(seed, 0)), at(hours*time.Hour)
	r := recording{uses: make([][]history.Use, hours), services: make([][]history.Service, hours)}
	var vm history.VM
	var app history.App
	for i := range hours * perHour {
		when := at(time.Duration(i+1) * time.Hour / perHour)
		u, s := randomUse(random, when), randomService(random, when)
		r.uses[i/perHour], r.services[i/perHour] = append(r.uses[i/perHour], u), append(r.services[i/perHour], s)
		if !filled {
			vm.Observe(u, time.Hour/perHour)
			app.Observe(s, time.Hour/perHour)
		}
	}
	if filled {
		vm.Fill(slices.Concat(r.uses...), now)
		app.Fill(slices.Concat(r.services...), now)
	}
	first := int(midnight.Sub(history.Start(now, 0)) / time.Hour)
	r.vm, r.app = vm.Hours(now)[first:], app.Hours(now)[first:]
	return r
}

func eachRecording(t *testing.T, check func(t *testing.T, seed uint64, r recording)) {
	t.Helper()
	for _, way := range []string{"observed", "filled"} {
		t.Run(way, func(t *testing.T) {
			for seed := uint64(0); seed < 20 && !t.Failed(); seed++ {
				check(t, seed, record(seed, way == "filled"))
			}
		})
	}
}

func each[R any](readings []R, figure func(R) float64) (figures []float64) {
	for _, r := range readings {
		figures = append(figures, figure(r))
	}
	return figures
}

func cpuOf(u history.Use) float64      { return *u.Usage.CPU * float64(u.Size.CPU*u.Count) }
func memoryOf(u history.Use) float64   { return *u.Usage.Memory * float64(u.Size.Memory) }
func loadOf(s history.Service) float64 { return s.Sample.Throughput }

func TestReadingsComeBackWithinEachFiguresPrecision(t *testing.T) {
	eachRecording(t, func(t *testing.T, seed uint64, r recording) {
		for i, uses := range r.uses {
			services, vm, app := r.services[i], r.vm[i], r.app[i]
			mean := func(figure func(history.Use) float64) float64 { return stat.Mean(each(uses, figure), nil) }
			cache := mean(func(u history.Use) float64 { return *u.Usage.Cache * float64(u.Size.Memory) })
			hadMemory := mean(func(u history.Use) float64 { return float64(u.Size.Memory) })
			times := each(services, func(s history.Service) float64 { return s.Sample.ResponseTime })
			errors := each(services, func(s history.Service) float64 { return s.Sample.ErrorRatio })
			// A figure is good to a share of itself plus a small amount, which matters only near zero.
			for _, f := range []struct {
				name                    string
				got, want, share, small float64
			}{
				{"CPU", vm.CPU, mean(cpuOf), 0.012, 50},
				{"PeakCPU", vm.PeakCPU, slices.Max(each(uses, cpuOf)), 0.022, 50},
				{"Memory", vm.Memory, slices.Max(each(uses, memoryOf)), 0.012, 16},
				{"Cache", vm.Cache, cache, 0.027, 64},
				{"HadCPU", vm.HadCPU, mean(func(u history.Use) float64 { return float64(u.Size.CPU) }), 0.007, 10},
				{"HadMemory", vm.HadMemory, hadMemory, 0.007, 16},
				{"Count", vm.Count, mean(func(u history.Use) float64 { return float64(u.Count) }), 0.012, 0.01},
				{"Load", app.Load, stat.Mean(each(services, loadOf), nil), 0.012, 0.01},
				{"PeakLoad", app.PeakLoad, slices.Max(each(services, loadOf)), 0.022, 0.01},
				{"ResponseTime", app.ResponseTime, stat.GeometricMean(times, nil), 0.025, 0},
				{"Lost", app.Lost, stat.Mean(errors, nil), 0.053, 0.005},
			} {
				if !(math.Abs(f.got-f.want) <= f.share*(f.want+f.small)) {
					t.Errorf("seed %d, hour %d: %s is %v, want %v", seed, i, f.name, f.got, f.want)
				}
			}
		}
	})
}

func TestAReadingOnTheHourBelongsToTheHourThatItEnds(t *testing.T) {
	var vm history.VM
	now := at(time.Hour + interval)
	vm.Observe(use(at(time.Hour), 1000, 2048), interval)
	vm.Observe(use(now, 3000, 2048), interval)
	wantAbout(t, "the first hour's peak", hourFrom(t, vm.Hours(now), now, midnight).PeakCPU, 1000)
	wantAbout(t, "the second hour's mean", hourFrom(t, vm.Hours(now), now, at(time.Hour)).CPU, 3000)
}
