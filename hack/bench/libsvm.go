package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner/history/forecast"
)

const (
	// repeats is how often each fit is timed, on both sides. The fastest counts.
	repeats = 7
	// maxDifference is how far a prediction may be from LIBSVM's.
	maxDifference = 1e-3
)

// refit is one solver's work on one window.
type refit struct{ seconds, prediction float64 }

// compareLIBSVM gives both solvers the windows that a series goes through under a daily load.
// The timer is the program built from libsvm/timer.c.
func compareLIBSVM(timer string) ([]*table, error) {
	var series forecast.Series
	var windows [][]forecast.Sample
	for _, value := range generate("", sim.Daily(cycleLength, 150, 700), 0.05, 6*cycleLength).values {
		series.Observe(value)
		series.Predict(2)
		if samples := series.Samples(); len(samples) == forecast.Window {
			windows = append(windows, samples)
		}
	}

	t := newTable("libsvm", "Kind", "LIBSVM, µs", "Ours cold, µs", "Ours warm, µs",
		"Warm refit is faster by", "Largest difference")
	for i, kind := range []forecast.Kind{forecast.Epsilon, forecast.Nu} {
		settings := forecast.DefaultSettings(kind)
		theirs, err := timeLIBSVM(timer, settings, windows)
		if err != nil {
			return nil, err
		}
		cold, warm := timeFits(settings, windows, false), timeFits(settings, windows, true)
		var difference float64
		for w := range theirs {
			difference = max(difference, math.Abs(warm[w].prediction-theirs[w].prediction))
		}
		if difference > maxDifference {
			return nil, fmt.Errorf("a prediction differs from LIBSVM's by %g", difference)
		}
		micros := func(refits []refit) float64 {
			return 1e6 * mean(each(refits, func(r refit) float64 { return r.seconds }))
		}
		t.add([]string{"Epsilon-SVR", "Nu-SVR"}[i], fmt.Sprintf("%.0f", micros(theirs)),
			fmt.Sprintf("%.0f", micros(cold)), fmt.Sprintf("%.0f", micros(warm)),
			fmt.Sprintf("%.1f times", micros(theirs)/micros(warm)), fmt.Sprintf("%.0e", difference))
	}
	return []*table{t}, nil
}

// probe is the input that a window's model is asked about: the newest of the next window, which it has not seen.
func probe(windows [][]forecast.Sample, i int) []float64 { return windows[i+1][forecast.Window-1].X }

func timeFits(settings forecast.Settings, windows [][]forecast.Sample, warm bool) []refit {
	refits := make([]refit, len(windows)-1)
	var start forecast.Duals
	for i := range refits {
		var model forecast.Model
		refits[i].seconds = math.Inf(1)
		for range repeats {
			began := time.Now()
			model = forecast.Fit(settings, windows[i], start.Slide(1))
			refits[i].seconds = min(refits[i].seconds, time.Since(began).Seconds())
		}
		refits[i].prediction = model.Predict(probe(windows, i))
		if warm {
			start = model.Duals
		}
	}
	return refits
}

func timeLIBSVM(timer string, s forecast.Settings, windows [][]forecast.Sample) ([]refit, error) {
	var input bytes.Buffer
	fmt.Fprintln(&input, map[forecast.Kind]int{forecast.Epsilon: 3, forecast.Nu: 4}[s.Kind],
		s.C, s.Gamma, s.Epsilon, s.Nu, s.Tolerance, forecast.Window, len(probe(windows, 0)), repeats)
	refits := make([]refit, len(windows)-1)
	for i := range refits {
		for _, sample := range slices.Concat(windows[i], []forecast.Sample{{X: probe(windows, i)}}) {
			fmt.Fprintln(&input, sample.Y)
			for _, x := range sample.X {
				fmt.Fprintln(&input, x)
			}
		}
	}
	command := exec.CommandContext(context.Background(), timer)
	command.Stdin, command.Stderr = &input, os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("running %s: %w", timer, err)
	}
	answers := bytes.NewReader(output)
	for i := range refits {
		if _, err := fmt.Fscan(answers, &refits[i].seconds, &refits[i].prediction); err != nil {
			return nil, fmt.Errorf("reading answer %d of %s: %w", i+1, timer, err)
		}
	}
	return refits, nil
}
