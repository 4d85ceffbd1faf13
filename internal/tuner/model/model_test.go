package model

import (
	"math"
	"math/rand/v2"
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func TestTheRegressionFindsKnownWeights(t *testing.T) {
	const scatter = 0.05
	want, random := []float64{2, -0.5, 0}, rand.New(rand.NewPCG(1, 1))
	r := newRegression([]belief{{0, 30}, {0, 0.1}, {0.3, 0.1}}, new(workspace))
	for range 200 {
		features := []float64{1, random.NormFloat64(), random.NormFloat64()}
		r.add(features, dot(want, features)+scatter*random.NormFloat64(), square(scatter))
	}
	for i, got := range r.solve().mean {
		if math.Abs(got-want[i]) > 0.02 {
			t.Errorf("weight %d is %.3f, want %.1f", i, got, want[i])
		}
	}
}

func TestThePosteriorFindsAKnownCliffAndBlamesNoOtherParameter(t *testing.T) {
	const load, cliff = 100, 60
	grid := resources.Range{Min: 10, Max: 400, Step: 10}
	app := tuner.App{
		Name: "app", VMs: []string{"vm"}, SLO: tuner.SLO{ResponseTime: 0.1},
		Parameters: []tuner.Parameter{{Name: "threads", VM: "vm", Range: grid}, {Name: "idle", VM: "vm", Range: grid}},
	}
	size := resources.Size{CPU: 4000, Memory: 4096}
	var state State
	var m *Model
	for interval := range 60 {
		values := []int64{[]int64{200, 40, 100, 50, 80}[interval%5], []int64{20, 300, 100}[interval%3]}
		responseTime := 0.03 + 0.07*math.Pow(cliff/float64(values[0]), 9)
		m = Learn(tuner.NewProblem(1), app, &state, Reading{
			Values: values, Sizes: []resources.Size{size}, Counts: []int64{1}, Needs: []int64{256},
			Usage:  []tuner.Usage{{CPU: new(0.2), Memory: new(0.3)}},
			Sample: tuner.Sample{ResponseTime: responseTime, Throughput: load}, Load: load, Served: load,
		})
	}
	for _, c := range []struct {
		threads, idle int64
		misses        bool
	}{{30, 200, true}, {50, 200, true}, {90, 200, false}, {150, 20, false}, {150, 300, false}} {
		var agree int
		for _, p := range m.Predict(nil, []int64{c.threads, c.idle}, load) {
			if p.Delay+p.VMs[0].Delay(size) > 1 == c.misses {
				agree++
			}
		}
		if agree < PosteriorSamples*9/10 {
			t.Errorf("%+v: only %d posterior samples agree", c, agree)
		}
	}
}
