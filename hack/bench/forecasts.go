package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner/history/forecast"
)

// generate samples a load with log-normal noise.
func generate(name string, load sim.Load, noise float64, intervals int) trace {
	random := rand.New(rand.NewPCG(7, 7))
	values := make([]float64, intervals)
	for i := range values {
		values[i] = load(i) * math.Exp(noise*random.NormFloat64())
	}
	return trace{name, values}
}

func generatedTraces(intervals int) []trace {
	random, level := rand.New(rand.NewPCG(8, 8)), 100.0
	walk := func(int) float64 {
		level *= math.Exp(0.05 * random.NormFloat64())
		return level
	}
	return []trace{
		generate("Cycle of 96 intervals, 2% noise", sim.Daily(96, 150, 700), 0.02, intervals),
		generate("Cycle of 960 intervals, 2% noise", sim.Daily(960, 150, 700), 0.02, intervals),
		generate("Three shifts of 16 intervals, 2% noise", sim.Phases(16, 200, 600, 400), 0.02, intervals),
		generate("Random walk", walk, 0, intervals),
	}
}

// skill is how a forecaster did over a whole trace, learning included.
type skill struct {
	// Each error is a mean. The one in use is the model's while it is trusted, and otherwise the naive one.
	naive, model, inUse float64
	trusted             float64
}

func (t trace) skill(kind forecast.Kind, lead int) skill {
	var s skill
	series := forecast.Series{Kind: kind}
	weight := 1 / float64(len(t.values)-lead)
	for i, actual := range t.values[lead:] {
		series.Observe(t.values[i])
		prediction, inUse := series.Predict(lead), t.values[i]
		if prediction.Trusted {
			inUse, s.trusted = prediction.Value, s.trusted+weight
		}
		s.naive += weight * forecast.RelativeError(t.values[i], actual)
		s.model += weight * forecast.RelativeError(prediction.Value, actual)
		s.inUse += weight * forecast.RelativeError(inUse, actual)
	}
	return s
}

func forecastTable(name string, traces []trace) *table {
	t := newTable(name, "Series", "Lead", "Naive error", "Epsilon-SVR", "Nu-SVR", "Trusted", "As used")
	for _, tr := range traces {
		for _, lead := range []int{1, 4} {
			s := tr.skill(forecast.Epsilon, lead)
			t.add(tr.name, fmt.Sprint(lead), percent(s.naive), percent(s.model),
				percent(tr.skill(forecast.Nu, lead).model),
				fmt.Sprintf("%.0f%%", 100*s.trusted), percent(s.inUse))
		}
	}
	return t
}

func judgeForecasts(intervals int, files []traceFile) ([]*table, error) {
	tables := []*table{forecastTable("forecast", generatedTraces(intervals))}
	var traces []trace
	for _, file := range files {
		t, err := file.read()
		if err != nil {
			return tables, err
		}
		traces = append(traces, t)
	}
	if len(traces) > 0 {
		tables = append(tables, forecastTable("traces", traces))
	}
	return tables, nil
}
