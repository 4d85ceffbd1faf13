package forecast

import (
	"math"
	"math/rand/v2"
	"testing"
)

// surface draws noisy samples of a smooth function. A coarse grid makes some inputs equal.
func surface(seed uint64, n, dimensions int, grid float64) []Sample {
	random := rand.New(rand.NewPCG(seed, 0))
	samples := make([]Sample, n)
	for i := range samples {
		samples[i].Y = 0.1 * random.NormFloat64()
		for d := range dimensions {
			x := math.Round((2*random.Float64()-1)/grid) * grid
			samples[i].X = append(samples[i].X, x)
			samples[i].Y += math.Sin(3*x+float64(d)) / float64(d+1)
		}
	}
	return samples
}

func TestWarmStartSavesStepsAndKeepsTheAnswer(t *testing.T) {
	stream := surface(1, 3*Window, 3, 1e-3)
	for _, kind := range []Kind{Epsilon, Nu} {
		settings := Settings{Kind: kind, C: 3, Gamma: 0.5, Epsilon: 0.1, Nu: 0.5, Tolerance: 1e-5}
		var warm Model
		var warmSteps, coldSteps int
		for from := range 2 * Window {
			window, next := stream[from:from+Window], stream[from+Window].X
			cold := Fit(settings, window, nil)
			warm = Fit(settings, window, warm.Duals.Slide(1))
			warmSteps, coldSteps = warmSteps+warm.Steps, coldSteps+cold.Steps
			if got, want := warm.Predict(next), cold.Predict(next); math.Abs(got-want) > 1e-3 {
				t.Fatalf("kind %q, window %d: warm %v, cold %v", kind, from, got, want)
			}
		}
		if warmSteps >= coldSteps {
			t.Errorf("kind %q: %d steps warm, %d cold", kind, warmSteps, coldSteps)
		}
	}
}

// Whatever it starts from, a fit must end on the optimality conditions of its problem.
func TestFitIsOptimalFromAnyStart(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		samples := surface(seed, 1+random.IntN(40), 1+random.IntN(4), 0.1)
		settings := Settings{
			C: 0.1 + 3*random.Float64(), Gamma: 0.1 + random.Float64(), Epsilon: 0.3 * random.Float64(),
			Tolerance: 1e-4,
		}
		start := make(Duals, random.IntN(3))
		for row := range start {
			for range random.IntN(50) {
				start[row] = append(start[row], float32(5*random.NormFloat64()))
			}
		}

		model := Fit(settings, samples, start)
		var sum float64
		for i, weight := range model.weights {
			sum += weight
			miss := samples[i].Y - model.Predict(samples[i].X)
			outside := math.Abs(miss) - settings.Epsilon
			if outside > 1e-3 && weight != math.Copysign(settings.C, miss) || outside < -1e-3 && weight != 0 {
				t.Fatalf("seed %d: sample %d is missed by %v and has weight %v under %+v",
					seed, i, miss, weight, settings)
			}
		}
		if math.Abs(sum) > 1e-9 {
			t.Fatalf("seed %d: weights sum to %v", seed, sum)
		}
	}
}
