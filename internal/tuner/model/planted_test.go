package model

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// planted is an application on one VM whose truth is known. Only its first parameter does anything.
type planted struct {
	app    tuner.App
	size   resources.Size
	random *rand.Rand
	state  State
	model  *Model
	// cpu is the millicores for each request per second, memory the MiB in use, and delay the response time in SLOs.
	cpu, memory, delay func(value, load float64) float64
}

func plant(parameters int) *planted {
	p := &planted{
		app:    tuner.App{Name: "app", VMs: []string{"vm"}, SLO: tuner.SLO{ResponseTime: 0.1}},
		size:   resources.Size{CPU: 8000, Memory: 4096},
		random: rand.New(rand.NewPCG(1, 1)),
		cpu:    func(value, _ float64) float64 { return 5 + value/100 },
		memory: func(value, load float64) float64 { return 500 + 2*value + load },
		delay:  func(float64, float64) float64 { return 0.3 },
	}
	for k := range parameters {
		p.app.Parameters = append(p.app.Parameters, tuner.Parameter{
			Name: fmt.Sprint("p", k), VM: "vm", Range: resources.Range{Min: 10, Max: 400, Step: 10},
		})
	}
	return p
}

func (p *planted) values(first int64) []int64 {
	values := []int64{first}
	for range p.app.Parameters[1:] {
		values = append(values, 100)
	}
	return values
}

// run shows the model some intervals of each value at a load, with 1% of noise.
func (p *planted) run(intervals int, load float64, values ...int64) {
	noisy := func(x float64) float64 { return x * math.Exp(0.01*p.random.NormFloat64()) }
	for _, value := range values {
		x := float64(value)
		for range intervals {
			cpu := noisy(p.cpu(x, load) * load / float64(p.size.CPU))
			memory := min(noisy(p.memory(x, load)/float64(p.size.Memory)), 1)
			p.model = Learn(tuner.NewProblem(1), p.app, &p.state, Reading{
				Values: p.values(value), Sizes: []resources.Size{p.size}, Counts: []int64{1}, Needs: []int64{256},
				Usage:  []tuner.Usage{{CPU: &cpu, Memory: &memory}},
				Sample: tuner.Sample{ResponseTime: noisy(p.delay(x, load) * p.app.SLO.ResponseTime), Throughput: load},
				Load:   load, Served: load,
			})
		}
	}
}

// expect returns the posterior's mean use, and the share of its samples that miss the SLO.
func (p *planted) expect(value int64, load float64) (cpu, memory, misses float64) {
	for _, prediction := range p.model.Predict(nil, p.values(value), load) {
		vm := &prediction.VMs[0]
		cpu += vm.CPU / PosteriorSamples
		memory += vm.Memory / PosteriorSamples
		misses += indicator(prediction.Delay+vm.Delay(p.size) > 1) / PosteriorSamples
	}
	return cpu, memory, misses
}

func (p *planted) wantUse(t *testing.T, value int64, load float64) {
	t.Helper()
	const tolerance = 0.05
	cpu, memory, _ := p.expect(value, load)
	wantCPU, wantMemory := load*p.cpu(float64(value), load), p.memory(float64(value), load)
	if math.Abs(cpu/wantCPU-1) > tolerance || math.Abs(memory/wantMemory-1) > tolerance {
		t.Errorf("%d parameters, value %d, load %.0f: expects %.0fm and %.0f MiB, want %.0fm and %.0f MiB",
			len(p.app.Parameters), value, load, cpu, memory, wantCPU, wantMemory)
	}
}

func TestUseIsPredictedForValuesAndLoadsThatNeverRan(t *testing.T) {
	// With 32 parameters the regressions are solved by their rows.
	for _, parameters := range []int{1, 32} {
		p := plant(parameters)
		p.run(3, 100, 50, 300, 150)
		p.run(3, 200, 300, 50, 150)
		p.wantUse(t, 100, 150)
		p.wantUse(t, 220, 240)
	}
}

func TestAReleaseIsFollowedAtOnceAndWhatWasLearntIsKept(t *testing.T) {
	p := plant(2)
	p.run(6, 100, 50, 300, 150)
	cpu, memory := p.cpu, p.memory
	p.cpu = func(value, load float64) float64 { return 1.6 * cpu(value, load) }
	p.memory = func(value, load float64) float64 { return 400 + memory(value, load) }
	p.run(1, 100, 150)
	for _, value := range []int64{50, 150, 300} {
		p.wantUse(t, value, 100)
	}
}

func TestNoiseIsNotTakenForARelease(t *testing.T) {
	p := plant(2)
	p.run(40, 100, 50, 300)
	for _, s := range p.state.Samples {
		if u := s.VMs[0]; u.CPUShift != 0 || u.MemoryShift != 0 {
			t.Errorf("a sample has shifted: %+v", u)
		}
	}
}

func TestACliffFoundAtTwoLoadsIsKnownAtAThird(t *testing.T) {
	p := plant(2)
	p.delay = func(threads, load float64) float64 { return 0.3 + 0.7*math.Pow(0.6*load/threads, 9) }
	for range 3 {
		p.run(2, 100, 200, 80, 60, 70, 50)
		p.run(2, 200, 300, 160, 120, 140, 110)
	}
	for threads, want := range map[int64]float64{200: 1, 350: 0} {
		if _, _, misses := p.expect(threads, 400); math.Abs(misses-want) > 0.15 {
			t.Errorf("with %d threads, %.2f of the posterior expects a miss, want %.0f", threads, misses, want)
		}
	}
}

func TestOnlyMemoryThatFillsUpAgainIsTakenForACache(t *testing.T) {
	for _, cache := range []bool{true, false} {
		p := plant(1)
		p.size.Memory = 1024
		p.memory = func(float64, float64) float64 {
			if cache {
				return 0.92 * float64(p.size.Memory)
			}
			return 0.92 * 1024
		}
		for range 4 {
			p.run(1, 100, 100)
			p.size.Memory *= 2
		}
		if p.model.Cached(0) != cache {
			t.Errorf("a cache: %t, taken for one: %t", cache, !cache)
		}
	}
}
